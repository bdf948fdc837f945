package peers

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/nodeaddr"
	"github.com/routelog/routelog/server/internal/routes"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wait"
)

// The most that a Monitor asks of a peer that it reads as a client, with one request at a time.
const (
	lookupsPerSecond = 500
	bytesPerSecond   = 4 << 20
)

const (
	// thisNode stands for our own address in a Monitor's sentences.
	thisNode = "this node"
	// A peer's status has this many differences, the most serious.
	mostDifferences = 100
	// A round gives a new difference of the digests this long to pass.
	passingDifference = 3 * time.Second
	// It does so this many times while the digests keep changing, as when a rack hangs.
	mostWaitsForChanges = 5
)

// watch compares this node with one peer, in rounds.
type watch struct {
	*Monitor
	addr string // the node's label
	node nodeaddr.Node
	link *link
	log  *slog.Logger

	last           comparison
	reported       map[string]health.Difference
	unlisted       bool
	exchangeDenied bool
	switchesDenied bool // the peer may record each refusal, so it is not asked again

	outcome outcome // only this goroutine writes it, under the Monitor's mutex
}

// outcome is what a round publishes.
type outcome struct {
	status    health.Peer
	digests   digestPair      // zero unless the peer takes part in the exchange
	onlyThere map[string]bool // topics
}

func newWatch(m *Monitor, node nodeaddr.Node) *watch {
	addr := node.Label
	return &watch{
		Monitor: m,
		addr:    addr,
		node:    node,
		link:    &link{Monitor: m, addr: addr, node: node, tried: make(chan struct{}), back: make(chan struct{}, 1)},
		log:     m.cfg.Logger.With("peer", addr),
		outcome: outcome{status: health.Peer{Addr: addr, Checking: true}},
	}
}

func (w *watch) run(ctx context.Context) {
	<-w.link.tried
	for {
		next := w.round(ctx)
		if ctx.Err() != nil {
			return
		}
		w.mu.Lock()
		w.outcome = next
		w.mu.Unlock()
		select {
		case <-time.After(w.cfg.Period / 3):
		case <-w.link.back:
		case <-ctx.Done():
			return
		}
	}
}

func (w *watch) round(ctx context.Context) outcome {
	began := time.Now()
	failedBefore := w.outcome.status.Error != ""
	next, now, err := w.compare(ctx)
	if err != nil {
		if !failedBefore && ctx.Err() == nil {
			w.log.Warn("cannot read a peer", "error", err)
		}
		// What was reported stands until a reading says otherwise. The rest must last a period anew.
		maps.DeleteFunc(w.last.byCause, func(cause string, _ *disagreement) bool {
			return w.reported[cause].Kind == ""
		})
		return outcome{
			status: health.Peer{
				Addr:        w.addr,
				Checked:     time.Now(),
				Error:       err.Error(),
				Differences: w.outcome.status.Differences,
			},
			onlyThere: w.outcome.onlyThere,
		}
	}
	if failedBefore {
		w.log.Info("a peer can be read again")
	}

	now.inherit(w.last)
	found, all := now.lasting(began.Add(-w.cfg.Period))
	w.last = now
	w.reported = found
	next.status = health.Peer{Addr: w.addr, Checked: now.at, Checking: !all}
	differences := mostSeriousFirst(found)
	for _, d := range differences[:min(len(differences), mostDifferences)] {
		if len(d.Topics) > 0 {
			d.Summary += " (" + firstFew(d.Topics) + ")"
		}
		d.Sides = nil
		d.Groups = nil
		d.Topics = nil
		next.status.Differences = append(next.status.Differences, d)
	}
	return next
}

