package peers

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/nodeaddr"
	"github.com/routelog/routelog/server/internal/witness"
	"github.com/routelog/routelog/server/remoting"
)

// The longest time between two lookups of the peers' names.
const (
	lookUpEvery     = 10 * time.Second
	lookUpWhileDown = 2 * time.Second // a peer that does not answer may have moved
)

var errNoOtherNode = errors.New(health.PeerIsThisNode)

// member is a peer that is being watched.
type member struct {
	*watch
	stop func() // returns when its goroutines have ended
}

// followNames looks the peers up, begins to watch those that are new, and stops watching those that are gone.
func (m *Monitor) followNames(ctx context.Context, finder *nodeaddr.Finder) {
	nodes := finder.Find(ctx, m.cfg.Addrs)
	fleet := m.cfg.fleet(nodes)
	others := slices.DeleteFunc(nodes, m.cfg.isSelf)
	if len(others) == 0 {
		// It shows as a peer that cannot be read, so that a node that is compared with nothing is not called well.
		others = []nodeaddr.Node{{Label: strings.Join(projections.Union(m.cfg.Addrs), ","), Err: errNoOtherNode}}
	}

	// The old ones end first, because a new one may have the same label.
	for _, old := range m.members {
		if !slices.ContainsFunc(others, old.isAt) {
			old.stop()
			old.log.Info("no longer comparing with a peer, because its name has other addresses now")
		}
	}

	// A new member waits for the mutex, and so sees the whole list.
	m.mu.Lock()
	defer m.mu.Unlock()
	var members []member
	for _, node := range others {
		i := slices.IndexFunc(m.members, func(old member) bool { return old.isAt(node) })
		if i >= 0 {
			members = append(members, m.members[i])
		} else {
			members = append(members, m.startMember(ctx, node))
		}
	}
	m.members = members
	m.fleet = fleet
}

func (m *Monitor) untilNextLookup() time.Duration {
	pause := min(lookUpEvery, m.cfg.Period/3)
	for _, peer := range m.members {
		err := peer.link.contact().err
		if _, answered := errors.AsType[*remoting.ReplyError](err); err != nil && !answered {
			return min(pause, lookUpWhileDown)
		}
	}
	return pause
}

func (w *watch) isAt(node nodeaddr.Node) bool {
	return w.node.Label == node.Label && w.node.Addr == node.Addr &&
		errors.Is(w.node.Err, errNoOtherNode) == errors.Is(node.Err, errNoOtherNode)
}

func (m *Monitor) startMember(ctx context.Context, node nodeaddr.Node) member {
	ctx, cancel := context.WithCancel(ctx)
	w := newWatch(m, node)
	var wg sync.WaitGroup
	wg.Go(func() { w.link.run(ctx) })
	wg.Go(func() { w.run(ctx) })
	stop := func() {
		cancel()
		wg.Wait()
		if m.borrower != nil {
			m.borrower.forget(node.Label)
		}
	}
	return member{watch: w, stop: stop}
}

func (m *Monitor) hasOneMember() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.members) == 1
}

// runOfNode tells one running routelog node from every other.
type runOfNode struct {
	log ulid.ULID
	run int64
}

func runOf(mark witness.Mark) runOfNode { return runOfNode{log: mark.Log, run: mark.Run} }

// ReachedPeers returns how many other routelog nodes answered this node's last question. A nil Monitor has none.
func (m *Monitor) ReachedPeers() int {
	if m == nil {
		return 0
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	own := runOf(m.local.Mark())
	reached := map[runOfNode]bool{} // two entries may lead to one node
	for _, peer := range m.members {
		if c := peer.link.contact(); c.err == nil && c.peer != (runOfNode{}) && c.peer != own {
			reached[c.peer] = true
		}
	}
	return len(reached)
}

// fleetAddrs returns every node's address, for the commands of a repair.
func (m *Monitor) fleetAddrs() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.fleet
}

// forget frees what the ledger keeps of a peer that is gone. Its loans move to another peer, or run out.
func (b *Borrower) forget(peer string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ledger.Forget(peer)
}
