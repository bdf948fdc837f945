// Package probe dials masters, and tells the registry which of them are suspect.
//
// One goroutine for each master asks it, and one more applies the rules to the answers. The rules only say who is
// suspect; package projections says which entries lose their write bit. A probe never renews a lease.
package probe

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/access"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wait"
)

// A master is probed this often in SuspectAfter, and the rules are applied this often.
const (
	probesPerPeriod     = 6
	judgementsPerPeriod = 30
)

// The rules are applied ahead of their beat at most this often.
const shortestPause = 10 * time.Millisecond

// A ping gets a quarter of SuspectAfter for its answer, but at least this.
const shortestPing = time.Second

// ConnectionsPerMaster is the most that probing one master keeps open.
const ConnectionsPerMaster = 2

// Config configures a Prober.
type Config struct {
	Settings
	Networks access.Networks // what may be dialled beside the host that a master registered from
	Client   remoting.Options

	File   string // the path of AnsweredFile
	Logger *slog.Logger

	State func() *projections.State
	// Submit returns when State shows the commands, or when the context ends.
	Submit func(context.Context, []projections.Command)
	// Ping reports whether a broker answers on its registration connection before the context ends.
	Ping func(context.Context, event.Broker) bool
	// Clock skips our own pauses, and says whether one has just ended.
	Clock func() (now time.Duration, justWoke bool)
}

// Prober watches the masters of one node.
type Prober struct {
	cfg Config

	// Only Run and Judge touch these.
	revision uint64
	workers  map[*master]context.CancelFunc
	running  sync.WaitGroup

	mu     sync.Mutex // guards the rest, and the masters in rules
	rules  *rules
	judged bool // at least once
}

// New returns a Prober that dials nobody until Run.
func New(cfg Config) *Prober {
	answered, err := readAnswered(cfg.File)
	if err != nil {
		cfg.Logger.Warn("cannot read which masters have answered probes; "+
			"each must answer again before it can be suspect",
			"file", cfg.File, "cause", err)
	}
	return &Prober{cfg: cfg, workers: map[*master]context.CancelFunc{}, rules: newRules(cfg.Settings, answered)}
}

func (p *Prober) now() time.Duration {
	now, _ := p.cfg.Clock()
	return now
}

// Observes reports whether its suspicions change no route.
func (p *Prober) Observes() bool { return p.cfg.Observe }

// Status may be called from any goroutine, like the four methods that follow it.
func (p *Prober) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.rules.status(p.now(), time.Now())
}

// Question returns the masters to ask a peer about. It is empty while all of them answer this node.
func (p *Prober) Question() []event.Broker {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.judged {
		return p.rules.question(p.now())
	}
	var masters []event.Broker
	for live := range p.cfg.State().Brokers() {
		if live.ID == event.MasterID && len(masters) < maxAsked {
			masters = append(masters, live.Broker)
		}
	}
	return masters
}

// Reports answers a peer's Question.
func (p *Prober) Reports(asked []event.Broker) []Report {
	p.mu.Lock()
	defer p.mu.Unlock()
	now, justWoke := p.cfg.Clock()
	return p.rules.reports(p.cfg.State(), asked, now, justWoke)
}

// Hear takes a peer's Reports.
func (p *Prober) Hear(peer string, reports []Report) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules.hear(peer, reports, p.now())
}

// PeersSuspicion returns the command that must go with borrowing a broker, or nil if the peers do not suspect it.
func (p *Prober) PeersSuspicion(b event.Broker) projections.Command {
	p.mu.Lock()
	defer p.mu.Unlock()
	view := p.rules.viewOf(b, p.now())
	if !view.suspects() {
		return nil
	}
	return p.rules.peersSuspicion(b, view, time.Now())
}

// Run probes until ctx ends, and returns when every connection is closed.
func (p *Prober) Run(ctx context.Context) {
	defer p.running.Wait()
	p.startAndStopWorkers(ctx)
	for wait.For(ctx, p.untilNextJudgement()) == nil {
		revision := p.revision
		p.Judge(ctx)
		if p.revision != revision {
			p.startAndStopWorkers(ctx)
		}
	}
}

// untilNextJudgement is the time to the next beat, unless a late master becomes suspect before it.
func (p *Prober) untilNextJudgement() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.now()
	pause := wait.ToBeat(p.cfg.SuspectAfter / judgementsPerPeriod)
	for _, m := range p.rules.order {
		if m.judged() && !m.suspect {
			pause = min(pause, max(m.lastGood+p.cfg.SuspectAfter-now, shortestPause))
		}
	}
	return pause
}

// Judge applies the rules once. Before Run, that fits the recovered suspicions to the settings.
func (p *Prober) Judge(ctx context.Context) {
	state := p.cfg.State()
	p.mu.Lock()
	now := p.now()
	if state.Revision() != p.revision {
		p.revision = state.Revision()
		p.rules.follow(state, now)
	}
	p.judged = true
	commands := p.rules.judge(state, now, time.Now())
	for _, b := range p.rules.startPings(now) {
		m := p.rules.masters[b]
		p.running.Go(func() { p.ping(ctx, b, m) })
	}
	p.mu.Unlock()
	p.cfg.Submit(ctx, commands)
}

func (p *Prober) ping(ctx context.Context, b event.Broker, m *master) {
	ctx, cancel := context.WithTimeout(ctx, max(p.cfg.SuspectAfter/4, shortestPing))
	defer cancel()
	answered := p.cfg.Ping(ctx, b)

	p.mu.Lock()
	defer p.mu.Unlock()
	now, justWoke := p.cfg.Clock()
	p.rules.endPing(m, answered, now, justWoke)
}

func (p *Prober) startAndStopWorkers(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	earlier := p.workers
	p.workers = make(map[*master]context.CancelFunc, len(earlier))
	for _, m := range p.rules.order {
		if stop := earlier[m]; stop != nil {
			p.workers[m] = stop
			delete(earlier, m)
		} else if m.dialled {
			p.workers[m] = p.startWorker(ctx, m)
		}
	}
	for _, stop := range earlier {
		stop()
	}
}

func (p *Prober) startWorker(ctx context.Context, m *master) context.CancelFunc {
	ctx, stop := context.WithCancel(ctx)
	send := sync.OnceValue(func() *remoting.Frame { return newSend(m.broker.Name, 0) })
	w := &worker{
		addr:     m.broker.Addr,
		from:     m.from,
		networks: p.cfg.Networks,
		options:  p.cfg.Client,
		interval: p.cfg.SuspectAfter / probesPerPeriod,
		observe:  p.cfg.Observe,
		realSend: func() *remoting.Frame {
			if p.cfg.Sends && takesRealSends(p.cfg.State(), m.broker.Name) {
				return send()
			}
			return nil
		},
		settled: func(client *remoting.Client) { p.readDiskIfDue(ctx, m, client) },
		report: func(o outcome) {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.rules.report(m, o, p.now())
		},
	}
	p.running.Go(func() { w.run(ctx) })
	return stop
}

// readDiskIfDue does not wait for the reading, so that a slow one delays no probe.
func (p *Prober) readDiskIfDue(ctx context.Context, m *master, client *remoting.Client) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !m.disk.startReading(p.now()) {
		return
	}
	p.running.Go(func() {
		reading, err := readDisk(ctx, client)
		p.mu.Lock()
		defer p.mu.Unlock()
		if err == nil {
			m.disk.take(reading, p.now())
		}
	})
}
