package publisher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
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

	sent       point  // as far as messages have gone out
	eventsFrom uint64 // the first event that is published as such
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
		if s.caughtUp(); closing {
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
	for e, err := range s.events(s.sent.Position.Seq+1, head.Position.Seq) {
		if ctx.Err() != nil || errors.Is(err, eventlog.ErrClosed) {
			return cmp.Or(ctx.Err(), err)
		}
		if err != nil {
			s.config.Logger.Warn("the feed skips events that it cannot read", "cause", err)
			return s.reset(ctx, head, "the log no longer holds the next changes")
		}
		after := s.sent.State
		if e.Seq == head.Position.Seq {
			after = head.State
		} else if !e.Quiet() {
			after = projections.Apply(after, e)
		}
		if err := s.publish(ctx, e, after); err != nil {
			return err
		}
	}
	s.sent.Image = head
	return s.stream.flush(ctx, s.sent)
}

// events leaves out the quiet events that are not to be published as such.
func (s *session) events(from, to uint64) iter.Seq2[event.Event, error] {
	log, all := s.config.Store.Log(), to+1
	if s.config.PublishEvents {
		all = min(max(from, s.eventsFrom), all)
	}
	return func(yield func(event.Event, error) bool) {
		more := true
		if from < all {
			log.Changes(from, all-1)(func(e event.Event, err error) bool {
				more = yield(e, err)
				return more
			})
		}
		if more && all <= to {
			log.Events(all, to)(yield)
		}
	}
}

// publish sends an event's route messages, then its change, then the event itself. In that order a
// crash repeats route messages rather than loses them.
func (s *session) publish(ctx context.Context, e event.Event, after *projections.State) error {
	var messages []*nats.Msg
	if !e.Quiet() {
		if d := diffEvent(s.sent.State, after, e); !d.empty() {
			if err := s.sendRoutes(ctx, e, d); err != nil {
				return fmt.Errorf("send routes: %w", err)
			}
			messages = s.change(e, d, s.sent.last.Header)
			s.sent.last = feed.Position{Header: s.header(eventlog.PositionOf(e)), Offset: s.stream.last + uint64(len(messages))}
		}
	}
	if s.config.PublishEvents && e.Seq >= s.eventsFrom {
		messages = append(messages, s.event(e)...)
	}
	s.sent.Image = snapshots.Image{State: after, Position: eventlog.PositionOf(e)}
	return s.stream.send(ctx, messages, s.sent)
}

func (s *session) sendRoutes(ctx context.Context, e event.Event, d *diff) error {
	wanted := func(string) bool { return true }
	if s.embedded != nil {
		wanted = s.embedded.listeners()
	}
	if e.Seq <= s.routed || wanted == nil {
		return nil
	}
	w := s.routes(e, d)
	for _, t := range d.topics {
		subject := feed.RouteSubject(s.node, t.name)
		if !wanted(subject) {
			continue
		}
		// A name that fills a whole message by itself must not stop the feed.
		if err := s.conn.Publish(subject, w.message(t)); err != nil && !errors.Is(err, nats.ErrMaxPayload) {
			return err
		}
	}
	s.routed = e.Seq
	return ctx.Err()
}

// reset tells subscribers to fetch again, and goes on from an image.
func (s *session) reset(ctx context.Context, from snapshots.Image, reason string) error {
	s.sent = point{from, feed.Position{Header: s.header(from.Position), Offset: s.stream.last + 1}}
	if err := s.stream.send(ctx, []*nats.Msg{s.encoder.reset(from.Position, reason)}, s.sent); err != nil {
		return err
	}
	if err := s.stream.flush(ctx, s.sent); err != nil {
		return err
	}
	s.config.Logger.Info("reset the feed", "seq", from.Position.Seq, "cause", reason)
	return nil
}
