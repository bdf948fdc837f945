package clients

import (
	"cmp"
	"slices"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/server/internal/routes"
)

// stampedAhead is how long before a client's last poll a change that it lacks may be stamped: an event has its time
// before it is synced.
const stampedAhead = 5 * time.Second

// staleness says which clients hold a route that has since changed. It loads what it needs when first asked.
type staleness struct {
	*clientCount
	state *projections.State
	found []staleRoute            // of the topic that is being checked
	held  map[string][]staleRoute // by topic: those whose change is still to be found

	// The routes of the topic that was last asked about.
	topic  string
	routes map[routes.Options]lookups.Fingerprint
	body   []byte
}

// staleRoute is one client's old route for one topic.
type staleRoute struct {
	row      *clientRow
	toldSeq  uint64
	lastPoll lookups.Millis
	since    lookups.Millis // as far as it is known
}

func (r staleRoute) report() { r.row.staleSince = min(r.since, cmp.Or(r.row.staleSince, r.since)) }

// check reports whether a client holds a route other than that of the moment. After a topic's last use, call endTopic.
func (s *staleness) check(topic string, use *lookups.Use, row *clientRow) (bool, error) {
	told, ok := use.ToldAt(s.at)
	// In the millisecond of the moment, a client may have been told of a later event.
	if !ok || !use.HeldAt(s.at) || !s.isLive && told.Seq > s.moment.Seq {
		return false, nil
	}
	current, err := s.route(topic, use.Client.Options)
	if err != nil || told.Route == current {
		return false, err
	}

	lastPoll := told.At
	if use.Last <= s.at {
		lastPoll = use.Last
	}
	s.found = append(s.found, staleRoute{row: row, toldSeq: told.Seq, lastPoll: lastPoll, since: lastPoll})
	return true, nil
}

// endTopic keeps the routes that check has found, for findTimes.
func (s *staleness) endTopic(topic string) {
	if len(s.found) > 0 {
		s.held[topic] = slices.Clone(s.found)
	}
	s.found = s.found[:0]
}

func (s *staleness) route(topic string, options routes.Options) (_ lookups.Fingerprint, err error) {
	if s.state == nil && s.isLive {
		s.state = s.record.tables()
	} else if s.state == nil {
		s.state, err = s.StateAt(s.moment.Seq)
		if err != nil {
			return 0, err
		}
	}
	if s.routes == nil || topic != s.topic {
		s.topic = topic
		s.routes = map[routes.Options]lookups.Fingerprint{}
	}
	route, known := s.routes[options]
	if !known {
		s.body, _ = routes.Append(s.body[:0], s.state, topic, options)
		route = lookups.FingerprintOf(s.body)
		s.routes[options] = route
	}
	return route, nil
}

// findTimes tells each row since when it is stale. For one route that is the first change after the last poll, or else
// the last change before it. The replay ends as soon as every route has its time.
func (s *staleness) findTimes() error {
	if len(s.held) == 0 {
		return nil
	}
	before, err := s.beforeChanges()
	if err != nil {
		return err
	}

	var state *projections.State
	for e, err := range s.Paced(s.Log.Changes(before+1, s.moment.Seq)) {
		if err == nil && state == nil {
			state, err = s.StateAt(e.Seq - 1)
		}
		if err != nil {
			return err
		}
		next := projections.Apply(state, e)
		_, topics := projections.Affected(state, next, e)
		for _, topic := range topics {
			s.noteChange(topic, e.Seq, lookups.MillisOf(e.Time))
		}
		if len(s.held) == 0 {
			break
		}
		state = next
	}

	for _, held := range s.held {
		for _, route := range held {
			route.report()
		}
	}
	return nil
}

// beforeChanges returns an event that comes before every change that made a held route stale.
func (s *staleness) beforeChanges() (uint64, error) {
	firstPoll, firstSeq := s.at, s.moment.Seq
	for _, held := range s.held {
		for _, route := range held {
			firstPoll = min(firstPoll, route.lastPoll)
			firstSeq = min(firstSeq, route.toldSeq)
		}
	}
	from := query.LaterOf(firstPoll.Time().Add(-stampedAhead), s.moment.AsOf.Add(-lookups.Lapse))
	before, err := s.SeqAtOrFirst(from)
	return max(before, firstSeq), err
}

func (s *staleness) noteChange(topic string, seq uint64, at lookups.Millis) {
	held, ok := s.held[topic]
	if !ok {
		return
	}
	open := held[:0]
	for _, route := range held {
		if seq > route.toldSeq {
			route.since = at
		}
		if route.since > route.lastPoll {
			route.report()
		} else {
			open = append(open, route)
		}
	}
	s.held[topic] = open
	if len(open) == 0 {
		delete(s.held, topic)
	}
}
