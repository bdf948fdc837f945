package loan

import (
	"testing"
	"time"
)

// A node that wakes reads a registration that has waited, and then a close that it takes for its own doing.
func TestBrokerThatEndedDuringAPeersPauseIsNotBorrowed(t *testing.T) {
	forSeeds(t, func(w *world) {
		w.run(2*beat, nil)
		b := w.brokers[0]
		late := w.nodes[0]
		late.paused = true
		w.register(b)
		w.run(time.Second, nil)
		late.unread = append(late.unread, func() { late.heard[b.Broker].connected = false })
		w.cut[b.Addr+">"+late.name] = true
		w.stop(b, pick(w, []Cause{Closed, Unregistered}))
		w.run(w.upTo(beat), nil)
		w.wake(late)

		w.run(lease, func() {
			for _, n := range w.nodes[1:] {
				if n.routes(b) {
					w.t.Fatalf("at %v %s routes the broker that ended", w.now, n.name)
				}
			}
		})
	})
}