// compare reads the peer only if the exchange cannot tell that the nodes are equal, or as they were in the last round.
func (w *watch) compare(ctx context.Context) (outcome, comparison, error) {
	contact := w.link.contact()
	if errors.Is(contact.err, errNoOtherNode) {
		return outcome{}, comparison{}, errNoOtherNode
	}
	// Most new differences are a change in flight or a loan about to begin, and reading large tables is costly.
	seen := w.outcome.digests
	for waits := 0; contact.digests.differ() && contact.digests != seen && waits < mostWaitsForChanges; waits++ {
		seen = contact.digests
		_ = wait.For(ctx, min(passingDifference, w.cfg.Period/10)) // the reading notices the end
		contact = w.link.contact()
	}
	next := outcome{digests: contact.digests}
	if contact.err == nil && !contact.digests.differ() {
		return next, comparison{at: time.Now()}, nil
	}
	if contact.err == nil && contact.digests == w.outcome.digests {
		same := w.last
		same.at = time.Now()
		return w.outcome, same, nil
	}

	got, err := w.read(ctx, contact.err)
	if err != nil {
		return next, comparison{}, err
	}
	// A comparison may be used again only if it is of the tables that the digests stand for.
	if got.digests != contact.digests {
		next.digests = digestPair{}
	}
	next.onlyThere = got.theirs.topicsBeyond(got.ours)
	return next, diff([]*view{got.ours, got.theirs}, w.fleetAddrs(), time.Now()), nil
}

// reading is this node and the peer, as one round saw them.
type reading struct {
	ours, theirs *view
	digests      digestPair // zero unless it came through the exchange
}

// read asks a routelog peer for what differs, in one request. Any other peer is read as a client would read it.
func (w *watch) read(ctx context.Context, exchangeErr error) (got reading, err error) {
	r := connect(ctx, w.node, w.cfg.Client, DefaultTimeout)
	defer closeAll(r)
	if r.err == nil && exchangeErr == nil {
		if got, err := w.readDiffering(ctx, r); err == nil {
			return got, nil
		}
	}

	p := newParser()
	if got.theirs, err = w.readAsClient(ctx, r, exchangeErr, p); err != nil {
		return got, err
	}
	got.ours, err = viewOf(thisNode, w.local.State(), p)
	return got, err
}

func (w *watch) readDiffering(ctx context.Context, r *reader) (got reading, err error) {
	state := w.local.State()
	got.digests.ours = w.local.digests.summary(state).digest
	reply, err := r.do(ctx, question{Part: partDiffering, Groups: w.local.digests.ofGroups(state)}.request())
	if err != nil {
		return got, err
	}
	tables, err := parseDiffering(reply.Body)
	if err != nil {
		return got, err
	}
	got.digests.theirs = tables.Digest
	got.ours, got.theirs, err = tables.views(state, w.addr)
	return got, err
}

func (w *watch) readAsClient(ctx context.Context, r *reader, exchangeErr error, p *parser) (*view, error) {
	if r.err == nil {
		r.err = r.readGroups(ctx)
	}
	r.readLists(ctx)
	if r.err != nil {
		return nil, r.err
	}
	denied := isReply(exchangeErr, remoting.NoPermission)
	if denied && !w.exchangeDenied {
		w.log.Warn("a peer's switches, drains and suspicions are not compared; add this node to its --allow-brokers")
	}
	w.exchangeDenied = denied
	if isReply(exchangeErr, remoting.NotSupported) && !w.switchesDenied {
		w.switchesDenied = isReply(r.readSwitches(ctx), remoting.NoPermission)
	}
	if err := r.readNamespaces(ctx, &view{settings: newSettings(settingsOf(w.local.State()))}); err != nil {
		return nil, err
	}
	if r.unlisted && !w.unlisted {
		w.log.Warn("a peer does not list its topics, so one that only it has goes unnoticed")
	}
	w.unlisted = r.unlisted
	if r.unlisted {
		r.topics = r.guesses()
		for topic := range w.local.State().Topics("") {
			r.topics = append(r.topics, topic)
		}
	}
	return &r.view, r.readRoutes(ctx, projections.Union(r.topics), p, limitRate)
}

// limitRate waits after a reply of some size, so that a peer is asked no more than the most above.
func limitRate(ctx context.Context, size int) error {
	return wait.For(ctx, max(time.Second/lookupsPerSecond, time.Duration(size)*time.Second/bytesPerSecond))
}

// viewOf reads a state through the bodies that its clients get.
func viewOf(node string, s *projections.State, p *parser) (*view, error) {
	info, err := remoting.ParseClusterInfo(routes.AppendClusterInfo(nil, s))
	if err != nil {
		return nil, err
	}
	ordered, _ := s.Namespace(projections.OrderNamespace)
	v := &view{
		node:     node,
		groups:   groupsOf(info),
		routes:   map[string]*route{},
		ordered:  pairMap(ordered),
		settings: newSettings(settingsOf(s)),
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
