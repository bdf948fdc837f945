package peers

import (
	"context"
	"sync"
	"time"

	"github.com/routelog/routelog/server/internal/peers/loan"
	"github.com/routelog/routelog/server/wait"
)

// confirmWithin is how long a starting node waits for the lenders of the loans that it has recovered.
const confirmWithin = time.Second

// Borrower runs the rules for loans against a node's registry.
type Borrower struct {
	local     *Local
	now       func() time.Duration
	apply     func(context.Context, []loan.Step) error
	confirmed chan struct{}
	changed   chan struct{} // signalled when steps were applied, so there may be loans

	mu     sync.Mutex // guards ledger, and is held until its steps are applied
	ledger *loan.Ledger
}

// NewBorrower returns a Borrower that reads a clock without the node's own pauses. apply fails only at a shutdown.
func NewBorrower(
	local *Local, options loan.Options, now func() time.Duration, apply func(context.Context, []loan.Step) error,
) *Borrower {
	return &Borrower{
		local:     local,
		now:       now,
		apply:     apply,
		confirmed: make(chan struct{}),
		changed:   make(chan struct{}, 1),
		ledger:    loan.NewLedger(options),
	}
}

// AwaitRecoveredLoans returns once a running Monitor has had each loan of an earlier run confirmed by a peer, or has
// ended it. The event log does not say when such a loan runs out, so clients must not see it before.
// With failover on it waits without loans too, so that the first lookup shows the peers' suspicions.
func (b *Borrower) AwaitRecoveredLoans(ctx context.Context) error {
	mayWithhold := b.local.Prober != nil && !b.local.Prober.Observes() && b.local.State().BrokerCount() > 0
	if len(loansOf(b.local.State())) == 0 && !mayWithhold {
		return nil
	}
	select {
	case <-b.confirmed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *Borrower) ask(peer string) ([]loan.Query, time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.ledger.Ask(b.local.node(), peer), b.now()
}

func (b *Borrower) hear(ctx context.Context, a loan.Answer) (again bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var node loan.Node
	if len(a.Reports) > 0 {
		node = b.local.node()
	}
	steps, again := b.ledger.Hear(node, a, b.now())
	if prober := b.local.Prober; prober != nil {
		for i := range steps {
			steps[i].AddSuspicion(prober.PeersSuspicion)
		}
	}
	err := b.apply(ctx, steps)
	if len(steps) > 0 && len(b.changed) == 0 {
		b.changed <- struct{}{}
	}
	return err == nil && again
}

func (b *Borrower) overfull(peer string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.ledger.Overfull(peer)
}

// Expire ends the loans that have run out, and those that were recovered and are not confirmed.
func (b *Borrower) Expire(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.apply(ctx, b.ledger.Expire(b.local.node(), b.now()))
}

func (b *Borrower) run(ctx context.Context, links []*link) {
	starting, cancel := context.WithTimeout(ctx, confirmWithin)
	defer cancel()
	for _, l := range links {
		select {
		case <-l.tried:
		case <-starting.Done():
		}
	}
	err := b.Expire(ctx)
	close(b.confirmed)
	for err == nil && b.awaitLoans(ctx) && wait.For(ctx, loan.Tick) == nil {
		err = b.Expire(ctx)
	}
}

// awaitLoans keeps a node that has no loan from waking at every tick. It reports false if ctx ends.
func (b *Borrower) awaitLoans(ctx context.Context) bool {
	if len(loansOf(b.local.State())) > 0 {
		return true
	}
	select {
	case <-b.changed:
		return true
	case <-ctx.Done():
		return false
	}
}
