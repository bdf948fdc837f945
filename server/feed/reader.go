package feed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	idleCheck      = time.Second // after this much silence the node is asked where it stands
	readAhead      = 4 << 20     // bytes
	consumerLinger = 30 * time.Second
)

// reader is a consumer of the changes after the watcher's position. It is thrown away at any doubt.
type reader struct {
	messages   jetstream.MessagesContext
	discard    func()
	reconnects uint64 // the connection's count when the consumer was made
	delivered  uint64
	change     Change // the parts so far
}

func (w *watcher) startReading(ctx context.Context, s *Status) error {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	reconnects := w.nc.Stats().Reconnects
	stream, err := w.js.Stream(ctx, s.Stream)
	if err != nil {
		return fmt.Errorf("read stream %s: %w", s.Stream, err)
	}
	if s.Offset > w.at.Offset {
		w.stalls++
		// With no message left to show the gap, a consumer would wait in silence.
		if w.dropped(ctx, s) {
			w.broken = "the stream has dropped changes that were not read"
			return nil
		}
	}
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		FilterSubject:     ChangeSubject(s.Node, ">"),
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       w.at.Offset + 1,
		AckPolicy:         jetstream.AckNonePolicy,
		InactiveThreshold: consumerLinger,
		MemoryStorage:     true,
		Replicas:          1,
	})
	if err != nil {
		return fmt.Errorf("read stream %s: %w", s.Stream, err)
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(readAhead))
	if err != nil {
		return err
	}
	// Without waiting for the reply: a consumer that is not deleted expires.
	subject := fmt.Sprintf("%sCONSUMER.DELETE.%s.%s", jetstream.DefaultAPIPrefix, s.Stream, consumer.CachedInfo().Name)
	discard := func() { _ = w.nc.PublishRequest(subject, w.nc.NewInbox(), nil) }
	w.reader = &reader{messages: messages, discard: discard, reconnects: reconnects}
	return nil
}

// dropped reports whether the stream is known to have lost the node's newest change. It asks the stream's leader:
// on a stream with allow_direct, package jetstream would make a direct get, which needs another permission.
func (w *watcher) dropped(ctx context.Context, s *Status) bool {
	leader, err := w.nc.JetStream()
	if err == nil {
		_, err = leader.GetMsg(s.Stream, s.Offset, nats.Context(ctx))
	}
	return errors.Is(err, nats.ErrMsgNotFound)
}

func (w *watcher) stopReading() {
	if w.reader != nil {
		w.reader.messages.Stop()
		w.reader.discard()
		w.reader = nil
	}
}

// follow applies stored changes until the stream falls silent or breaks.
func (w *watcher) follow(ctx context.Context, s *Status) error {
	// After silence, a change that we have not read means that the consumer is lost.
	if w.reader != nil && (s.Offset > w.at.Offset || w.reader.reconnects != w.nc.Stats().Reconnects) {
		w.stopReading()
	}
	if w.reader == nil {
		if err := w.startReading(ctx, s); err != nil {
			return err
		}
		if w.broken != "" {
			return nil
		}
	}
	if s.Paused {
		w.report("node " + s.Node + " has paused its feed")
	} else {
		w.report("")
	}
	for w.reader != nil && w.broken == "" {
		// On a slow link a large message looks like silence, so each new try waits longer.
		idle, cancel := context.WithTimeout(ctx, idleCheck<<min(w.stalls, 4))
		m, err := w.reader.messages.Next(jetstream.NextContext(idle))
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			return nil
		}
		if err == nil {
			err = w.receive(m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *watcher) receive(m jetstream.Msg) error {
	r := w.reader
	meta, err := m.Metadata()
	if err != nil {
		return err
	}
	r.delivered++
	if meta.Sequence.Consumer != r.delivered {
		w.stopReading() // lost on the way, not in the stream
		return nil
	}
	w.broken = r.add(m.Data(), w.at)
	if w.broken != "" || r.change.Part < r.change.Parts {
		return nil
	}
	c := r.change
	r.change = Change{}
	before := w.table.apply(&c.Delta)
	return w.deliver(Batch{
		Updates:  updates(before, w.table, &c),
		Marks:    c.Marks,
		Caller:   c.Caller,
		Position: Position{Header: c.Header, Offset: meta.Sequence.Stream},
	})
}

// add takes the next part, or says why it does not follow on from the position.
func (r *reader) add(data []byte, at Position) (broken string) {
	var part Change
	if err := json.Unmarshal(data, &part); err != nil {
		return "the stream holds a message that is no change"
	}
	followsPosition := part.Log == at.Log && part.Prev == at.Seq && part.PrevID == at.ID
	followsPart := part.Part == r.change.Part+1 && (part.Part == 1 || part.ID == r.change.ID)
	switch {
	case part.Kind == Reset:
		return "the node reset its feed: " + part.Reason
	case !followsPosition || !followsPart:
		return fmt.Sprintf("changes between %d and %d are not in the stream", at.Seq, part.Seq)
	}
	r.change.add(&part.Delta)
	part.Delta = r.change.Delta
	r.change = part
	if part.Part >= part.Parts {
		if err := r.change.finish(); err != nil {
			return err.Error()
		}
	}
	return ""
}
