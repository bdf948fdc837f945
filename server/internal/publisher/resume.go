package publisher

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/snapshots"
)

const rivalTimeout = 500 * time.Millisecond

// lostPlace says why publishing cannot go on from the stream's last message.
type lostPlace string

func (l lostPlace) Error() string { return string(l) }

const (
	lostFromStream lostPlace = "the stream does not hold the last change"
	lostFromLog    lostPlace = "the log no longer holds the last change"
	fromAnotherLog lostPlace = "the stream's last message is not from this log"
	cannotFinish   lostPlace = "the last change was cut short and cannot be finished"
	noRoom         lostPlace = "the node has too little memory to build the tables of the last change again"
)

// readBack is a stored Change or Event. Both start alike.
type readBack struct {
	feed.Change
	raw *nats.RawStreamMsg
}

// resume leaves s.sent where the stream ends, after a reset if need be.
func (s *session) resume(ctx context.Context) error {
	here := *s.stored.Load()
	if s.embedded == nil {
		if err := s.checkForRival(ctx); err != nil {
			return err
		}
	}
	if s.stream.last == 0 && here.last.Seq == 0 && (here.Position.Seq <= 1 || here.last.Node != "") {
		// Nothing was ever stored, and nothing can have been: the first change will follow none.
		s.sent = here
		if here.last.Node == "" {
			s.sent = checkpoint{Image: snapshots.Image{State: projections.Empty()}}
			s.sent.last.Header = s.header(s.sent.Position)
		}
		return s.stream.flush(ctx, s.sent)
	}
	err := s.resumeFromStream(ctx, here)
	reason, lost := errors.AsType[lostPlace](err)
	if !lost {
		return err
	}
	if first := s.config.Store.Log().First().Seq; here.Position.Seq+1 < first {
		here.Image = s.config.Store.Head()
	}
	return s.reset(ctx, here.Image, string(reason))
}

func (s *session) resumeFromStream(ctx context.Context, here checkpoint) error {
	change, err := s.lastOn(ctx, feed.ChangeSubject(s.node, ">"))
	if err != nil {
		return err
	}
	record, err := s.lastOn(ctx, feed.EventSubject(s.node, ">"))
	if err != nil {
		return err
	}
	last := change
	if record != nil && record.raw.Sequence == s.stream.last {
		last = record
	}
	if last == nil || last.raw.Sequence != s.stream.last {
		return lostFromStream
	}
	if err := s.checkOurs(last); err != nil {
		return err
	}
	// Events go on from the last one, unless they were not being published then.
	if last == change && (record == nil || record.Seq+1 < change.Seq) {
		s.eventsFrom = here.Position.Seq + 1
	}

	s.sent.last.Header = s.header(snapshots.Image{}.Position)
	if change != nil {
		s.sent.last = feed.Position{Header: change.Header, Offset: change.raw.Sequence}
	}
	rest, err := s.unfinished(ctx, last, last == change)
	if err != nil {
		return err
	}
	sameChange := here.last.Node != "" && here.last.ID == s.sent.last.ID
	if sameChange && last.Seq <= here.Position.Seq && last == change && len(rest) == 0 {
		s.sent.Image = here.Image // nothing was lost, so there is nothing to replay
	} else {
		s.sent.Image, err = s.imageAt(ctx, last.Seq, here.Image)
		if err != nil {
			return err
		}
	}
	if err := s.stream.send(ctx, rest, new(s.sent)); err != nil {
		return err
	}
	if change == nil && s.stream.CachedInfo().State.FirstSeq > 1 { // events have pushed every change out
		return s.reset(ctx, s.sent.Image, string(lostFromStream))
	}
	return s.stream.flush(ctx, s.sent)
}

// lastOn returns the newest message on some subjects, or nil if there is none.
func (s *session) lastOn(ctx context.Context, subject string) (*readBack, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// This API always asks the stream's leader. On a stream with allow_direct, package jetstream would make a
	// direct get, which needs another permission, and which a replica that lags may answer.
	leader, err := s.conn.JetStream()
	if err != nil {
		return nil, err
	}
	raw, err := leader.GetLastMsg(feed.Stream(s.node), subject, nats.Context(ctx))
	if errors.Is(err, nats.ErrMsgNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the stream back: %w", withDenial(s.conn, err))
	}
	if raw.Sequence > s.stream.last {
		return nil, errors.New("the stream grew while it was read back")
	}
	m := &readBack{raw: raw}
	if json.Unmarshal(raw.Data, &m.Change) != nil {
		m.Change = feed.Change{} // which no log owns
	}
	return m, nil
}

func (s *session) checkOurs(m *readBack) error {
	log := s.config.Store.Log()
	if m.Log != s.log || m.Node != s.node || m.Seq > log.Last().Seq {
		return fromAnotherLog
	}
	if m.Seq == 0 {
		return nil
	}
	at, err := log.Position(m.Seq)
	if err != nil {
		return lostFromLog
	}
	if at.ID != m.ID {
		return fromAnotherLog
	}
	return nil
}

// unfinished returns those of an event's messages that follow the last one stored.
func (s *session) unfinished(ctx context.Context, last *readBack, isChange bool) (rest []*nats.Msg, err error) {
	withEvent := s.config.PublishEvents && isChange && last.Kind != feed.Reset && last.Seq >= s.eventsFrom
	if last.Part >= last.Parts && !withEvent {
		return nil, nil
	}
	e, err := s.config.Store.Log().Event(last.Seq)
	if err != nil {
		return nil, lostFromLog
	}
	if last.Part < last.Parts {
		if isChange {
			before, err := s.imageAt(ctx, e.Seq-1, s.stored.Load().Image)
			if err != nil {
				return nil, err
			}
			d := diffEvent(before.State, projections.Apply(before.State, e), e)
			rest = s.change(e, &d.Delta, feed.Header{Seq: last.Prev, ID: last.PrevID})
			s.sent.last.Offset += uint64(last.Parts - last.Part)
		} else {
			rest = s.event(e)
		}
		i := slices.IndexFunc(rest, func(m *nats.Msg) bool { return bytes.Equal(m.Data, last.raw.Data) })
		if i < 0 { // max_payload has changed
			return nil, cannotFinish
		}
		rest = rest[i+1:]
	}
	if withEvent {
		rest = append(rest, s.event(e)...)
	}
	return rest, nil
}

func (s *session) imageAt(ctx context.Context, seq uint64, known snapshots.Image) (snapshots.Image, error) {
	if seq == known.Position.Seq {
		return known, nil
	}
	if seq == 0 {
		return snapshots.Image{State: projections.Empty()}, nil
	}
	if !snapshots.FitsPastTables() {
		return snapshots.Image{}, noRoom
	}
	image, err := s.config.Store.At(ctx, seq)
	if err != nil && ctx.Err() == nil {
		err = lostFromLog
	}
	return image, err
}

// checkForRival keeps two nodes of one name from resetting each other's stream for ever.
func (s *session) checkForRival(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, rivalTimeout)
	defer cancel()
	if _, err := s.conn.RequestWithContext(ctx, feed.GetSubject(s.node, feed.GetStatus), nil); err == nil {
		return fmt.Errorf("another routelog is publishing as node %q; give each its own name with --node", s.node)
	}
	return nil
}
