package history_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// told is what a client heard about each of someTopics: a body, or nothing.
type told struct {
	routes []string
	when   time.Time
}

// witness is a client that asks a real node for every route after each thing that happens.
type witness struct {
	t       *testing.T
	r       *rand.Rand
	node    *servertest.Node
	client  *servertest.Conn
	brokers map[string]*servertest.Conn // by address
	told    map[uint64]told             // by position
}

func (w *witness) listen() {
	var heard told
	for _, topic := range someTopics {
		heard.routes = append(heard.routes, string(w.client.Ask(remoting.NewRequest(remoting.GetRoute, "topic", topic)).Body))
	}
	heard.when = time.Now()
	w.told[w.node.Status().Seq] = heard
	time.Sleep(time.Millisecond) // times resolve to the millisecond, so the next event must fall in another
}

func (w *witness) register(b remoting.Broker, body *remoting.Registration) {
	if w.brokers[b.Addr] == nil {
		w.brokers[b.Addr] = w.node.Dial()
	}
	w.brokers[b.Addr].Ask(b.Register(body))
}

func (w *witness) awaitGone(b remoting.Broker) {
	delete(w.brokers, b.Addr)
	servertest.Eventually(w.t, func() error {
		if body := w.client.Must(remoting.NewRequest(remoting.GetClusterInfo)).Body; strings.Contains(string(body), b.Addr) {
			return fmt.Errorf("%s is still in %s", b.Addr, body)
		}
		return nil
	})
}

func (w *witness) madeUp() (remoting.Broker, *remoting.Registration) {
	r, group := w.r, w.r.IntN(3)
	b := servertest.Broker(fmt.Sprint("g", group), r.Int64N(2), 1+(2*group+r.IntN(2)+r.IntN(10)/9)%6)
	b.ActingMaster, b.Zone = r.IntN(2) == 0, []string{"", "", "east"}[r.IntN(3)]
	body := servertest.Body(r.Int64N(3))
	for _, i := range r.Perm(len(someTopics))[:2+r.IntN(2)] {
		body.Topics = append(body.Topics, remoting.Topics(1+r.Int32N(3), someTopics[i])...)
	}
	if r.IntN(6) == 0 {
		body.FilterServers = []string{"127.0.0.1:2"}
	}
	if r.IntN(6) == 0 {
		body.Mappings = []remoting.Mapping{{Topic: body.Topics[0].Name, BName: b.Name, Epoch: r.Int64N(3), TotalQueues: 1, CurrIDs: map[int32]int32{0: 0}}}
	}
	return b, body
}

func (w *witness) act() {
	b, body := w.madeUp()
	topic := body.Topics[0].Name
	send := func(code remoting.Code, body string, fields ...string) {
		request := remoting.NewRequest(code, fields...)
		request.Body = []byte(body)
		w.client.Must(request)
	}
	switch n := w.r.IntN(24); n {
	case 0, 1, 2:
		for range 2 { // the second may sweep, which leaves a third nothing to change
			w.register(b, body)
			w.listen()
		}
		if n == 0 {
			b.Timeout = time.Millisecond
			w.register(b, body)
		} else {
			_ = w.brokers[b.Addr].Close()
		}
		w.awaitGone(b)
	case 3:
		w.client.Must(b.Unregister())
	case 4:
		send(remoting.WipeWritePerm, "", "brokerName", b.Name)
	case 5:
		send(remoting.AddWritePerm, "", "brokerName", b.Name)
	case 6:
		send(remoting.DeleteTopic, "", "topic", topic)
	case 7:
		route := remoting.Route{QueueDatas: []remoting.QueueData{{BrokerName: b.Name, Perm: 6, Read: 9, Write: 9}}}
		send(remoting.RegisterTopic, string(must(json.Marshal(route))(w.t)), "topic", topic)
	case 8:
		send(remoting.PutKV, "", "namespace", "ORDER_TOPIC_CONFIG", "key", topic, "value", b.Name+":<1>")
	case 9, 10:
		key := []string{"orderMessageEnable", "supportActingMaster", "deleteTopicWithBrokerRegistration"}[w.r.IntN(3)]
		send(remoting.UpdateConfig, fmt.Sprintf("%s=%t", key, b.ID == 0))
	case 11:
		send(remoting.UpdateConfig, "needWaitForService=true\nwaitSecondsForService=3600")
		w.listen()
		send(remoting.UpdateConfig, "needWaitForService=false")
	case 12:
		w.node.Restart()
		w.client = w.node.Dial()
		clear(w.brokers)
	case 13:
		body.Topics = body.Topics[:1]
		fallthrough
	default:
		w.register(b, body)
	}
	w.listen()
}

// check holds history against what was heard, at every position and in every way of naming one.
func (w *witness) check(h history.History, events []history.Event) {
	afterRegistration := []event.Kind{event.TopicsRetracted, event.BrokerContested}
	var heard told
	for i, e := range events {
		positions := []history.Position{seq(e.Seq), history.Position(e.ID.String())}
		if now, asked := w.told[e.Seq]; asked {
			heard, positions = now, append(positions, at(now.when))
		} else if i+1 < len(events) && slices.Contains(afterRegistration, events[i+1].Kind()) {
			continue // the two became visible together
		} // Anything else that the client missed, a stop or a shorter lease, must have changed nothing.
		for j, topic := range someTopics {
			p := positions[(i+j)%len(positions)]
			if route := must(h.Route(w.t.Context(), topic, p))(w.t); string(route.Route) != heard.routes[j] || route.Seq != e.Seq {
				w.t.Fatalf("%s at %s, after event %d, %s:\nhistory has %s at event %d\nclient heard %s", topic, p, e.Seq, e.Summary, route.Route, route.Seq, heard.routes[j])
			}
		}
	}
}

func TestRouteAtGivesWhatAClientWasTold(t *testing.T) {
	kinds, routes := map[event.Kind]bool{}, map[string]bool{}
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			node := servertest.Start(t, func(c *server.Config) { c.SweepAfter, c.ScanInterval = time.Nanosecond, 10*time.Millisecond })
			w := &witness{t, rand.New(rand.NewPCG(seed, 5)), node, node.Dial(), map[string]*servertest.Conn{}, map[uint64]told{}}
			w.listen()
			for range 100 {
				w.act()
			}
			events := node.Events()
			w.check(node.History(), events)
			node.Stop()
			stopped := must(history.Open(node.Config.DataDir))(t)
			defer stopped.Close()
			w.check(stopped, events)
			for _, e := range events {
				kinds[e.Kind()] = true
				for _, route := range w.told[e.Seq].routes {
					routes[route] = true
				}
			}
		})
	}
	if len(kinds) < 14 || len(routes) < 100 {
		t.Errorf("too little happened: %d routes, and the kinds %v", len(routes), slices.Sorted(maps.Keys(kinds)))
	}
}
