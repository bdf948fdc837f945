package transport

import (
	"net/netip"
	"slices"
	"sync"
	"time"
)

// budget shares out something scarce. A connection asks for all that it needs at once, so holders never
// wait for each other. Brokers are served first, then the host that wants least, then the newest claim:
// a caller that arrives behind a thousand stalled ones is next, not last.
type budget struct {
	strangersLimit, limit int

	mu      sync.Mutex // guards the rest
	used    int
	demand  map[netip.Addr]int // held and asked for
	waiting []*claim           // oldest first
}

type claim struct {
	budget  *budget
	host    netip.Addr
	trusted bool
	amount  int
	granted chan struct{}
}

func newBudget(strangersLimit, limit int) *budget {
	return &budget{strangersLimit: strangersLimit, limit: limit, demand: map[netip.Addr]int{}}
}

// take waits for amount, and returns nil if stop or the timeout comes first.
func (b *budget) take(host netip.Addr, trusted bool, amount int, stop <-chan struct{}, timeout time.Duration) *claim {
	c := &claim{b, host, trusted, amount, make(chan struct{})}
	b.mu.Lock()
	b.demand[host] += amount
	b.waiting = append(b.waiting, c)
	b.grant()
	b.mu.Unlock()
	select {
	case <-c.granted:
		return c
	case <-stop:
	case <-time.After(timeout):
	}
	c.release()
	return nil
}

// release gives back a claim, granted or not.
func (c *claim) release() {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.Index(b.waiting, c); i >= 0 {
		b.waiting = slices.Delete(b.waiting, i, i+1)
	} else {
		b.used -= c.amount
	}
	if b.demand[c.host] -= c.amount; b.demand[c.host] == 0 {
		delete(b.demand, c.host)
	}
	b.grant()
}

func (b *budget) grant() {
	for len(b.waiting) > 0 {
		next := 0
		for i, c := range b.waiting {
			if !b.before(b.waiting[next], c) {
				next = i
			}
		}
		c, limit := b.waiting[next], b.strangersLimit
		if c.trusted {
			limit = b.limit
		}
		if b.used+c.amount > limit {
			return
		}
		b.used += c.amount
		b.waiting = slices.Delete(b.waiting, next, next+1)
		close(c.granted)
	}
}

// before reports whether a claim goes before one that is newer.
func (b *budget) before(older, newer *claim) bool {
	if older.trusted != newer.trusted {
		return older.trusted
	}
	return older.host != newer.host && b.demand[older.host] < b.demand[newer.host]
}

func (b *budget) contended() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.waiting) > 0
}

func (b *budget) inUse() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}
