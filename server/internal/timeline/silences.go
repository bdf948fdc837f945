package timeline

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/server/internal/words"
)

// A silence shows only as a lack of heartbeats, so every event must be read to find it.
const (
	maxSilenceEvents    = 200_000 // that one timeline reads, back from its end
	maxSilenceHindsight = 50_000  // that it reads past its end, where a silence may only just have begun
	maxSilences         = 10_000  // with more than this, the scan begins anew
)

// silence is a time in which the node listened, and did not hear a broker for longer than a healthy one is quiet.
type silence struct {
	broker   event.Broker
	from, to time.Time
}

// lastHeard is what a silenceScan knows of a routed broker.
type lastHeard struct {
	lease event.Lease
	last  time.Time // its last sign of life, or else when the node began to listen; zero while the node does not
}

// silenceScan is the silences among a run of events. Once it is cached, it is never changed.
type silenceScan struct {
	start   query.Moment // the run begins after this
	last    uint64
	lastAt  time.Time     // when the node is last known to have been listening
	timeout time.Duration // of brokers that ask for none

	brokers map[event.Broker]lastHeard
	ended   []silence // by their ends
}

// drawSilences adds the silences to a timeline's lanes. The events are those that the lanes were drawn from.
func (c *reader) drawSilences(t *Timeline, events []query.Event) error {
	scan, err := c.scanSilences(t.From.Seq, t.To)
	if c.Ctx.Err() != nil {
		return c.Ctx.Err()
	}
	if err != nil { // a heartbeat that cannot be read must not hide the lanes
		scan = &silenceScan{start: t.To}
	}
	if scan.start.Seq > t.From.Seq {
		t.SilencesFrom = scan.start.AsOf
	}

	until := scan.lastAt
	if scan.last == c.Head.Position.Seq && c.Live != nil && c.Live().Recording {
		until = query.LaterOf(until, t.To.AsOf)
	}
	silences := slices.Concat(silencesOfHung(events, scan.start.Seq), scan.ended, scan.open(until))

	byBroker := map[event.Broker][]Silence{}
	for _, s := range silences {
		if s.to.After(t.From.AsOf) && s.from.Before(t.To.AsOf) {
			s.broker.ID = 0 // a lane is of every id
			byBroker[s.broker] = append(byBroker[s.broker], Silence{
				From:  query.LaterOf(s.from.UTC(), t.From.AsOf),
				To:    query.EarlierOf(s.to.UTC(), t.To.AsOf),
				Began: s.from.UTC(),
			})
		}
	}
	for i, lane := range t.Lanes {
		t.Lanes[i].Silences = byBroker[event.Broker{Cluster: lane.Cluster, Name: lane.Name, Addr: lane.Addr}]
	}
	return nil
}

// silencesOfHung returns the silences that ended in a removal, up to event last. They need no heartbeats.
func silencesOfHung(events []query.Event, last uint64) []silence {
	var silences []silence
	for _, e := range events {
		for _, gone := range lifecycle.Departures(e.Event) {
			if e.Seq <= last && gone.Cause == lifecycle.Hung {
				silences = append(silences, silence{broker: gone.Broker, from: gone.LastHeard, to: gone.At})
			}
		}
	}
	return silences
}

// scanSilences reads the events after from, or the latest of them. A console asks for its timeline again after
// every change, so the scan goes on from the last scan where it can.
func (c *reader) scanSilences(from uint64, to query.Moment) (*silenceScan, error) {
	from = max(from, to.Seq-min(to.Seq, maxSilenceEvents))
	scan := c.lanes.silences.Load()
	if scan != nil && scan.start.Seq <= from && from <= scan.last && scan.last <= c.Head.Position.Seq {
		scan = scan.clone()
	} else {
		var err error
		scan, err = c.newSilenceScan(from)
		if err != nil {
			return nil, err
		}
	}

	for e, err := range c.Paced(c.Log.Events(scan.last+1, min(to.Seq+maxSilenceHindsight, c.Head.Position.Seq))) {
		if err != nil {
			return nil, err
		}
		scan.observe(e)
		if e.Seq > to.Seq && e.Time.Sub(to.AsOf) > lifecycle.LongestQuiet {
			break
		}
	}
	c.lanes.silences.Store(scan)
	return scan, nil
}

