package chaos

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wait"
)

// node is a routelog process, and a client that keeps asking it for the shared topic.
type node struct {
	*subject.Server
	history history.History

	mu        sync.Mutex // guards the rest
	upSince   time.Time  // its last start, or the end of its last pause
	sightings []sighting
	checkups  []checkup
	told      map[uint64]string
}

// sighting is one answer of a node.
type sighting struct {
	asked    time.Time
	upSince  time.Time
	writable map[string]string // by name: the address of each master that takes writes
}

func (n *node) noteUp() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.upSince = time.Now()
}

// watch looks the topic up until ctx ends. When a new route has stood for a moment, it notes the node's position too.
func (n *node) watch(ctx context.Context) {
	conn := &connection{addr: n.Addr}
	defer conn.close()
	var noted, pending string
	var pendingSeq int64
	for wait.For(ctx, 2*tick) == nil {
		asked := time.Now()
		reply, err := conn.call(ctx, remoting.NewRequest(remoting.GetRoute, "topic", sharedTopic))
		if err != nil {
			pendingSeq = 0
			continue
		}
		route := string(reply.Body)

		n.mu.Lock()
		if asked.After(n.upSince) {
			n.sightings = append(n.sightings, sighting{
				asked:    asked,
				upSince:  n.upSince,
				writable: writableIn(reply.Body),
			})
			if pendingSeq > 0 && route == pending {
				n.told[uint64(pendingSeq)] = route
				noted = route
			}
		}
		n.mu.Unlock()

		pending = route
		pendingSeq = 0
		if route != noted {
			pendingSeq, _ = n.Seq(ctx) // a node that has just been killed is asked again later
		}
	}
}

// writableIn returns nothing for a reply that has no route.
func writableIn(body []byte) map[string]string {
	writable := map[string]string{}
	route, err := remoting.ParseRoute(body)
	if err != nil {
		return writable
	}
	masters := map[string]string{}
	for _, b := range route.BrokerDatas {
		masters[b.Name] = b.Addrs[event.MasterID]
	}
	for _, q := range route.QueueDatas {
		if q.Perm&event.PermWrite != 0 {
			writable[q.BrokerName] = masters[q.BrokerName]
		}
	}
	return writable
}

// seen returns what the node has answered so far.
func (n *node) seen() ([]sighting, []checkup) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.sightings, n.checkups
}

// replay asks the node's history for each route that it has told, and returns how many those were.
func (n *node) replay(ctx context.Context) (routes int, wrong []string, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for seq, told := range n.told {
		past, err := n.history.Route(ctx, sharedTopic, history.Position(fmt.Sprint(seq)))
		if err != nil {
			return 0, nil, err
		}
		if string(past.Route) != told {
			wrong = append(wrong, fmt.Sprintf("told %s at event %d, and its history has %s", told, seq, past.Route))
		}
	}

	verdict, err := n.history.Verify(ctx, history.VerifyOptions{})
	if err == nil && verdict.Fault != nil {
		wrong = append(wrong, fmt.Sprintf("fails verify: %+v", verdict.Fault))
	}
	return len(n.told), wrong, err
}

// empty removes the data directory of a node that is not running.
func (n *node) empty() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.told)
	return n.RemoveData()
}
