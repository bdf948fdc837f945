package registry

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// hangRack registers 100 masters, and queues their suspicions, which keep the writer busy for 5 s.
func (n *node) hangRack() {
	var masters []event.Broker
	for i := range 100 {
		master := registration(fmt.Sprint("hung-", i), "T", "U")
		n.connect().do(master)
		masters = append(masters, master.Broker)
	}
	for _, b := range masters {
		n.Submit(Request{
			Command: projections.Suspect{Suspicion: event.Suspicion{Broker: b}},
			Applied: func(Result) { time.Sleep(50 * time.Millisecond) },
		})
	}
}

func (n *node) suspects() int { return len(slices.Collect(n.State().Suspicions())) }

func TestNothingWaitsBehindAHungRack(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		closing, busy := n.connect(), n.connect()
		closing.do(registration("closing", "T", "U"))
		n.hangRack()

		start := time.Now()
		closing.close()
		busy.do(largeBody("busy"))
		if err := n.Do(t.Context(), projections.Drain{Group: "away", Force: true}); err != nil {
			t.Fatal(err)
		}
		if took := time.Since(start); took > 500*time.Millisecond || n.routed("closing") {
			t.Errorf("after %v, closing is routed: %v", took, n.routed("closing"))
		}
		if got := n.suspects(); got == 0 || got > 20 {
			t.Errorf("%d suspicions show; they must come bit by bit", got)
		}
		time.Sleep(5 * time.Second)
		if got := n.suspects(); got != 100 {
			t.Errorf("%d suspicions show", got)
		}
	})
}

func TestAHungRackDoesNotWaitBehindACrowdOfRegistrations(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		master := registration("hung", "T", "U")
		n.connect().do(master)
		last := n.sendCrowd()
		if err := n.Do(t.Context(), projections.Suspect{Suspicion: event.Suspicion{Broker: master.Broker}}); err != nil {
			t.Fatal(err)
		}
		if n.suspects() != 1 || len(last) > 0 {
			t.Error("the suspicion must show before the crowd is served")
		}
		<-last
	})
}

func TestTheStopFollowsTheSuspicionsThatWerePutOff(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		n.hangRack()
		if err := n.Close(); err != nil {
			t.Fatal(err)
		}
		events := n.disk.logged("")
		if last := events[len(events)-1]; last.Kind() != event.NodeStopped || n.suspects() != 100 {
			t.Errorf("the last event is %s, after %d suspicions", last.Kind(), n.suspects())
		}
	})
}
