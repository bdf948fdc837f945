package peers

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/routes"
	"github.com/routelog/routelog/server/remoting"
)

// The most that a Monitor asks of a peer, with one request at a time.
const (
	lookupsPerSecond = 500
	bytesPerSecond   = 4 << 20
)

// thisNode stands for our own address in a Monitor's sentences.
const thisNode = "this node"

// Monitor keeps comparing a node with each of its peers.
type Monitor struct {
	cfg   Config
	state func() *projections.State

	mu    sync.Mutex // guards peers
	peers []history.Peer
}

// NewMonitor returns a Monitor of the node whose tables state returns.
func NewMonitor(cfg Config, state func() *projections.State) *Monitor {
	cfg.Period = cmp.Or(cfg.Period, DefaultPeriod)
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	return &Monitor{cfg: cfg, state: state}
}

// Status returns the last comparison with each peer.
func (m *Monitor) Status() []history.Peer {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.peers)
}

// Run compares until ctx ends. Call it once.
func (m *Monitor) Run(ctx context.Context) {
	var wg sync.WaitGroup
	for i, addr := range m.cfg.others(ctx) {
		m.mu.Lock()
		m.peers = append(m.peers, history.Peer{Addr: addr})
		m.mu.Unlock()
		wg.Go(func() {
			w := watch{Monitor: m, addr: addr, log: m.cfg.Logger.With("peer", addr)}
			for {
				status := w.round(ctx)
				if ctx.Err() != nil {
					return
				}
				m.mu.Lock()
				m.peers[i] = status
				m.mu.Unlock()
				_ = sleep(ctx, m.cfg.Period/3) // the next round notices the end
			}
		})
	}
	wg.Wait()
}

// watch is what a Monitor remembers of one peer.
type watch struct {
	*Monitor
	addr string
	log  *slog.Logger

	last             findings
	reported         map[string]Difference
	failed, unlisted bool
}

func (w *watch) round(ctx context.Context) history.Peer {
	began := time.Now()
	views, err := w.read(ctx)
	status := history.Peer{Addr: w.addr, Checked: time.Now()}
	if err != nil {
		if !w.failed && ctx.Err() == nil {
			w.log.Warn("cannot read a peer", "error", err)
		}
		// What was reported stands until a reading says otherwise. The rest must last a period anew.
		maps.DeleteFunc(w.last.byCause, func(cause string, _ *finding) bool { return w.reported[cause].Kind == "" })
		w.failed = true
		status.Error = err.Error()
		return status
	}
	if w.failed {
		w.log.Info("a peer can be read again")
	}
	now := diff(views, status.Checked)
	now.inherit(w.last)
	found, _ := now.lasting(began.Add(-w.cfg.Period))
	for cause, d := range found {
		if _, told := w.reported[cause]; !told {
			w.log.Warn("a peer differs", "difference", d.Summary)
		}
	}
	if len(w.reported) > 0 && len(found) == 0 {
		w.log.Info("no lasting difference with a peer any more")
	}
	w.failed = false
	w.last = now
	w.reported = found
	for _, d := range gravestFirst(found) {
		status.Differences = append(status.Differences, history.Difference{Summary: d.Summary, Effect: d.Effect})
	}
	return status
}

func (w *watch) read(ctx context.Context) ([]*view, error) {
	r := survey(ctx, w.addr, w.cfg.Client, w.cfg.Timeout)
	defer closeAll(r)
	if r.err != nil {
		return nil, r.err
	}
	if r.unlisted && !w.unlisted {
		w.log.Warn("a peer does not list its topics, so one that only it has goes unnoticed")
	}
	w.unlisted = r.unlisted
	if r.unlisted {
		r.topics = r.guesses()
		for topic := range w.state().Topics("") {
			r.topics = append(r.topics, topic)
		}
	}
	p := newParser()
	if err := r.readRoutes(ctx, merged(r.topics), p, limitRate); err != nil {
		return nil, err
	}
	own, err := ownView(w.state(), p)
	return []*view{own, &r.view}, err
}

// limitRate waits after a reply of some size, so that a peer is asked no more than the most above.
func limitRate(ctx context.Context, size int) error {
	return sleep(ctx, max(time.Second/lookupsPerSecond, time.Duration(size)*time.Second/bytesPerSecond))
}

// ownView reads a state through the bodies that its clients get.
func ownView(s *projections.State, p *parser) (*view, error) {
	info, err := remoting.ParseClusterInfo(routes.AppendClusterInfo(nil, s))
	if err != nil {
		return nil, err
	}
	v := &view{node: thisNode, groups: groupsOf(info), routes: map[string]*route{}, ordered: map[string]string{}}
	pairs, _ := s.Namespace(projections.OrderNamespace)
	for _, pair := range pairs {
		v.ordered[pair.Key] = pair.Value
	}
	var body []byte
	for topic := range s.Topics("") {
		body, _ = routes.Append(body[:0], s, topic, routes.Options{})
		if v.routes[topic], err = p.parse(body); err != nil {
			return nil, err
		}
	}
	return v, nil
}
