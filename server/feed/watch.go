package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/wait"
)

// Defaults of Options.
const (
	DefaultURL      = "nats://127.0.0.1:4222"
	DefaultPatience = 5 * time.Second
)

const retryPause = 200 * time.Millisecond

// Options say what to watch. The zero value follows every topic of any node, on DefaultURL.
type Options struct {
	// URL lists NATS servers, comma-separated: one server, a cluster, or the embedded server of each
	// node of a fleet.
	URL         string
	Credentials Credentials

	Topics   []string      // empty: all
	Nodes    []string      // those that may be followed, the preferred first; empty: any
	Patience time.Duration // how long the node may be away or paused before another is tried

	// From is the Position of the last Batch that an earlier Watch of the same Topics handled. If the
	// node can no longer say what the routes were then, the first Batch is Whole.
	From Position

	Logger *slog.Logger // told of trouble and of its end, once each; nil: silent
}

// Batch takes a copy of the routes from one true state to a later one. As a rule it is one event.
type Batch struct {
	// Updates are sorted by topic, and may be none. They share memory with each other and with Watch:
	// keep them, but do not change them.
	Updates []Update

	// Marks are those that changed, one for each group. Options.Topics does not limit them. Do not change them.
	Marks []Mark

	// Caller is who sent the event, if it is an admin write.
	Caller event.Caller

	// Whole means that Updates hold every route, as Created, and Marks every mark: forget any other.
	// Only the first Batch can be.
	Whole bool

	// Break says why changes were missed, if they were. Updates then hold what differs, deletions
	// included, with the cause Reset.
	Break string

	Position Position // for Options.From
}

// Watch calls handle with the current routes, and then with every change to them, in order. It rides
// out any outage of NATS or of the node. It returns when ctx ends or handle fails. It also returns if
// its first connection fails: at once for wrong credentials, after a second if no server listens, and
// after Options.Patience if a server keeps dropping the connection.
func Watch(ctx context.Context, o Options, handle func(Batch) error) error {
	o.URL = cmp.Or(o.URL, DefaultURL)
	o.Patience = cmp.Or(o.Patience, DefaultPatience)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	options, err := o.Credentials.Options(o.URL)
	if err != nil {
		return err
	}
	w := &watcher{
		Options:  o,
		dial:     append(options, nats.Name("routelog watch"), nats.DontRandomize()),
		handle:   handle,
		lastWell: time.Now(),
	}
	if err := w.connectFirst(ctx); err != nil {
		return err
	}
	defer func() { w.nc.Close() }()
	if len(o.Nodes) == 0 || slices.Contains(o.Nodes, o.From.Node) {
		w.at = o.From
	}
	defer w.stopReading()
	return w.run(ctx)
}

type watcher struct {
	Options
	dial   []nats.Option
	nc     *nats.Conn
	js     jetstream.JetStream
	handle func(Batch) error

	table  *table   // nil until the first fetch
	at     Position // where table stands
	broken string   // why table must be fetched again, if it must
	reader *reader
	stalls int // readers that began behind the node since the last batch

	lastWell time.Time // when the node was last well
	lastHop  time.Time // when we last tried another server
	trouble  string    // the last that was logged
}

// handlerError ends Watch. Every other error is tried again.
type handlerError struct{ error }

func (w *watcher) run(ctx context.Context) error {
	for {
		err := w.step(ctx)
		if failed, ok := errors.AsType[handlerError](err); ok {
			return failed.error
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			w.stopReading()
			w.report(err.Error())
			pause(ctx)
		}
	}
}

// step checks the table against the node, then follows the stream until that falls silent.
func (w *watcher) step(ctx context.Context) error {
	status, err := w.locate(ctx)
	if err != nil {
		return err
	}
	if w.table == nil {
		return w.begin(ctx, status)
	}
	w.check(status)
	if w.broken == "" {
		return w.follow(ctx, status)
	}
	if status.Node == w.at.Node && status.Known && status.Seq < w.at.Seq {
		pause(ctx) // the node is storing again what NATS lost; a fetch now would go back in time
		return nil
	}
	return w.repair(ctx, status)
}

// check finds the breaks that no message will show.
func (w *watcher) check(s *Status) {
	switch {
	case s.Node != w.at.Node:
		w.broken = fmt.Sprintf("moved from node %s to node %s", w.at.Node, s.Node)
	case s.Log != w.at.Log:
		w.broken = "the node has a new log"
	case s.Seq == w.at.Seq && s.ID == w.at.ID:
		if s.Offset != w.at.Offset { // the same place in a new stream
			w.at.Offset = s.Offset
			w.stopReading()
		}
	case s.Offset > w.at.Offset: // the stream will show whether it follows on
	case !s.Known:
		w.broken = "the node's log no longer holds the last change"
	case s.Seq > w.at.Seq:
		w.broken = "the stream was replaced"
	}
}

// begin loads the routes: quietly at the saved position, or else the current ones for the caller.
func (w *watcher) begin(ctx context.Context, s *Status) error {
	if s.Node == w.at.Node && s.Log == w.at.Log && s.Known {
		t, _, err := w.fetch(ctx, s.Node, &w.at)
		if !errors.Is(err, errRefused) {
			w.table = t
			return err
		}
	}
	if w.From.Node != "" {
		w.broken = "the saved position is no longer known"
	}
	return w.repair(ctx, s)
}

// repair fetches the current routes and reports how they differ from the table.
func (w *watcher) repair(ctx context.Context, s *Status) error {
	w.stopReading()
	fresh, at, err := w.fetch(ctx, s.Node, nil)
	if err != nil {
		return err
	}
	if w.table != nil && at == w.at {
		w.broken = ""
		pause(ctx) // the node has yet to store, or to notice, what we saw in its stream
		return nil
	}
	batch := Batch{Whole: w.table == nil, Break: w.broken, Position: at}
	before := cmp.Or(w.table, newTable(nil))
	for name := range fresh.topics {
		if _, ok := before.topics[name]; !ok {
			before.topics[name] = topic{}
		}
	}
	batch.Updates = updates(before, fresh, &Change{Header: at.Header, Kind: Reset})
	batch.Marks = before.marks.changesTo(fresh.marks)
	w.table = fresh
	w.broken = ""
	return w.deliver(batch)
}

func (w *watcher) deliver(b Batch) error {
	w.at = b.Position
	w.stalls = 0
	if err := w.handle(b); err != nil {
		return handlerError{err}
	}
	w.lastWell = time.Now() // the caller's time is not the node's silence
	return nil
}

// report logs trouble, or with "" its end, unless that was the last thing logged.
func (w *watcher) report(trouble string) {
	switch trouble {
	case w.trouble:
	case "":
		w.Logger.Info("following again", "node", w.at.Node, "seq", w.at.Seq)
	default:
		w.Logger.Warn("waiting for the feed", "cause", trouble)
	}
	w.trouble = trouble
}

func pause(ctx context.Context) {
	_ = wait.For(ctx, retryPause) // the caller's loop notices the end
}
