package loan

import (
	"testing"

	"github.com/routelog/routelog/eventlog/event"
)

func TestTheEndOfALoanSaysWhy(t *testing.T) {
	for want, cause := range map[event.LoanEnd]func(w *world){
		event.LoanDisconnected: func(w *world) { w.stop(w.brokers[0], Closed) },
		event.LoanSilent:       func(w *world) { w.stop(w.brokers[0], Silent) },
		event.LoanPeerLost:     func(w *world) { w.nodes[0].down = true },
		event.LoanUnconfirmed:  func(w *world) { w.start(w.nodes[1]) },
	} {
		w := newWorld(t, 1, 2, 1)
		borrower := w.nodes[1]
		w.onlyReaches(w.brokers[0], w.nodes[0])
		w.run(2*lease, nil)
		if !borrower.routes(w.brokers[0]) {
			t.Fatal("the broker is not borrowed")
		}

		cause(w)
		w.run(2*lease, nil)
		if borrower.loanEnd != want {
			t.Errorf("the loan ended as %q, want %q", borrower.loanEnd, want)
		}
	}
}
