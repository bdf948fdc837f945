// Package probe dials masters, and tells the registry which of them are suspect.
//
// One goroutine for each master asks it, and one more applies the rules to the answers. The rules only say who is
// suspect; package projections says which entries lose their write bit. A probe never renews a lease.
package probe

import (
	"context"
	"sync"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/internal/wait"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/access"
	"github.com/routelog/routelog/server/remoting"
)

// A master is probed this often in SuspectAfter, and the rules are applied this often.
const (
	probesPerPeriod     = 6
	judgementsPerPeriod = 30
)

// ConnectionsPerMaster is the most that probing one master keeps open.
const ConnectionsPerMaster = 2

// Config configures a Prober.
type Config struct {
	Settings
	Networks access.Networks // what may be dialled beside the host that a master registered from
	Client   remoting.Options

	State func() *projections.State
	// Submit returns when State shows the commands, or when the context ends.
	Submit func(context.Context, []projections.Command)
	Now    func() time.Duration // skips our own pauses
}

// Prober watches the masters of one node.
type Prober struct {
	cfg Config

	// Only Run and Judge touch these.
	revision uint64
	workers  map[*master]context.CancelFunc
	running  sync.WaitGroup

	mu    sync.Mutex // guards rules, and the masters in it
	rules *rules
}

// New returns a Prober that dials nobody until Run.
func New(cfg Config) *Prober {
	return &Prober{cfg: cfg, workers: map[*master]context.CancelFunc{}, rules: newRules(cfg.Settings)}
}

// Status may be called from any goroutine.
func (p *Prober) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.rules.status(p.cfg.Now(), time.Now())
}

// Run probes until ctx ends, and returns when every connection is closed.
func (p *Prober) Run(ctx context.Context) {
	defer p.running.Wait()
	p.startAndStopWorkers(ctx)
	for wait.ForBeat(ctx, p.cfg.SuspectAfter/judgementsPerPeriod) == nil {
		revision := p.revision
		p.Judge(ctx)
		if p.revision != revision {
			p.startAndStopWorkers(ctx)
		}
	}
}

// Judge applies the rules once. Before Run, that fits the recovered suspicions to the settings.
func (p *Prober) Judge(ctx context.Context) {
	state := p.cfg.State()
	p.mu.Lock()
	now := p.cfg.Now()
	if state.Revision() != p.revision {
		p.revision = state.Revision()
		p.rules.follow(state, now)
	}
	commands := p.rules.judge(state, now, time.Now())
	p.mu.Unlock()
	p.cfg.Submit(ctx, commands)
}

func (p *Prober) startAndStopWorkers(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	earlier := p.workers
	p.workers = make(map[*master]context.CancelFunc, len(earlier))
	for b, m := range p.rules.masters {
		if stop := earlier[m]; stop != nil {
			p.workers[m] = stop
			delete(earlier, m)
		} else if m.dialled {
			p.workers[m] = p.startWorker(ctx, b, m)
		}
	}
	for _, stop := range earlier {
		stop()
	}
}

func (p *Prober) startWorker(ctx context.Context, b event.Broker, m *master) context.CancelFunc {
	ctx, stop := context.WithCancel(ctx)
	w := &worker{
		addr:     b.Addr,
		from:     m.from,
		networks: p.cfg.Networks,
		options:  p.cfg.Client,
		interval: p.cfg.SuspectAfter / probesPerPeriod,
		report: func(o outcome) {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.rules.report(m, o, p.cfg.Now())
		},
	}
	p.running.Go(func() { w.run(ctx) })
	return stop
}
