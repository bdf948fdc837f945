package transport

import (
	"net/netip"
	"slices"
	"sync"
	"time"
)

// budget shares out something scarce. A connection asks for all that it needs at once, so holders never
// wait for each other. Brokers are served first. Turns then alternate between two claims:
//
//   - the newest claim of the host that wants least, so that a caller behind a thousand stalled ones is not last;
//   - the oldest claim, so that nobody waits for ever.
type budget struct {
	strangersLimit, limit int

	mu         sync.Mutex // guards the rest, and the accounts
	used       int
	accounts   map[claimant]*account // of those who hold or wait
	waiting    int                   // claims, in all accounts
	arrivals   uint64
	oldestNext bool
}

type claimant struct {
	host    netip.Addr
	trusted bool
}

type account struct {
	claimant
	demand  int      // held and asked for
	waiting []*claim // oldest first
}

type claim struct {
	*account
	budget  *budget
	amount  int
	arrival uint64
	granted chan struct{}
}

func newBudget(strangersLimit, limit int) *budget {
	return &budget{strangersLimit: strangersLimit, limit: limit, accounts: map[claimant]*account{}}
}

func (c *claim) isGranted() bool {
	select {
	case <-c.granted:
		return true
	default:
		return false
	}
}

// await waits until the claim is granted. If stop or the timeout comes first, it gives the claim up.
func (c *claim) await(stop <-chan struct{}, timeout time.Duration) (granted bool) {
	select {
	case <-c.granted:
		return true
	case <-stop:
	case <-time.After(timeout):
	}
	c.release()
	return false
}

func (b *budget) ask(who claimant, amount int) *claim {
	b.mu.Lock()
	defer b.mu.Unlock()
	a := b.accounts[who]
	if a == nil {
		a = &account{claimant: who}
		b.accounts[who] = a
	}
	b.arrivals++
	b.waiting++
	c := &claim{
		account: a,
		budget:  b,
		amount:  amount,
		arrival: b.arrivals,
		granted: make(chan struct{}),
	}
	a.demand += amount
	a.waiting = append(a.waiting, c)
	b.grant()
	return c
}

// release gives back a claim, granted or not.
func (c *claim) release() {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if !c.dequeue() {
		b.used -= c.amount
	}
	c.demand -= c.amount
	if c.demand == 0 {
		delete(b.accounts, c.claimant)
	}
	b.grant()
}

// dequeue reports whether the claim was waiting.
func (c *claim) dequeue() bool {
	i := slices.Index(c.waiting, c)
	if i >= 0 {
		c.waiting = slices.Delete(c.waiting, i, i+1)
		c.budget.waiting--
	}
	return i >= 0
}

func (b *budget) grant() {
	for b.waiting > 0 && b.used < b.limit {
		oldest, next := b.candidates()
		if b.oldestNext && b.fits(oldest) {
			next = oldest
		}
		if !b.fits(next) {
			return
		}
		b.used += next.amount
		b.oldestNext = next != oldest
		next.dequeue()
		close(next.granted)
	}
}

// candidates finds the oldest claim, and the newest claim of the host that wants least. If any broker waits,
// it looks only at brokers' claims.
func (b *budget) candidates() (oldest, modest *claim) {
	for _, a := range b.accounts {
		if len(a.waiting) == 0 || modest != nil && modest.trusted && !a.trusted {
			continue
		}
		first := a.waiting[0]
		last := a.waiting[len(a.waiting)-1]
		if modest == nil || a.trusted != modest.trusted {
			oldest = first
			modest = last
		}
		if first.arrival < oldest.arrival {
			oldest = first
		}
		if a.demand < modest.demand || a.demand == modest.demand && last.arrival > modest.arrival {
			modest = last
		}
	}
	return oldest, modest
}

func (b *budget) fits(c *claim) bool {
	if c.trusted {
		return b.used+c.amount <= b.limit
	}
	return b.used+c.amount <= b.strangersLimit
}

func (b *budget) contended() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.waiting > 0
}

func (b *budget) inUse() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}