// newSilenceScan returns a scan that begins after event seq.
func (c *reader) newSilenceScan(seq uint64) (*silenceScan, error) {
	start, err := c.MomentBefore(seq + 1)
	if err != nil {
		return nil, err
	}
	v, err := c.TopicView(start, "")
	if err != nil {
		return nil, err
	}
	started, err := c.LastStart(seq)
	if err != nil {
		return nil, err
	}
	listening, err := c.ListeningSince(seq)
	if err != nil {
		return nil, err
	}

	scan := &silenceScan{start: start, last: seq, lastAt: start.AsOf, brokers: map[event.Broker]lastHeard{}}
	if started != nil {
		scan.timeout = words.Millis(started.Data.(*event.Started).TimeoutMillis)
	}
	for live := range v.State.Brokers() {
		scan.brokers[live.Broker] = lastHeard{lease: live.Lease, last: query.LaterOf(live.LastSeen, listening)}
	}
	return scan, nil
}

func (s *silenceScan) clone() *silenceScan {
	next := *s
	next.brokers = maps.Clone(s.brokers)
	next.ended = slices.Clip(s.ended)
	return &next
}

func (s *silenceScan) observe(e event.Event) {
	s.last = e.Seq
	if e.Imported() { // the node was not running
		return
	}
	switch d := e.Data.(type) {
	case *event.Registered:
		s.register(d, e)
	case *event.Heartbeat:
		s.hear(d.Broker, e.Time)
	case *event.Unregistered, *event.Expired, *event.Closed:
		s.remove(e)
	case *event.Stopped:
		s.interrupt(e.Time, time.Time{})
	case *event.Started:
		s.interrupt(s.lastAt, e.Time)
		s.timeout = words.Millis(d.TimeoutMillis)
	case *event.Rebased:
		s.interrupt(s.lastAt, e.Time)
		clear(s.brokers)
		for _, live := range d.Tables.Brokers {
			s.brokers[live.Broker] = lastHeard{lease: live.Lease, last: e.Time}
		}
	case *event.NodePaused:
		s.interrupt(d.From, d.To)
	default:
		// The others are no sign of life.
	}
	s.lastAt = e.Time

	if len(s.ended) > maxSilences {
		s.start = query.Moment{Seq: e.Seq, AsOf: e.Time.UTC()}
		s.ended = nil
	}
}

func (s *silenceScan) register(d *event.Registered, e event.Event) {
	s.hear(d.Broker, e.Time)
	lease := s.brokers[d.Broker].lease
	if d.Lease != nil {
		lease = *d.Lease
	}
	s.remove(e)
	s.brokers[d.Broker] = lastHeard{lease: lease, last: e.Time}
}

// hear ends a broker's quiet time, and keeps that time if it was a silence.
func (s *silenceScan) hear(b event.Broker, at time.Time) {
	h, known := s.brokers[b]
	if !known {
		return
	}
	if s.silentUntil(h, at) {
		s.ended = append(s.ended, silence{broker: b, from: h.last, to: at})
	}
	h.last = at
	s.brokers[b] = h
}

// remove ends the quiet time of the brokers that left. One that hung was silent, whatever its lease.
func (s *silenceScan) remove(e event.Event) {
	for _, gone := range lifecycle.Departures(e) {
		h := s.brokers[gone.Broker]
		if s.silentUntil(h, e.Time) || gone.Cause == lifecycle.Hung && !h.last.IsZero() {
			s.ended = append(s.ended, silence{broker: gone.Broker, from: h.last, to: e.Time})
		}
		delete(s.brokers, gone.Broker)
	}
}

// interrupt notes that the node did not listen from one time to another. The second is zero if it is not yet known.
func (s *silenceScan) interrupt(from, to time.Time) {
	s.ended = append(s.ended, s.open(from)...)
	for b, h := range s.brokers {
		h.last = to
		s.brokers[b] = h
	}
}

// open returns the silences that have not ended by a time.
func (s *silenceScan) open(until time.Time) []silence {
	var silences []silence
	for b, h := range s.brokers {
		if s.silentUntil(h, until) {
			silences = append(silences, silence{broker: b, from: h.last, to: until})
		}
	}
	return silences
}

// silentUntil judges as health does.
func (s *silenceScan) silentUntil(h lastHeard, until time.Time) bool {
	lease := projections.LeaseLength(h.lease, cmp.Or(s.timeout, lifecycle.AssumedTimeout))
	return !h.last.IsZero() && until.Sub(h.last) > lifecycle.SilentAfter(lease)
}
