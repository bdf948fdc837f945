package incidents

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/query"
)

// The values of Incident.Cause.
const (
	causeHung       = "hung"       // a master was suspected, or removed for silence
	causeLost       = "lost"       // a master's connection ended without a goodbye
	causeStopped    = "stopped"    // a master said goodbye
	causeDrained    = "drained"    // a drain or a wipe
	causeMasterless = "masterless" // a registration took a group's master away
	causeReadOnly   = "read_only"  // a registration took a topic's last write queue
	causeDeleted    = "deleted"    // deleteTopic, or the sweep
	causeNamesake   = "namesake"   // a second broker claimed a master's name, and was kept out
	causeNode       = "node"       // this node dropped routes after a long stop or a gap
)

// The values of Hit.Held, besides causeHung, causeLost and causeStopped.
const (
	heldUnwritable = "unwritable"
	heldNoRoute    = "no_route"
)

// The values of Hit.Outcome.
const (
	outcomeGoodRoute  = "good_route"
	outcomeBrokerBack = "broker_back"
	outcomeLeft       = "left"
	outcomeHolding    = "holding"
)

// incidentRecord is what the event log says of one incident. Questions share it, so only settledImpact changes.
type incidentRecord struct {
	Incident  // without Impact
	firstSeq  uint64
	faults    []groupFault
	exposures []exposure
	steps     []IncidentStep
	moreSteps int  // how many are not kept
	merged    bool // some exposures stand for several, and cover the time between those too
	tooLarge  bool // it was not followed to its end, for its size

	settledImpact atomic.Pointer[Impact]
}

// groupFault is one of the things that went wrong.
type groupFault struct {
	cause    string
	broker   event.Broker // only its Name, unless a master went or hung
	began    time.Time
	namesake string // the address that was kept out, for causeNamesake
}

// exposure says which answers about some topics were bad.
type exposure struct {
	topics []string // sorted
	held   string   // see Hit
	group  string   // of the faulty master that the routes wrote to, if that is what was bad
	// handedOut is when the node gave the bad answer. For a route to a faulty broker it begins long before the fault.
	handedOut stretch
	except    []stretch // the parts of handedOut in which the broker took no writes
	// from and back bound the time in which it was bad to hold that answer. back is when the broker's address worked
	// again, and is zero if it has not.
	from, back time.Time
}

// point is the place of an event. Its zero value is no event.
type point struct {
	seq  uint64
	time time.Time
}

func pointOf(e event.Event) point { return point{seq: e.Seq, time: e.Time.UTC()} }

// precedes reports whether the event had been applied when an answer was given. An event's time is a little before it
// became visible, so its number is the better guide.
func (p point) precedes(told lookups.Told) bool {
	if told.Seq != 0 {
		return p.seq <= told.Seq
	}
	return lookups.MillisOf(p.time) <= told.At
}

// stretch runs from one event to just before another. A zero from or to leaves that side open.
type stretch struct{ from, to point }

func (s stretch) ended() bool { return s.to.seq != 0 }

func (s stretch) has(told lookups.Told) bool {
	return s.from.precedes(told) && (!s.ended() || !s.to.precedes(told))
}

// covers reports whether an answer about one of the topics was the bad one.
func (x *exposure) covers(told lookups.Told) bool {
	return x.handedOut.has(told) && !slices.ContainsFunc(x.except, func(s stretch) bool { return s.has(told) })
}

// hit is the time for which the node itself handed out the bad answer.
func (x *exposure) hit() Hit {
	hit := Hit{From: x.from, Held: x.held, Outcome: outcomeHolding}
	if x.handedOut.ended() {
		hit.Until = query.LaterOf(x.handedOut.to.time, x.from)
		hit.Outcome = outcomeGoodRoute
		if hit.Until.Equal(x.back) {
			hit.Outcome = outcomeBrokerBack
		}
	}
	return hit
}

// endsAfter reports whether h ends later than another Hit. One that has not ended is the latest.
func (h Hit) endsAfter(other Hit) bool {
	return !other.Until.IsZero() && (h.Until.IsZero() || h.Until.After(other.Until))
}

// joined returns the Hit that runs from the earlier beginning to the later end. h may be the zero Hit.
func (h Hit) joined(other Hit) Hit {
	if h.Outcome == "" {
		return other
	}
	from := query.EarlierOf(h.From, other.From)
	if other.endsAfter(h) {
		h = other
	}
	h.From = from
	return h
}

// topicsThat returns the topics of the exposures that held one of some things, or of all, sorted.
func (r *incidentRecord) topicsThat(held ...string) []string {
	lists := [][]string{}
	for _, x := range r.exposures {
		if len(held) == 0 || slices.Contains(held, x.held) {
			lists = append(lists, x.topics)
		}
	}
	return sortedOnce(slices.Concat(lists...))
}

// exposuresOf returns the exposures that name a topic.
func (r *incidentRecord) exposuresOf(topic string) []*exposure {
	var exposures []*exposure
	for i := range r.exposures {
		if _, found := slices.BinarySearch(r.exposures[i].topics, topic); found {
			exposures = append(exposures, &r.exposures[i])
		}
	}
	return exposures
}

// size is roughly the record's memory, in units of 16 bytes.
func (r *incidentRecord) size() int {
	size := exposureSize * (1 + len(r.faults) + len(r.steps) + len(r.exposures))
	for _, x := range r.exposures {
		size += topicsSize(x.topics)
	}
	return size
}
