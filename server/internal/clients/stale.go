package clients

import (
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/routes"
)

// staleness says which clients hold a route that has since changed. It loads what it needs when first asked.
type staleness struct {
	*clientCount
	state   *projections.State
	changes map[string][]routeChange // by topic: those in the window before the moment
	window  time.Duration

	// The routes of the topic that was last asked about.
	topic  string
	routes map[routes.Options]lookups.Fingerprint
	body   []byte
}

type routeChange struct {
	seq uint64
	at  lookups.Millis
}

// since returns when the route that a client holds changed, or 0 if it holds the route of the moment, or none.
func (s *staleness) since(topic string, use *lookups.Use) (lookups.Millis, error) {
	told, ok := use.ToldAt(s.at)
	// In the millisecond of the moment, a client may have been told of a later event.
	if !ok || !use.HeldAt(s.at) || !s.isLive && told.Seq > s.moment.Seq {
		return 0, nil
	}
	current, err := s.route(topic, use.Client.Options)
	if err != nil || told.Route == current {
		return 0, err
	}

	lastPoll := told.At
	if use.Last <= s.at {
		lastPoll = use.Last
	}
	// Nearly every client has polled within the shorter window, which saves replaying the rest.
	window := lookups.PollInterval + 5*time.Second
	if lastPoll.Add(window) < s.at {
		window = lookups.Lapse
	}
	if s.window < window {
		if err := s.readChanges(window); err != nil {
			return 0, err
		}
	}

	// An event is stamped before it is synced, so the change may seem to come just before the last poll.
	since := lastPoll
	for _, change := range s.changes[topic] {
		if change.seq > told.Seq {
			since = change.at
		}
		if since > lastPoll {
			break
		}
	}
	return since, nil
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

func (s *staleness) readChanges(window time.Duration) error {
	before, err := s.SeqAtOrFirst(s.moment.AsOf.Add(-window))
	if err != nil {
		return err
	}
	s.window = window
	s.changes = map[string][]routeChange{}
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
			s.changes[topic] = append(s.changes[topic], routeChange{seq: e.Seq, at: lookups.MillisOf(e.Time)})
		}
		state = next
	}
	return nil
}
