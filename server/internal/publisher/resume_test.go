package publisher_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/feed"
	. "github.com/routelog/routelog/server/internal/e2e/feedtest"
	"github.com/routelog/routelog/server/internal/publisher"
	"github.com/routelog/routelog/server/internal/servertest"
)

// stores waits until the node's stream holds just these changes.
func stores(t *testing.T, n *Node, want string) {
	t.Helper()
	n.Settle()
	servertest.Eventually(t, func() error {
		got := Outline(Changes(t, n.URL(), n.Node))
		return Unless(got == want, "the stream holds %q, want %q", got, want)
	})
}

func TestCatchesUpAfterARestartWithYesterdaysRoutes(t *testing.T) {
	t.Parallel()
	bus := StartNATS(t, &server.Options{})
	n := StartNode(t, publisher.Config{URL: bus.URL})
	n.Register("a", "orders", "refunds")
	n.Stop() // at once: Close drains
	live := Subscribe(t, bus.URL, "routelog.n1.route.orders")
	n.Register("b", "orders", "refunds")
	n.Do(Hangup("a"), Hangup("b"))
	n.Start()
	stores(t, n, "broker.registered@1 broker.registered@2 channel.closed@3 channel.closed@4")
	for _, groups := range []int{2, 1} {
		if u, _ := Next[feed.Update](t, live); len(u.Route.QueueDatas) != groups {
			t.Errorf("event %d has the route %+v, want %d groups", u.Seq, u.Route, groups)
		}
	}
}

func TestOneResetWhenThePlaceIsLost(t *testing.T) {
	for name, c := range map[string]struct {
		lose   func(*Node, jetstream.JetStream, []byte)
		want   string
		reason string
	}{
		"stream deleted while running": {
			func(n *Node, js jetstream.JetStream, _ []byte) {
				servertest.Check(t, js.DeleteStream(t.Context(), "ROUTELOG_n1"))
			},
			"reset@2 broker.registered@3", "stream does not hold",
		},
		"stream deleted while stopped": {
			func(n *Node, js jetstream.JetStream, _ []byte) {
				n.Stop()
				servertest.Check(t, js.DeleteStream(t.Context(), "ROUTELOG_n1"))
				n.Do(Hangup("b"))
				n.Start()
			},
			"reset@3 broker.registered@4", "stream does not hold",
		},
		"restored": {
			func(n *Node, _ jetstream.JetStream, backup []byte) { n.Replace(backup); n.Start() },
			"broker.registered@1 broker.registered@2 reset@1 broker.registered@3", "not from this log", // event 2 records the restore
		},
		"restored, with another event under the same number": {
			func(n *Node, _ jetstream.JetStream, backup []byte) { n.Replace(backup); n.Do(Hangup("a")); n.Start() },
			"broker.registered@1 broker.registered@2 reset@3 broker.registered@4", "not from this log",
		},
		"new log": {
			func(n *Node, _ jetstream.JetStream, _ []byte) { n.Replace(nil); n.Start() },
			"broker.registered@1 broker.registered@2 reset@0 broker.registered@1", "not from this log",
		},
		"log trimmed": {
			func(n *Node, _ jetstream.JetStream, _ []byte) {
				n.Stop()
				n.Do(Hangup("b"))
				servertest.Check(t, n.Store.Log().Rotate())
				n.Do(Hangup("a"))
				servertest.Check(t, n.Store.Log().Trim())
				n.Start()
			},
			"broker.registered@1 broker.registered@2 reset@4 broker.registered@5", "log no longer holds",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bus := StartNATS(t, &server.Options{})
			_, js := Connect(t, bus.URL)
			n := StartNode(t, publisher.Config{URL: bus.URL})
			n.Register("a", "orders", "refunds")
			backup := n.Backup()
			n.Register("b", "orders", "audit")
			n.Settle()
			m := Watch(t, feed.Options{URL: bus.URL}, nil)
			c.lose(n, js, backup)
			n.Register("c", "orders", "new")
			stores(t, n, c.want)
			if changes := Changes(t, bus.URL, "n1"); !strings.Contains(changes[len(changes)-2].Reason, c.reason) {
				t.Errorf("the reset is %+v", changes[len(changes)-2])
			}
			m.Await(n.Routes())
		})
	}
}

// moveTo points a stopped node at a new server whose stream holds only the given messages, as if the
// rest had never arrived. One server would not do: it removes a deleted stream's files in the background,
// and a stream that is deleted again meanwhile comes back with its messages.
func moveTo(t *testing.T, n *Node, maxPayload int32, keep []*jetstream.RawStreamMsg) jetstream.JetStream {
	n.Config.URL = StartNATS(t, &server.Options{MaxPayload: maxPayload}).URL
	_, js := Connect(t, n.Config.URL)
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{
		Name:     feed.Stream("n1"),
		Subjects: []string{feed.ChangeSubject("n1", ">"), feed.EventSubject("n1", ">")},
	})
	servertest.Check(t, err)
	for _, m := range keep {
		_, err := js.Publish(t.Context(), m.Subject, m.Data)
		servertest.Check(t, err)
	}
	return js
}

