package peers

import (
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/notify"
	"github.com/routelog/routelog/server/internal/peers/loan"
	"github.com/routelog/routelog/server/internal/witness"
)

var lent = event.Broker{Cluster: "prod", Name: "broker-a", Addr: "127.0.1.1:10911"}

func after(s *projections.State, c projections.Command) *projections.State {
	for _, data := range projections.Decide(s, c) {
		s = projections.Apply(s, event.Event{Data: data})
	}
	return s
}

func register(s *projections.State, b event.Broker) *projections.State {
	queues := event.Queues{Read: 4, Write: 4, Perm: 6}
	return after(s, projections.Register{
		Broker:   b,
		Topics:   []projections.TopicConfig{{Name: "orders", Queues: queues}, {Name: "refunds", Queues: queues}},
		Mappings: []event.Mapping{{Topic: "orders", BName: b.Name, Queues: []event.QueuePair{{Logical: 1}}}},
	})
}

func lender() *Local {
	state := register(projections.Empty(), lent)
	return &Local{
		State: func() *projections.State { return state },
		LastHeard: func() map[event.Broker]loan.LastHeard {
			return map[event.Broker]loan.LastHeard{lent: {Connected: true}}
		},
		Mark:    func() witness.Mark { return witness.Mark{} },
		Timeout: time.Minute,
		Alerts:  func() *notify.Report { return &notify.Report{Alerts: []notify.Alert{{Code: "silent"}}} },
	}
}

// FuzzExchange takes the bytes as a question, as an answer and as an image. Whatever passes the checks is put to use.
func FuzzExchange(f *testing.F) {
	wanted := question{About: []loan.Query{{Broker: lent, Offer: true}}, AlertsVersion: "none"}
	local := lender()
	for _, q := range []question{wanted, {Part: partSettings}, {Part: partTables}, {Part: partDiffering}} {
		body, err := local.Answer(q.request().Body)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(q.request().Body)
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		_, _ = local.Answer(body)

		if image, err := parseImage(body); err == nil {
			state := after(projections.Empty(), projections.Adopt{Tables: image, Switches: &image.Switches})
			if len(loansOf(state)) > 0 || len(state.Tables().Suspicions) > 0 {
				t.Error("a loan or a suspicion was taken")
			}
		}
		if tables, err := parseDiffering(body); err == nil {
			if ours, theirs, err := tables.views(local.State(), "peer"); err == nil {
				diff([]*view{ours, theirs}, nil, time.Time{}).lasting(time.Time{})
			}
		}

		a, err := parseAnswer(wanted, body)
		if err != nil {
			return
		}
		node := loan.Node{State: projections.Empty(), Timeout: time.Minute}
		ledger := loan.NewLedger(loan.Options{})
		for now := range 3 * time.Second / loan.Poll {
			ledger.Ask(node, "peer")
			steps, _ := ledger.Hear(node, loan.Answer{Peer: "peer", Asked: now * loan.Poll, Brokers: a.Brokers.Held, Reports: a.Reports}, now*loan.Poll)
			for _, step := range steps {
				for _, c := range step.Commands(node.State) {
					node.State = after(node.State, c)
				}
			}
		}
		for live := range node.State.Brokers() {
			if live.Broker != lent || live.Lender != "peer" || live.From != "" {
				t.Errorf("borrowed %+v", live)
			}
		}
	})
}

func TestSmallImageCannotStandForHugeTables(t *testing.T) {
	t.Parallel()
	image := &event.Tables{Entries: []event.Entry{{}}, Rows: []event.Row{make(event.Row, 10_000)}, Topics: make([]event.Topic, 10_000)}
	body, err := encodeImage(image)
	if err == nil {
		_, err = parseImage(body)
	}
	if err == nil || !strings.Contains(err.Error(), "queue entries") {
		t.Errorf("got %v", err)
	}
}

func TestSuspicionIsHarmlessOnlyWhileItIsNew(t *testing.T) {
	t.Parallel()
	other := event.Broker{Cluster: "prod", Name: "broker-b", Addr: "127.0.1.2:10911"}
	well := register(register(projections.Empty(), lent), other)
	began := time.UnixMilli(1e12)
	suspecting := after(well, projections.Suspect{Suspicion: event.Suspicion{Broker: lent, Since: began}})

	p := newParser()
	var views []*view
	for _, state := range []*projections.State{well, suspecting} {
		v, err := viewOf("node", state, p)
		if err != nil {
			t.Fatal(err)
		}
		views = append(views, v)
	}
	for age, harmless := range map[time.Duration]bool{5 * time.Second: true, time.Minute: false} {
		found, _ := diff(views, nil, began.Add(age)).lasting(began.Add(age))
		if d := mostSeriousFirst(found); len(d) != 1 || d[0].Kind != "suspicion" || d[0].Harmless != harmless {
			t.Errorf("after %v: %+v", age, d)
		}
	}
}
