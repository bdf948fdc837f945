package publisher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/snapshots"
)

// checkInterval is how often an idle session looks at its stream.
const checkInterval = 2 * time.Second

// session publishes on one stream, over one unbroken connection.
type session struct {
	*Publisher
	encoder
	stream *stream

	sent       checkpoint // as far as messages have gone out
	eventsFrom uint64     // the first event that is published as such
}

// session returns nil only once open has ended.
func (p *Publisher) session(ctx, open context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	lost := p.conn.StatusChanged(nats.RECONNECTING, nats.CLOSED)
	defer p.conn.RemoveStatusListener(lost)
	go func() {
		select {
		case <-lost:
			cancel(errLost)
		case <-ctx.Done():
		}
	}()

	if p.embedded != nil { // which would leave our messages unanswered
		writable := p.embedded.log.writable
		defer context.AfterFunc(writable, func() { cancel(context.Cause(writable)) })()
	}

	s := &session{Publisher: p}
	err := s.run(ctx, open)
	if err != nil && ctx.Err() != nil {
		// Route messages may have been lost with the connection, so they go again with their changes.
		p.routed = min(p.routed, p.stored.Load().Position.Seq)
		return context.Cause(ctx)
	}
	return err
}

func (s *session) run(ctx, open context.Context) (err error) {
	if s.stream, err = openStream(ctx, s.conn, &s.config, s.stored.Store); err != nil {
		return err
	}
	defer s.stream.close()
	if s.encoder, err = newEncoder(s.config.Node, s.config.Store.Log().ID().String(), s.stream.limit); err != nil {
		return err
	}
	if err := s.resume(ctx); err != nil {
		return err
	}
	stopAnswering, err := s.answer(ctx)
	if err != nil {
		return err
	}
	defer stopAnswering()
	s.connected.Store(true)

	wake, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(open, cancel)()
	for {
		closing := open.Err() != nil
		if err := s.publishUpTo(ctx, s.config.Store.Head()); err != nil {
			return err
		}
		s.caughtUp()
		if closing {
			return nil
		}
		if err := s.wait(ctx, wake); err != nil {
			return err
		}
	}
}

// wait returns when there is more to publish, or wake ends. Meanwhile it keeps an eye on the stream.
func (s *session) wait(ctx, wake context.Context) error {
	for wake.Err() == nil {
		if time.Since(s.stream.confirmed) >= checkInterval {
			if err := s.stream.check(ctx); err != nil {
				return err
			}
		}
		changed := s.config.Store.Changed() // taken before the head is read, so that no move is missed
		if s.config.Store.Head().Position.Seq > s.sent.Position.Seq {
			break
		}
		select {
		case <-changed:
		case <-wake.Done():
		case <-time.After(checkInterval - time.Since(s.stream.confirmed)):
		}
	}
	return ctx.Err()
}

// publishUpTo publishes every event up to head, waits until all is stored, and adopts head's tables so
// that they are in memory once.
func (s *session) publishUpTo(ctx context.Context, head snapshots.Image) error {
	tables := newFollower(s.config.Store.Log(), s.sent.Image, head)
	listeners := sync.OnceValue(s.listeners) // whoever subscribes later has come after all these events
	for e, err := range s.events(s.sent.Position.Seq+1, head.Position.Seq) {
		var d *diff
		var heard func(topic string) bool
		if e.Seq > s.routed {
			heard = listeners()
		}
		if err == nil {
			d, err = tables.next(e, heard)
		}
		if ctx.Err() != nil || errors.Is(err, eventlog.ErrClosed) {
			return cmp.Or(ctx.Err(), err)
		}
		if err != nil {
			s.config.Logger.Warn("the feed skips events that it cannot read", "cause", err)
			return s.reset(ctx, head, "the log no longer holds the next changes")
		}

		// In this order a crash repeats route messages rather than loses them.
		if err := s.sendRoutes(e, d, heard); err != nil {
			return fmt.Errorf("send routes: %w", err)
		}
		messages := s.messages(e, &d.Delta)
		var reached *checkpoint // requests are answered from its tables, so they must be the true ones
		if !tables.skipped {
			reached = &checkpoint{Image: tables.exact, last: s.sent.last}
		}
		if err := s.stream.send(ctx, messages, reached); err != nil {
			return err
		}
	}
	s.sent.Image = head
	return s.stream.flush(ctx, s.sent)
}

// events leaves out the quiet events that are not to be published as such.
func (s *session) events(from, to uint64) iter.Seq2[event.Event, error] {
	log := s.config.Store.Log()
	wholeFrom := to + 1 // from here on, quiet events are wanted too
	if s.config.PublishEvents {
		wholeFrom = min(max(from, s.eventsFrom), wholeFrom)
	}
	return func(yield func(event.Event, error) bool) {
		more := true
		if from < wholeFrom {
			log.Changes(from, wholeFrom-1)(func(e event.Event, err error) bool {
				more = yield(e, err)
				return more
			})
		}
		if more && wholeFrom <= to {
			log.Events(wholeFrom, to)(yield)
		}
	}
}

// listeners returns a test of whether a topic's route messages are wanted, or nil if none is.
func (s *session) listeners() func(topic string) bool {
	if s.embedded == nil {
		return func(string) bool { return true } // outside servers do not tell us
	}
	return s.embedded.listeners(s.node)
}

func (s *session) sendRoutes(e event.Event, d *diff, heard func(topic string) bool) error {
	if heard == nil || len(d.topics) == 0 {
		return nil
	}
	w := s.routes(e, d)
	for _, t := range d.topics {
		if !heard(t.name) {
			continue
		}
		// A name that fills a whole message by itself must not stop the feed.
		err := s.conn.Publish(feed.RouteSubject(s.node, t.name), w.message(t))
		if err != nil && !errors.Is(err, nats.ErrMaxPayload) {
			return err
		}
	}
	s.routed = e.Seq
	return nil
}

// messages returns what is to be stored for an event: its change, then the event itself. The change
// becomes the last one sent.
func (s *session) messages(e event.Event, d *feed.Delta) []*nats.Msg {
	var messages []*nats.Msg
	if !isEmpty(d) {
		messages = s.change(e, d, s.sent.last.Header)
		s.sent.last = feed.Position{
			Header: s.header(eventlog.PositionOf(e)),
			Offset: s.stream.last + uint64(len(messages)),
		}
	}
	if s.config.PublishEvents && e.Seq >= s.eventsFrom {
		messages = append(messages, s.event(e)...)
	}
	return messages
}

// reset tells subscribers to fetch again, and goes on from an image.
func (s *session) reset(ctx context.Context, from snapshots.Image, reason string) error {
	s.sent = checkpoint{
		Image: from,
		last:  feed.Position{Header: s.header(from.Position), Offset: s.stream.last + 1},
	}
	if err := s.stream.send(ctx, []*nats.Msg{s.encoder.reset(from.Position, reason)}, new(s.sent)); err != nil {
		return err
	}
	if err := s.stream.flush(ctx, s.sent); err != nil {
		return err
	}
	s.config.Logger.Info("reset the feed", "seq", from.Position.Seq, "cause", reason)
	return nil
}
