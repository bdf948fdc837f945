package incidents

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/query"
)

// The values of Hit.Held that do not name a broker's fault.
const (
	heldUnwritable = string(lifecycle.Unwritable)
	heldNoRoute    = string(lifecycle.Unrouted)
)

// The values of Hit.Outcome.
const (
	outcomeGoodRoute  = "good_route"
	outcomeBrokerBack = "broker_back"
	outcomeUnrouted   = "unrouted"
	outcomeLeft       = "left"
	outcomeHolding    = "holding"
)

// record is what the event log says of one incident. Questions share it, so only settledImpact changes.
type record struct {
	Incident   // without Impact
	FirstSeq   uint64
	Faults     []groupFault
	BadAnswers []badAnswer
	Steps      []IncidentStep
	MoreSteps  int  // how many are not kept
	Merged     bool // some answers stand for several, and cover the time between those too
	Rest       remainder
	TooLarge   bool // it was not followed to its end, for its size

	settledImpact atomic.Pointer[Impact]
}

// groupFault is one of the things that went wrong.
type groupFault struct {
	Cause    lifecycle.Cause
	Broker   event.Broker // only its Name, unless a master left or hung
	Began    time.Time
	Namesake event.Broker    // the one that was kept out, for lifecycle.Namesake
	Finding  event.NodeFound // for lifecycle.Setup
}

// badAnswer says which answers about some topics were bad.
type badAnswer struct {
	topics []string // sorted; see savedTopics
	Held   string   // see Hit
	Group  string   // of the faulty master that the routes wrote to, if that is what was bad
	// HandedOut is when the node gave the bad answer. For a route to a faulty broker it begins long before the fault.
	HandedOut span
	Except    []span // the parts of HandedOut in which the broker took no writes
	// From and Back bound the time in which it was bad to hold that answer. Back is when the broker's address worked
	// again, and is zero if it has not.
	From, Back time.Time
	LostRoute  bool // it was handed out until another fault took the whole route
}

// point is the place of an event. Its zero value is no event.
type point struct {
	Seq  uint64
	Time time.Time
}

func pointOf(e event.Event) point { return point{Seq: e.Seq, Time: e.Time.UTC()} }

// precedes reports whether the event had been applied when an answer was given. An event's time is a little before it
// became visible, so its number is the better guide.
func (p *point) precedes(told lookups.Told) bool {
	if told.Seq != 0 {
		return p.Seq <= told.Seq
	}
	return lookups.MillisOf(p.Time) <= told.At
}

// span runs from one event to just before another. A zero From or To leaves that side open.
type span struct{ From, To point }

func (s *span) ended() bool { return s.To.Seq != 0 }

func (s *span) has(told lookups.Told) bool {
	return s.From.precedes(told) && (!s.ended() || !s.To.precedes(told))
}

// covers reports whether an answer about one of the topics was the bad one.
func (x *badAnswer) covers(told lookups.Told) bool {
	if x.Held == heldNoRoute && told.Route == lookups.NoRoute && !x.HandedOut.From.precedes(told) {
		return true // it is from an earlier loss, and a repeated answer is not recorded
	}
	for i := range x.Except {
		if x.Except[i].has(told) {
			return false
		}
	}
	return x.HandedOut.has(told)
}

// hit is the time for which the node itself handed out the bad answer.
func (x *badAnswer) hit() Hit {
	hit := Hit{From: x.From, Held: x.Held, Outcome: outcomeHolding}
	if x.HandedOut.ended() {
		hit.Until = query.LaterOf(x.HandedOut.To.Time, x.From)
		hit.Outcome = outcomeGoodRoute
		if hit.Until.Equal(x.Back) {
			hit.Outcome = outcomeBrokerBack
		}
		if x.LostRoute {
			hit.Outcome = outcomeUnrouted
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
	earlier := other
	if other.endsAfter(h) {
		earlier, h = h, other
	}
	heldSince := cmp.Or(h.HeldSince, h.From)
	if earlier.Held == h.Held && h.HeldSince.IsZero() {
		heldSince = query.EarlierOf(heldSince, cmp.Or(earlier.HeldSince, earlier.From))
	}
	h.From = query.EarlierOf(h.From, earlier.From)
	h.HeldSince = time.Time{}
	if heldSince.After(h.From) {
		h.HeldSince = heldSince
	}
	return h
}

// topicsThat returns the topics of the answers that held one of some things, or of all, sorted.
func (r *record) topicsThat(held ...string) []string {
	lists := [][]string{}
	for _, x := range r.BadAnswers {
		if len(held) == 0 || slices.Contains(held, x.Held) {
			lists = append(lists, x.topics)
		}
	}
	return projections.Union(lists...)
}

// size is roughly the record's memory, in units of 16 bytes.
func (r *record) size() int {
	size := answerSize * (1 + len(r.Faults) + len(r.Steps) + len(r.BadAnswers))
	for _, x := range r.BadAnswers {
		size += topicsSize(x.topics)
	}
	return size
}

func (r *record) isDeletion() bool { return r.Faults[0].Cause == lifecycle.Deleted }

// listed returns the incident for an answer, whose lists are never null.
func (r *record) listed() Incident {
	incident := r.Incident
	incident.Topics = append([]string{}, r.Topics...)
	return incident
}
