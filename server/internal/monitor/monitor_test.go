package monitor

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/snapshots"
)

// randomCommand has a few brokers come, go and change. Addresses are loopback, and callers are not.
func randomCommand(random *rand.Rand) projections.Command {
	name := fmt.Sprint("broker-", random.IntN(4))
	id := random.Int64N(2)
	b := event.Broker{Cluster: "prod", Name: name, ID: id, Addr: fmt.Sprintf("127.0.0.%d:1%s", id+1, name[len(name)-1:])}
	switch random.IntN(15) {
	case 0, 1:
		return projections.Close{Reason: event.ReasonClosed, Brokers: []event.Broker{b}}
	case 2:
		return projections.Expire{Holder: projections.HolderOf(b), Name: name, Silent: 2 * time.Minute}
	case 3:
		return projections.Unregister{Broker: b}
	case 4:
		return projections.WipeWrite{Group: name}
	case 5:
		return projections.Suspect{Suspicion: event.Suspicion{Broker: b}}
	case 6:
		if random.IntN(3) == 0 {
			return projections.Drain{Group: name, Force: true}
		}
		return projections.Undrain{Group: name}
	case 7:
		return projections.DeleteTopic{Topic: fmt.Sprint("topic-", random.IntN(12))}
	case 8:
		return projections.Retract{Broker: b, Topics: []string{fmt.Sprint("topic-", random.IntN(12))}}
	}
	c := projections.Register{Broker: b, Modern: true, Lease: event.Lease{DataVersion: event.DataVersion{Counter: random.Int64()}}}
	for _, i := range random.Perm(12)[:1+random.IntN(3)] {
		queues := event.Queues{Read: 4, Write: 4, Perm: 4 + 2*random.Int32N(2)}
		c.Topics = append(c.Topics, projections.TopicConfig{Name: fmt.Sprint("topic-", i), Queues: queues})
	}
	return c
}

// withoutRefusalTime allows for a run of refusals that began before what Recall reads.
func withoutRefusalTime(f health.Finding) string {
	if f.Code == health.Refused {
		f.Since = time.Time{}
	}
	f.Since = f.Since.UTC()
	return fmt.Sprint(f)
}

func TestRecallGivesTheFindingsOfAMemoryThatSawEverything(t *testing.T) {
	store, err := snapshots.Open(t.TempDir(), snapshots.Options{Node: "n1"})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()

	random := rand.New(rand.NewPCG(1, 2))
	seen := health.View{Now: time.Now().Add(-100 * time.Hour).Truncate(time.Second), State: projections.Empty(), Memory: health.NewMemory()}
	seen.Node.ForgetAfter = 1000 * time.Hour
	codes := map[health.Code]bool{}
	for range 100 {
		var events []event.Event
		for range 6 {
			seen.Now = seen.Now.Add(time.Duration(random.IntN(40)) * time.Second)
			for _, data := range projections.Decide(seen.State, randomCommand(random)) {
				o := observe(event.Event{Time: seen.Now, Caller: event.Caller{Addr: "192.0.2.1:1"}, Data: data}, seen.State)
				seen.Memory.Settle(seen.State)
				o.into(seen.Memory)
				e := o.event
				e.Data = data
				seen.State = projections.Apply(seen.State, e)
				events = append(events, e)
			}
		}
		if err := store.Append(events, seen.State); err != nil {
			t.Fatal(err)
		}

		recalled := seen
		recall := Recall{Store: store, Seq: store.Head().Position.Seq, State: seen.State, Now: seen.Now, ForgetAfter: seen.Node.ForgetAfter}
		recalled.Memory, err = recall.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		want := health.Check(seen)
		if diff := cmp.Diff(want, health.Check(recalled), cmp.Transformer("", withoutRefusalTime)); diff != "" {
			t.Fatalf("at event %d (-seen +recalled):\n%s", recall.Seq, diff)
		}
		for _, f := range want.Findings {
			codes[f.Code] = true
		}
	}
	for _, code := range []health.Code{
		health.BrokerLost, health.TopicUnrouted, health.TopicUnwritable, health.BadAddress, health.Refused,
		health.Suspect, health.Drained, health.WipeLifted,
	} {
		if !codes[code] {
			t.Errorf("the events never led to %s", code)
		}
	}
}

func TestTheJournalDoesNotEndWhatIsOnlyLeftOut(t *testing.T) {
	var out bytes.Buffer
	j := newJournal(slog.New(slog.NewTextHandler(&out, nil)))
	step := func(first, count int) string {
		r := health.Report{Tallies: []health.Tally{{Code: health.TopicUnrouted, Severity: health.Critical, Count: count}}}
		for i := range min(count, health.MaxPerCode) {
			r.Findings = append(r.Findings, health.Finding{Code: health.TopicUnrouted, Severity: health.Critical, Subject: fmt.Sprint(first + i)})
		}
		out.Reset()
		j.update(r)
		text := out.String()
		return fmt.Sprint(strings.Count(text, "finding began"), strings.Count(text, "finding ended"), strings.Count(text, "left_out"))
	}
	got := []string{step(0, 70), step(0, 70), step(20, 90), step(45, 10), step(0, 0)}
	want := []string{"50 0 1", "0 0 0", "0 0 0", "5 45 0", "0 10 0"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("lines that began, ended and counted the rest (-want +got):\n%s", diff)
	}
}

func TestTheJournalHasEachDifferenceWithItsRepair(t *testing.T) {
	var out bytes.Buffer
	j := newJournal(slog.New(slog.NewTextHandler(&out, nil)))
	peer := health.Peer{Addr: "ns2:9876", Differences: []health.Difference{{Kind: "perm", Repair: "first"}, {Kind: "perm", Repair: "second"}}}
	for range 2 {
		j.update(health.Check(health.View{State: projections.Empty(), Memory: health.NewMemory(), Node: health.Node{Peers: []health.Peer{peer}}}))
	}
	for _, repair := range []string{"remedy=first", "remedy=second"} {
		if strings.Count(out.String(), repair) != 1 {
			t.Errorf("want %s once in:\n%s", repair, &out)
		}
	}
}

func TestAPauseOfTheProcessIsNotListening(t *testing.T) {
	start := time.Now()
	w := newClockWatch(start, 0, start)
	listening := func(elapsed, running time.Duration) time.Duration {
		var node health.Node
		w.read(start.Add(elapsed), running, start)
		w.describe(&node, start.Add(elapsed))
		return node.Listening.Sub(start.Round(0))
	}
	if got := listening(time.Minute, time.Minute); got != 0 {
		t.Errorf("without a pause, listening began after %v", got)
	}
	if got := listening(3*time.Minute, time.Minute+time.Second); got != 3*time.Minute {
		t.Errorf("after a pause, listening began after %v", got)
	}
}
