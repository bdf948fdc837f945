package publisher

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/routelog/routelog/server/feed"
)

// How much may be on its way unacknowledged.
const (
	windowBytes    = 2 << 20
	windowMessages = 1024
)

// stream appends to our JetStream stream. Each message names the sequence number that it must follow,
// so once one fails all later ones do, and nothing is stored twice or out of order.
type stream struct {
	jetstream.Stream
	js    jetstream.JetStream
	limit int // the largest message that it takes

	last      uint64    // the sequence number of the last message sent
	confirmed time.Time // when the stream last proved to end where we think
	proven    bool      // a message of ours has been stored since it was opened

	pending      []pending
	pendingBytes int
	stored       func(*checkpoint)
}

type pending struct {
	ack     jetstream.PubAckFuture
	reached *checkpoint // where the feed stands once this is stored; nil within an event, or if not known
}

// openStream creates the stream, or brings its subjects, size and replicas up to date. It leaves
// whatever else an operator has set.
func openStream(ctx context.Context, nc *nats.Conn, c *Config, stored func(*checkpoint)) (*stream, error) {
	js, err := jetstream.New(nc,
		jetstream.WithPublishAsyncTimeout(requestTimeout),
		jetstream.WithPublishAsyncMaxPending(2*windowMessages),
	)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	want := jetstream.StreamConfig{
		Name:        feed.Stream(c.Node),
		Description: "Route changes of one routelog node: a copy of its log",
		Subjects:    []string{feed.ChangeSubject(c.Node, ">"), feed.EventSubject(c.Node, ">")},
		MaxBytes:    c.StreamSize,
		Replicas:    c.Replicas,
		DenyDelete:  true,
		DenyPurge:   true,
	}
	if c.URL == "" {
		want.MaxConsumers = maxConsumers
	}
	s, err := js.Stream(ctx, want.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		s, err = js.CreateStream(ctx, want)
	} else if err == nil {
		have := s.CachedInfo().Config
		if have.MaxBytes != want.MaxBytes || have.Replicas != want.Replicas ||
			!slices.Equal(have.Subjects, want.Subjects) {
			have.MaxBytes = want.MaxBytes
			have.Replicas = want.Replicas
			have.Subjects = want.Subjects
			s, err = js.UpdateStream(ctx, have)
		}
	}
	if errors.Is(err, nats.ErrNoResponders) {
		err = jetstream.ErrJetStreamNotEnabled
	}
	if err != nil {
		return nil, fmt.Errorf("open stream %s: %w", want.Name, withDenial(nc, err))
	}
	info := s.CachedInfo()
	limit := int(nc.MaxPayload())
	if info.Config.MaxMsgSize > 0 {
		limit = min(limit, int(info.Config.MaxMsgSize))
	}
	return &stream{
		Stream:    s,
		js:        js,
		limit:     limit,
		last:      info.State.LastSeq,
		confirmed: time.Now(),
		stored:    stored,
	}, nil
}

// withDenial names the true cause of a timeout: NATS does not reply to a request that it forbids.
func withDenial(nc *nats.Conn, err error) error {
	timeout := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, jetstream.ErrAsyncPublishTimeout)
	if denial := nc.LastError(); timeout && errors.Is(denial, nats.ErrPermissionViolation) {
		return denial
	}
	return err
}

func (s *stream) close() { s.js.CleanupPublisher() }

// send publishes messages that together lead to a checkpoint, if that is not nil. It waits only when the window is
// full.
func (s *stream) send(ctx context.Context, messages []*nats.Msg, to *checkpoint) error {
	for i, m := range messages {
		ack, err := s.js.PublishMsgAsync(m, jetstream.WithExpectLastSequence(s.last), jetstream.WithRetryAttempts(0))
		if err != nil {
			return fmt.Errorf("store a message: %w", err)
		}
		p := pending{ack: ack}
		if i == len(messages)-1 {
			p.reached = to
		}
		s.last++
		s.pending = append(s.pending, p)
		s.pendingBytes += len(m.Data)
		// The first message goes alone: a late one from an earlier session could take its place, and
		// let the second in.
		for len(s.pending) > 0 && (!s.proven || len(s.pending) >= windowMessages || s.pendingBytes >= windowBytes) {
			if err := s.awaitOldest(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// flush waits for all that was sent, which leads to a checkpoint.
func (s *stream) flush(ctx context.Context, to checkpoint) error {
	for len(s.pending) > 0 {
		if err := s.awaitOldest(ctx); err != nil {
			return err
		}
	}
	s.stored(&to)
	return nil
}

func (s *stream) awaitOldest(ctx context.Context) error {
	p := s.pending[0]
	select {
	case <-p.ack.Ok():
	case err := <-p.ack.Err():
		return fmt.Errorf("store a message: %w", withDenial(s.js.Conn(), err))
	case <-ctx.Done():
		return ctx.Err()
	}
	s.pending[0] = pending{}
	s.pending = s.pending[1:]
	s.pendingBytes -= len(p.ack.Msg().Data)
	s.confirmed = time.Now()
	s.proven = true
	if p.reached != nil {
		s.stored(p.reached)
	}
	return nil
}

// check fails if the stream has gone, or no longer ends with our last message.
func (s *stream) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	info, err := s.Info(ctx)
	if err != nil {
		return fmt.Errorf("check the stream: %w", err)
	}
	if info.State.LastSeq != s.last {
		return fmt.Errorf("the stream ends at message %d, and our last was %d", info.State.LastSeq, s.last)
	}
	s.confirmed = time.Now()
	return nil
}
