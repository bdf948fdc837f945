package registry

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/probe"
)

// disk is a Store that a test can break and stall. These tests run in virtual time; the server's use real files.
type disk struct {
	mu      sync.Mutex
	events  []event.Event
	commits int
	err     error
	delay   time.Duration
}

func (d *disk) Append(events []event.Event, _ *projections.State) error {
	d.mu.Lock()
	delay := d.delay
	d.mu.Unlock()
	time.Sleep(delay)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.err == nil {
		d.events, d.commits = append(d.events, events...), d.commits+1
	}
	return d.err
}

func (d *disk) set(err error, delay time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.err, d.delay = err, delay
}

func (d *disk) logged(kind event.Kind) []event.Event {
	synctest.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(d.events), func(e event.Event) bool { return kind != "" && e.Kind() != kind })
}

type bubbleClock struct{ start time.Time }

func (c bubbleClock) Read() (time.Duration, bool) { return time.Since(c.start), false }

func (c bubbleClock) TakePause() *event.NodePaused { return nil }

type node struct {
	*Registry
	t      *testing.T
	disk   *disk
	conns  uint64
	probes sync.Map // by address: what a probe finds; without an entry it cannot tell
}

// inBubble runs a test on a started registry, and then holds its tables against a replay of its log.
func inBubble(t *testing.T, test func(*testing.T, *node)) {
	synctest.Test(t, func(t *testing.T) {
		n := &node{t: t, disk: new(disk)}
		n.start(projections.Empty())
		test(t, n)
		if err := n.Close(); err != nil {
			t.Fatal(err)
		}
		if replay := projections.Apply(projections.Empty(), n.disk.logged("")...); replay.Digest() != n.State().Digest() {
			t.Errorf("the log replays to %+v, not to %+v", replay.Tables(), n.State().Tables())
		}
	})
}

func (n *node) start(state *projections.State) {
	n.Registry = Start(Config{
		Store: n.disk, State: state, Clock: bubbleClock{time.Now()}, Logger: slog.New(slog.DiscardHandler),
		BrokerTimeout: 120 * time.Second, ScanInterval: 10 * time.Second, SweepAfter: 150 * time.Second,
		OnChange: func(Change) {}, OnCommit: func(time.Duration) {}, Probe: n.probe,
	})
	if err := n.Do(n.t.Context(), projections.Start{Configured: event.DefaultSwitches()}); err != nil {
		n.t.Fatal(err)
	}
}

func (n *node) probe(ctx context.Context, b event.Live) probe.Liveness {
	found, _ := n.probes.LoadOrStore(b.Addr, probe.CannotTell)
	if found == probe.DoesNotAnswer {
		<-ctx.Done()
	}
	return found.(probe.Liveness)
}

func (n *node) restart() {
	if err := n.Close(); err != nil {
		n.t.Fatal(err)
	}
	n.start(projections.Apply(projections.Empty(), n.disk.logged("")...))
}

func (n *node) wantRoutes(want string) {
	n.t.Helper()
	synctest.Wait()
	var routes []string
	for topic, row := range n.State().Topics("") {
		for e := range row.All() {
			routes = append(routes, e.Group+":"+topic+map[bool]string{true: "?"}[e.Unnamed])
		}
	}
	slices.Sort(routes)
	if got := strings.Join(routes, " "); got != want {
		n.t.Errorf("routes are %q, want %q", got, want)
	}
}

type link struct {
	n       *node
	conn    *Conn
	hungUp  chan struct{}
	answers atomic.Bool // to a request down the connection
	pings   atomic.Int32
}

func (n *node) connect() *link {
	n.conns++
	l := &link{n: n, hungUp: make(chan struct{}, 8)}
	l.conn = NewConn(n.conns, func() { l.hungUp <- struct{}{} }, func(context.Context) bool {
		l.pings.Add(1)
		return l.answers.Load()
	})
	return l
}

func (l *link) send(c projections.Command, admin bool) <-chan Result {
	done := make(chan Result, 1)
	l.n.Submit(Request{Command: c, Conn: l.conn, Admin: admin, Done: func(r Result) { done <- r }})
	return done
}

func (l *link) do(c projections.Command) Result { return <-l.send(c, false) }

func (l *link) close() { l.n.Disconnect(l.conn, event.Caller{}, event.ReasonClosed, false) }

func registration(name string, topics ...string) projections.Register {
	c := projections.Register{Broker: event.Broker{Cluster: "c", Name: name, Addr: name + ":1"}, Modern: true}
	for _, topic := range topics {
		c.Topics = append(c.Topics, projections.TopicConfig{Name: topic, Queues: event.Queues{Read: 4, Write: 4, Perm: 6}})
	}
	return c
}

func heartbeat(name string) projections.Heartbeat {
	return projections.Heartbeat{Holder: projections.HolderOf(registration(name).Broker)}
}
