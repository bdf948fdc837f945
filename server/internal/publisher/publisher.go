// Package publisher copies route changes from the log to NATS, and answers the feed's requests.
//
// It only reads the log, from a goroutine of its own, so nothing that happens to NATS can delay a broker
// or a client. Its work comes in sessions: each finds where the stream ends and publishes from there
// until anything fails. There is no other retry, and so only one way to recover.
//
// Most nodes never have a subscriber, and in a storm the feed is over a third of a node's work. So the embedded
// server makes its store only when the first subscriber connects. From then on every change is stored, also after
// a restart, and while nobody is connected.
package publisher

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/snapshots"
)

const (
	requestTimeout = 5 * time.Second
	minRetry       = 50 * time.Millisecond
	maxRetry       = 2 * time.Second
	drainTime      = 2 * time.Second // how long Close goes on publishing
)

var errLost = errors.New("the connection is lost")

// State is what the publisher is doing.
type State string

// The states.
const (
	Unused     State = "unused" // no subscriber has ever connected
	Starting   State = "starting"
	Publishing State = "publishing"
	Paused     State = "paused"  // the node is not recording, so there is nothing to publish
	Failing    State = "failing" // NATS is away, or does not store what we send
)

// Status says how the feed is.
type Status struct {
	State     State
	Connected bool   // to a stream that we can write, unless it is Unused
	Lag       uint64 // events of the log that the feed has yet to pass
	Error     string // why it is Failing
}

// Publisher is a running feed.
type Publisher struct {
	config   Config
	url      string
	embedded *embedded     // nil with outside servers
	options  []nats.Option // for outside servers

	door      *door
	stored    atomic.Pointer[checkpoint] // how far NATS has acknowledged; nil while the feed is Unused
	connected atomic.Bool                // a session is under way
	failure   atomic.Pointer[string]

	// For the goroutine alone.
	conn     *nats.Conn
	routed   uint64 // the last event whose route messages went out
	failures int    // sessions that have failed since one last caught up

	drain, abort context.CancelFunc
	done         chan struct{}
}

// checkpoint is a place in the log, and the change that was newest there.
type checkpoint struct {
	snapshots.Image
	last feed.Position
}

// Start checks the configuration, binds the embedded server's port, and leaves the rest to a goroutine.
// Call it before this process appends to the store: should the stream be lost, the feed goes on from
// where the log stands now.
func Start(c Config) (*Publisher, error) {
	err := c.complete()
	if err != nil {
		return nil, err
	}
	p := &Publisher{config: c, door: newDoor(), done: make(chan struct{})}
	if c.URL != "" {
		err = p.useOutside()
	} else {
		err = p.useEmbedded()
	}
	if err != nil {
		return nil, err
	}
	if c.isInUse() {
		p.stored.Store(&checkpoint{Image: c.Store.Head()})
	}
	ctx, abort := context.WithCancel(context.Background())
	open, drain := context.WithCancel(ctx)
	p.drain = drain
	p.abort = abort
	go p.run(ctx, open)
	return p, nil
}

func (p *Publisher) useOutside() (err error) {
	p.options, err = p.config.Credentials.Options(p.config.URL)
	if err != nil {
		return err
	}
	p.url, err = feed.WithoutSecrets(p.config.URL)
	return err
}

func (p *Publisher) useEmbedded() error {
	// The credentials follow the same rules at both ends.
	_, err := p.config.Credentials.Options(feed.DefaultURL)
	if err != nil {
		return err
	}
	p.embedded, err = listen(&p.config, p.door)
	if err != nil {
		return err
	}
	p.url = p.embedded.url()
	return nil
}

// URL returns where subscribers connect, without credentials.
func (p *Publisher) URL() string { return p.url }

// Status never waits for NATS.
func (p *Publisher) Status() Status {
	if p.stored.Load() == nil {
		return Status{State: Unused, Connected: true}
	}
	// Connected is read first: a session moves stored back to where its stream ends before it sets that.
	s := Status{State: Publishing, Connected: p.connected.Load()}
	stored := p.stored.Load().Position.Seq
	s.Lag = max(p.config.Store.Head().Position.Seq, stored) - stored
	if failure := p.failure.Load(); failure != nil {
		s.State = Failing
		s.Error = *failure
	} else if !s.Connected {
		s.State = Starting
	} else if !p.config.Recording() {
		s.State = Paused
	}
	return s
}

// Close publishes what the log holds, for at most two seconds, and stops. The rest goes out after the
// next start. Call it after the last append and before the store closes.
func (p *Publisher) Close() {
	p.drain()
	defer time.AfterFunc(drainTime, p.abort).Stop()
	select {
	case <-p.done:
	case <-time.After(drainTime + time.Second): // stuck in a write, which has a timeout of its own
	}
	p.abort()
}

// run ends when open has ended and the log is drained, or when ctx ends.
func (p *Publisher) run(ctx, open context.Context) {
	defer close(p.done)
	defer func() {
		if p.conn != nil {
			p.conn.Close()
		}
		if p.embedded != nil {
			p.embedded.close()
		}
	}()
	defer p.door.open()
	if p.stored.Load() == nil {
		select {
		case <-open.Done():
			return
		case <-p.door.knocked:
			p.routed = p.config.Store.Head().Position.Seq
			p.stored.Store(&checkpoint{Image: beginning(p.config.Store)})
		}
	}

	var err error
	for {
		err = p.connect(err)
		if err == nil {
			err = p.session(ctx, open)
		}
		p.connected.Store(false)
		p.door.open()
		if open.Err() != nil {
			return
		}
		p.failures++
		earlier := p.failure.Swap(new(err.Error()))
		if earlier == nil {
			p.config.Logger.Warn("the feed has stopped, and will catch up; routing goes on",
				"nats", p.url, "cause", err)
		}
		pause := min(minRetry<<min(p.failures-1, 8), maxRetry)
		select {
		case <-open.Done():
			return
		case <-time.After(pause):
		}
	}
}

// caughtUp marks the end of any trouble.
func (p *Publisher) caughtUp() {
	p.door.open()
	p.failures = 0
	if p.failure.Swap(nil) != nil {
		p.config.Logger.Info("the feed has caught up", "nats", p.url)
	}
}

// connect leaves p.conn ready for a session. last is why the one before failed.
func (p *Publisher) connect(last error) (err error) {
	if p.embedded != nil {
		if err := p.embedded.prepare(p.failures, last); err != nil {
			return fmt.Errorf("open the NATS store: %w", err)
		}
		p.conn = p.embedded.conn
		return nil
	}
	if p.conn == nil || p.conn.IsClosed() {
		p.conn, err = nats.Connect(p.config.URL, append(p.options, nats.Name("routelog "+p.config.Node))...)
		if err != nil {
			return fmt.Errorf("connect: %w", err)
		}
	}
	if !p.conn.IsConnected() {
		if cause := p.conn.LastError(); cause != nil {
			return fmt.Errorf("%w: %w", errLost, cause)
		}
		return errLost
	}
	return nil
}