func TestGoesOnFromAnyMessage(t *testing.T) {
	for _, events := range []bool{false, true} {
		t.Run(fmt.Sprint("events ", events), func(t *testing.T) {
			t.Parallel()
			bus := StartNATS(t, &server.Options{MaxPayload: 1024})
			n := StartNode(t, publisher.Config{URL: bus.URL, PublishEvents: events})
			n.Do(projections.Start{Node: "n1"})
			n.Register("a", Names("topic", 60)...)
			n.Do(projections.Heartbeat{Holder: Holder("a"), Code: 904}, projections.WipeWrite{Group: "a"})
			n.Stop()
			whole := Stored(t, bus.URL, "n1")
			if len(whole) < 6 {
				t.Fatalf("only %d messages: the changes were not split", len(whole))
			}
			for keep := 1; keep <= len(whole); keep++ {
				js := moveTo(t, n, 1024, whole[:keep])
				n.Start()
				n.Settle()
				var status feed.Status
				ask(t, js.Conn(), feed.GetStatus, "", &status)
				n.Stop()
				got := Stored(t, n.Config.URL, "n1")
				for i := range max(len(got), len(whole)) {
					if len(got) != len(whole) || !bytes.Equal(got[i].Data, whole[i].Data) {
						t.Fatalf("after keeping %d of %d messages there are %d; number %d differs", keep, len(whole), len(got), i+1)
					}
				}
				var last feed.Change
				if servertest.Check(t, json.Unmarshal(got[status.Offset-1].Data, &last)); last.Kind != event.PermWiped || last.Part != last.Parts || last.Prev != 2 {
					t.Fatalf("after keeping %d messages the offset names %+v", keep, last)
				}
			}
		})
	}
}

func TestAHalfStoredChangeIsGivenUpWhenMaxPayloadChanges(t *testing.T) {
	t.Parallel()
	bus := StartNATS(t, &server.Options{MaxPayload: 1024})
	n := StartNode(t, publisher.Config{URL: bus.URL})
	n.Register("a", Names("topic", 200)...)
	n.Stop()
	moveTo(t, n, 2048, Stored(t, bus.URL, "n1")[:2])
	n.Start()
	stores(t, n, "reset@1")
}

func TestEventsAreStoredWholeAndOnlyOnceAskedFor(t *testing.T) {
	t.Parallel()
	bus := StartNATS(t, &server.Options{MaxPayload: 2048})
	n := StartNode(t, publisher.Config{URL: bus.URL})
	beat := projections.Heartbeat{Holder: Holder("a"), Code: 904}
	n.Register("a", "orders", "refunds")
	n.Do(beat, beat)
	n.Stop()
	n.PublishEvents = true
	n.Start()
	n.Do(beat, n.Registration("b", Names("topic", 500)...), beat)
	n.Settle()

	next, split := uint64(4), false
	var whole []byte
	for _, m := range Stored(t, bus.URL, "n1") {
		var part feed.Event
		if servertest.Check(t, json.Unmarshal(m.Data, &part)); m.Subject != feed.EventSubject("n1", part.Kind) {
			continue
		}
		if whole = append(append(whole, part.Event...), part.Chunk...); part.Part < part.Parts {
			split = true
			continue
		}
		var got event.Event
		servertest.Check(t, json.Unmarshal(whole, &got))
		want, err := n.Store.Log().Event(next)
		servertest.Check(t, err)
		if got.AppendRecord(nil); got.Hash != want.Hash || part.ID != want.ID {
			t.Errorf("got %+v, want %+v", got, want)
		}
		next, whole = next+1, nil
	}
	if next != 7 || !split {
		t.Errorf("events end before %d, want 7; split: %v", next, split)
	}
}

func TestResetsWhenEventsHavePushedOutEveryChange(t *testing.T) {
	t.Parallel()
	n := StartNode(t, publisher.Config{PublishEvents: true, StreamSize: 1 << 20})
	n.Register("a", "orders", "refunds")
	for range 8 {
		n.Do(projections.Refuse{Reason: strings.Repeat("x", 200<<10)})
	}
	n.Settle()
	n.Stop()
	n.Start()
	stores(t, n, "reset@9")
}

func TestTheEmbeddedStoreMayBeDeleted(t *testing.T) {
	t.Parallel()
	n := StartNode(t, publisher.Config{})
	n.Register("a", "orders", "refunds")
	n.Register("b", "orders", "refunds")
	n.Stop()
	n.Start()
	stores(t, n, "broker.registered@1 broker.registered@2")
	n.Stop()
	servertest.Check(t, os.RemoveAll(n.Dir))
	n.Start()
	n.Do(Hangup("a"))
	stores(t, n, "reset@2 channel.closed@3")
}
