package publisher

import (
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/internal/routes"
	"github.com/routelog/routelog/server/remoting"
)

const (
	maxPart = 256 << 10 // more would only cost memory on both sides

	// envelope is room for NATS headers and for all of a message but its node's name and its contents.
	envelope = 512
	minRoom  = 256
)

// encoder builds one node's messages.
type encoder struct {
	node, log string
	limit     int // the most that a message may take
	room      int // what is left of that for the contents of a part
}

func newEncoder(node, log string, limit int) (encoder, error) {
	around := envelope + quotedSize(node)
	if limit < around+minRoom {
		return encoder{}, fmt.Errorf("NATS takes messages of at most %d bytes; raise max_payload to %d or more",
			limit, around+minRoom)
	}
	return encoder{node: node, log: log, limit: limit, room: min(limit, maxPart) - around}, nil
}

func (c encoder) header(at eventlog.Position) feed.Header {
	return feed.Header{Node: c.node, Log: c.log, Seq: at.Seq, ID: at.ID, Time: at.Time.UTC()}
}

func (c encoder) change(e event.Event, d *feed.Delta, prev feed.Header) (list []*nats.Msg) {
	parts := split(d, c.room)
	change := feed.Change{
		Header: c.header(eventlog.PositionOf(e)),
		Kind:   e.Kind(),
		Hash:   e.Hash,
		Prev:   prev.Seq,
		PrevID: prev.ID,
		Parts:  len(parts),
	}
	for i, part := range parts {
		change.Part = i + 1
		change.Delta = part
		list = append(list, &nats.Msg{Subject: feed.ChangeSubject(c.node, e.Kind()), Data: encodeChange(change)})
	}
	return list
}

func (c encoder) reset(at eventlog.Position, reason string) *nats.Msg {
	change := feed.Change{Header: c.header(at), Kind: feed.Reset, Hash: at.Hash, Reason: reason, Part: 1, Parts: 1}
	return &nats.Msg{Subject: feed.ChangeSubject(c.node, feed.Reset), Data: encode(change)}
}

func (c encoder) event(e event.Event) (list []*nats.Msg) {
	subject := feed.EventSubject(c.node, e.Kind())
	whole := encode(e)
	m := feed.Event{Header: c.header(eventlog.PositionOf(e)), Kind: e.Kind(), Part: 1, Parts: 1}
	if len(whole) <= c.room {
		m.Event = whole
		return []*nats.Msg{{Subject: subject, Data: encode(m)}}
	}
	pieces := chunks(whole, c.room)
	for i, piece := range pieces {
		m.Part = i + 1
		m.Parts = len(pieces)
		m.Chunk = piece
		list = append(list, &nats.Msg{Subject: subject, Data: encode(m)})
	}
	return list
}

// routeWriter builds the feed.Updates of one event. There may be tens of thousands, so it joins
// prepared pieces in one buffer.
type routeWriter struct {
	*diff
	change feed.Change
	limit  int
	buf    []byte
	common int // how much of buf every message starts with
}

func (c encoder) routes(e event.Event, d *diff) *routeWriter {
	start := encode(c.header(eventlog.PositionOf(e)))
	start = append(start[:len(start)-1], `,"topic":`...)
	return &routeWriter{
		diff:   d,
		change: feed.Change{Kind: e.Kind(), Delta: d.Delta},
		limit:  c.limit,
		buf:    start,
		common: len(start),
	}
}

// message is valid until the next call. What does not fit is left out: the route, and then the groups and the caller.
func (w *routeWriter) message(t topicDiff) []byte {
	r := t.outcome
	if r.fields == nil {
		slices.Sort(r.groups)
		cause := w.change.CauseOf(r.groups)
		r.fields = fmt.Appendf(nil, `,"change":%q,"cause":%s,"groups":%s`, r.verb, encode(cause), encode(r.groups))
		if w.change.Caller != (event.Caller{}) {
			r.fields = fmt.Appendf(r.fields, `,"caller":%s`, encode(w.change.Caller))
		}
	}
	w.buf = remoting.AppendString(w.buf[:w.common], t.name)
	if len(w.buf)+len(r.fields) >= w.limit {
		return fmt.Appendf(w.buf, `,"change":%q,"cause":{"kind":%q}}`, r.verb, w.change.Kind)
	}
	w.buf = append(w.buf, r.fields...)
	if r.withRoute {
		bare := len(w.buf)
		w.buf, _ = routes.Append(append(w.buf, `,"route":`...), w.after, t.name, routes.Options{})
		if len(w.buf) >= w.limit {
			w.buf = w.buf[:bare]
		}
	}
	w.buf = append(w.buf, '}')
	return w.buf
}
