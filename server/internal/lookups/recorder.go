package lookups

import (
	"context"
	"log/slog"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/routelog/routelog/server/internal/access"
)

const (
	saveEvery = 5 * time.Second
	// hungAfter is how long changes wait in memory for a write to end. Then they are dropped.
	hungAfter = 30 * time.Second
	// closeWait is how long a hung disk may hold up a shutdown.
	closeWait = 2 * time.Second
)

// Config configures a Recorder.
type Config struct {
	Dir        string
	RetainAge  time.Duration // 0: no limit
	RetainSize int64         // 0: no limit
	// SeqOf returns an event after which the tables had a revision, or 0. It must not wait.
	SeqOf func(revision uint64) uint64
	// Serving is false once the node has begun to stop.
	Serving func() bool
	Now     func() time.Time // nil: time.Now
	Logger  *slog.Logger
}

// Recorder is a running node's record of lookups.
type Recorder struct {
	config  Config
	started time.Time
	origin  atomic.Int64 // the Millis of instant 0, by the wall clock as it now stands
	names   atomic.Pointer[access.Names]

	lastID atomic.Uint64
	polls  atomic.Int64
	misses atomic.Int64

	topics       topicNames
	fingerprints fingerprints

	mu      sync.Mutex // guards hosts and clients, and is taken before a host's or a client's own
	hosts   map[netip.Addr]*host
	clients []*client

	collecting sync.Mutex // guards the journals' numbers, and the next two fields
	written    chan struct{}
	writeBegan time.Time

	useJournal, missJournal *journal
	trouble                 atomic.Pointer[trouble]
	readers                 chan struct{} // holds a token for each goroutine that reads the files
}

// instant is a time in milliseconds since just before the Recorder began. It never goes back, and is never 0.
type instant int64

func (i instant) since(earlier instant) time.Duration {
	return time.Duration(i-earlier) * time.Millisecond
}

func (i instant) add(d time.Duration) instant { return i + instant(d.Milliseconds()) }

func (r *Recorder) instantOf(t time.Time) instant {
	return instant(t.Sub(r.started).Milliseconds()) + 1
}

func (r *Recorder) millisOf(i instant) Millis {
	if i == 0 {
		return 0
	}
	return Millis(r.origin.Load() + int64(i))
}

// now also follows a wall clock that was set.
func (r *Recorder) now() instant {
	const jitter = 20 // milliseconds
	t := r.config.Now()
	now := r.instantOf(t)
	origin := t.UnixMilli() - int64(now)
	if moved := origin - r.origin.Load(); moved > jitter || moved < -jitter {
		r.origin.Store(origin)
	}
	return now
}

// New returns a Recorder. It does not touch the disk.
func New(config Config) *Recorder {
	if config.Now == nil {
		config.Now = time.Now
	}
	now := config.Now()
	r := &Recorder{
		config: config,
		// Instants then end when the wall clock's milliseconds do.
		started: now.Add(-time.Duration(now.Nanosecond()) % time.Millisecond),
		topics:  topicNames{byHash: map[topicHash]topicName{}},
		hosts:   map[netip.Addr]*host{},
		written: make(chan struct{}),
		readers: make(chan struct{}, maxReaders),
	}
	close(r.written)
	r.now()

	// Each has its own size, so that misses cannot push uses out.
	run := MillisOf(now)
	missSize := config.RetainSize / 8
	r.useJournal = newJournal(config, usesPrefix, run, config.RetainSize-missSize)
	r.missJournal = newJournal(config, missesPrefix, run, missSize)
	return r
}

// SetNames replaces the names of applications. What was saved keeps the names that it had.
func (r *Recorder) SetNames(names *access.Names) { r.names.Store(names) }

// NameOf returns the name of the application at an address, or "".
func (r *Recorder) NameOf(addr netip.Addr) string { return r.names.Load().Of(addr) }

// Since returns when the Recorder began.
func (r *Recorder) Since() time.Time { return r.started }

// Run saves changes until the context ends, and then everything.
func (r *Recorder) Run(ctx context.Context) {
	ticker := time.NewTicker(saveEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		r.save(changes)
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}

	patience := time.After(closeWait)
	select {
	case <-r.lastWrite():
	case <-patience:
		return
	}
	r.save(everything)
	select {
	case <-r.lastWrite():
	case <-patience:
	}
}

// Save saves the changes, and waits for the disk. It is for those who do not call Run.
func (r *Recorder) Save() {
	r.save(changes)
	<-r.lastWrite()
}

func (r *Recorder) lastWrite() <-chan struct{} {
	r.collecting.Lock()
	defer r.collecting.Unlock()
	return r.written
}

// save collects a frame for each journal, and starts to write them.
func (r *Recorder) save(least scope) {
	r.collecting.Lock()
	defer r.collecting.Unlock()
	now := r.now()
	select {
	case <-r.written:
	default:
		r.dropIfHung(now)
		return
	}

	at := r.millisOf(now)
	uses := r.useJournal.nextFrame(least, at)
	uses.body = r.collectUses(uses.scope, now, nil)
	misses := r.missJournal.nextFrame(least, at)
	misses.body = r.collectMisses(misses.scope, now)
	r.forgetGone(now)

	written := make(chan struct{})
	r.written = written
	r.writeBegan = r.config.Now()
	go func() {
		defer close(written)
		usesErr := r.useJournal.write(uses)
		missesErr := r.missJournal.write(misses)
		r.report(usesErr, missesErr)
	}()
}

// dropIfHung keeps memory bounded while a write does not end.
func (r *Recorder) dropIfHung(now instant) {
	if r.config.Now().Sub(r.writeBegan) < hungAfter {
		return
	}
	r.collectUses(changes, now, nil)
	r.collectMisses(changes, now)
	r.forgetGone(now)
	r.useJournal.skipFrame()
	r.missJournal.skipFrame()
	r.setTrouble(r.writeBegan, errHung)
}
