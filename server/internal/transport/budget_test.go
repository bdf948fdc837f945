package transport

import (
	"fmt"
	"net/netip"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// take is what Conn.take does, without a connection.
func (b *budget) take(host netip.Addr, trusted bool, amount int, stop <-chan struct{}, timeout time.Duration) *claim {
	c := b.ask(claimant{host: host, trusted: trusted}, amount)
	if !c.await(stop, timeout) {
		return nil
	}
	return c
}

func TestBudgetOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(1, 1)
		greedy, modest := netip.MustParseAddr("127.0.0.2"), netip.MustParseAddr("127.0.0.3")
		holder := b.take(greedy, false, 1, nil, time.Hour)
		equal(t, b.take(modest, true, 1, nil, time.Second), nil)
		order := make(chan string, 5)
		for _, c := range []struct {
			name    string
			host    netip.Addr
			trusted bool
		}{{"oldest", greedy, false}, {"broker", greedy, true}, {"modest", modest, false}, {"middle", greedy, false}, {"newest", greedy, false}} {
			go func() {
				defer b.take(c.host, c.trusted, 1, nil, time.Hour).release()
				order <- c.name
			}()
			synctest.Wait()
		}
		holder.release()
		equal(t, fmt.Sprintln(<-order, <-order, <-order, <-order, <-order), "broker modest oldest newest middle\n")
	})
}

func TestBusyCallersOfOneHostAllGetTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const callers, turn = 8, time.Millisecond
		b, host := newBudget(1, 1), netip.MustParseAddr("127.0.0.2")
		var wg sync.WaitGroup
		for range callers {
			wg.Go(func() {
				for range 100 {
					claim := b.take(host, true, 1, nil, 3*callers*turn)
					if claim == nil {
						t.Error("a caller was passed over")
						return
					}
					time.Sleep(turn)
					claim.release()
				}
			})
		}
		wg.Wait()
	})
}
