package publisher

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/internal/routes"
)

const (
	maxQueuedRequests     = 4096
	maxQueuedRequestBytes = 4 << 20

	maxPagedReplies = 4                // replies whose later pages are kept ready
	pagedReplyLife  = 10 * time.Second // after the last page that was asked for
)

// answerer serves the get subjects. Each has its own goroutine, so a replay delays no other kind.
type answerer struct {
	*Publisher
	encoder

	mu    sync.Mutex // guards paged
	paged []*pagedReply
}

// pagedReply is a reply of several pages. Any can be built again, so a subscriber is never told to start over.
type pagedReply struct {
	query  feed.Query
	header feed.Header
	pages  []feed.Delta
	expiry *time.Timer
}

// answer subscribes to the get subjects. They are served only while the stream is, so that to a
// subscriber a node that answers is one that can be followed.
func (s *session) answer(ctx context.Context) (stop func(), err error) {
	a := &answerer{Publisher: s.Publisher, encoder: s.encoder}
	var subs []*nats.Subscription
	stop = func() {
		for _, sub := range subs {
			_ = sub.Unsubscribe() // fails only once the connection has closed
		}
	}
	pages := func(body []byte) []byte { return encode(a.page(ctx, body)) }
	for subject, reply := range map[string]func([]byte) []byte{
		feed.GetSubject(s.node, feed.GetRoutes):       pages,
		feed.GetSubject(s.node, feed.GetRoute):        a.route,
		feed.GetSubject(s.node, feed.GetStatus):       a.status,
		feed.GetSubject(feed.AnyNode, feed.GetRoute):  a.route,
		feed.GetSubject(feed.AnyNode, feed.GetStatus): a.status,
	} {
		sub, err := s.conn.Subscribe(subject, func(m *nats.Msg) {
			// We may publish where the caller may not, so it does not get to choose just any subject.
			if m.Reply != "" && !strings.HasPrefix(m.Reply, "routelog.") && !strings.HasPrefix(m.Reply, "$") {
				_ = m.Respond(reply(m.Data)) // the caller times out and asks again
			}
		})
		if err == nil {
			subs = append(subs, sub)
			err = sub.SetPendingLimits(maxQueuedRequests, maxQueuedRequestBytes)
		}
		if err != nil {
			stop()
			return nil, fmt.Errorf("subscribe to %s: %w", subject, err)
		}
	}
	flushing, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := s.conn.FlushWithContext(flushing); err != nil {
		stop()
		return nil, fmt.Errorf("subscribe: %w", err)
	}
	return stop, nil
}

func (a *answerer) route(body []byte) []byte {
	head := a.config.Store.Head()
	topic := strings.TrimSuffix(string(body), "\n")
	reply := feed.RouteReply{Header: a.header(head.Position)}
	if topic == "" || quotedSize(topic) > a.room {
		reply.Error = "send the name of a topic as the request's body"
		return encode(reply)
	}
	reply.Topic = topic
	bare := encode(reply)
	opening := slices.Concat(bare[:len(bare)-1], []byte(`,"route":`))
	full, found := routes.Append(opening, head.State, topic, routes.Options{})
	switch {
	case !found:
		return bare
	case len(full) >= a.limit:
		reply.Error = "the route is too large for one message; ask get.routes for it"
		return encode(reply)
	}
	return append(full, '}')
}

func (a *answerer) status(body []byte) []byte {
	own := a.Status()
	reply := feed.Status{
		Position: a.stored.Load().last,
		Stream:   feed.Stream(a.node),
		Lag:      own.Lag,
		Paused:   own.State == Paused || own.State == Failing,
	}
	if q, err := parseQuery(body); err != nil {
		reply.Error = err.Error()
	} else {
		reply.Known = a.holds(q)
	}
	return encode(reply)
}

// holds reports whether the event that a query names is one of this log's.
func (a *answerer) holds(q feed.Query) bool {
	if last := a.stored.Load().last; q.Seq == 0 || q.Seq == last.Seq && q.ID == last.ID {
		return true
	}
	at, err := a.config.Store.Log().Position(q.Seq)
	return err == nil && at.ID == q.ID
}

func (a *answerer) page(ctx context.Context, body []byte) feed.Page {
	now := a.stored.Load()
	q, err := parseQuery(body)
	var r *pagedReply
	if err == nil {
		r, err = a.pages(ctx, q, now)
	}
	part := max(q.Part, 1)
	if err == nil && part > len(r.pages) {
		err = fmt.Errorf("there is no part %d of %d", part, len(r.pages))
	}
	if err != nil {
		return feed.Page{Position: now.last, Error: err.Error()}
	}
	page := feed.Page{
		Position: feed.Position{Header: r.header},
		Part:     part,
		Parts:    len(r.pages),
		Delta:    r.pages[part-1],
	}
	if r.header.ID == now.last.ID {
		page.Offset = now.last.Offset
	}
	return page
}

func (a *answerer) pages(ctx context.Context, q feed.Query, now *checkpoint) (*pagedReply, error) {
	if q.Seq == 0 {
		q.Seq = now.last.Seq
		q.ID = now.last.ID
	}
	if r := a.kept(q); r != nil {
		return r, nil
	}
	var state *projections.State
	r := &pagedReply{query: q}
	if q.Seq == now.last.Seq && q.ID == now.last.ID {
		state = now.State // no route has changed since
		r.header = now.last.Header
	} else {
		image, err := a.config.Store.At(ctx, q.Seq)
		if err != nil || image.Position.ID != q.ID {
			return nil, fmt.Errorf("the log does not hold event %d with id %s", q.Seq, q.ID)
		}
		state = image.State
		r.header = a.header(image.Position)
	}
	r.pages = split(allRoutes(state, q.Topics), a.room)
	if len(r.pages) > 1 {
		a.keep(r)
	}
	return r, nil
}

func (a *answerer) kept(q feed.Query) *pagedReply {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range a.paged {
		if r.query.Seq == q.Seq && r.query.ID == q.ID && slices.Equal(r.query.Topics, q.Topics) {
			r.expiry.Reset(pagedReplyLife)
			return r
		}
	}
	return nil
}

func (a *answerer) keep(r *pagedReply) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.paged) == maxPagedReplies {
		a.paged[0].expiry.Stop()
		a.paged = slices.Delete(a.paged, 0, 1)
	}
	a.paged = append(a.paged, r)
	r.expiry = time.AfterFunc(pagedReplyLife, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.paged = slices.DeleteFunc(a.paged, func(other *pagedReply) bool { return other == r })
	})
}

func parseQuery(body []byte) (q feed.Query, err error) {
	if len(strings.TrimSpace(string(body))) == 0 {
		return q, nil
	}
	if json.Unmarshal(body, &q) != nil || q.Part < 0 {
		const example = `{"seq":7,"id":"ULID","topics":["orders"],"part":2}`
		return feed.Query{}, errors.New("the request must be empty, or JSON like " + example)
	}
	slices.Sort(q.Topics)
	q.Topics = slices.Compact(q.Topics)
	return q, nil
}
