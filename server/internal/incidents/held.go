package incidents

import (
	"cmp"
	"math"
	"sort"

	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/query"
)

// never is the end of a bad route that is still held.
const never = lookups.Millis(1 << 62)

// badRouteHeld is a Hit in the record's own units. An incident may have half a million.
type badRouteHeld struct {
	from, until lookups.Millis
	heldSince   lookups.Millis // when an answer of this kind began
	answer      *timedAnswer
	outcome     string
	help        agentHelp
}

// join adds another hit. h may be the zero value.
func (h *badRouteHeld) join(other badRouteHeld) {
	if h.answer == nil {
		*h = other
		return
	}
	if other.until > h.until {
		*h, other = other, *h
	}
	if other.answer.Held == h.answer.Held && h.heldSince == h.from {
		h.heldSince = min(h.heldSince, other.heldSince)
	}
	h.from = min(h.from, other.from)
	h.help = h.help.joined(other.help)
}

func (h *badRouteHeld) hit() Hit {
	hit := Hit{From: h.from.Time(), Held: h.answer.Held, Outcome: h.outcome}
	if h.heldSince > h.from {
		hit.HeldSince = h.heldSince.Time()
	}
	if h.until != never {
		hit.Until = h.until.Time()
	}
	return hit
}

// timedAnswer is a badAnswer with its times in the record's own units. They are 0 where it has none.
type timedAnswer struct {
	*badAnswer
	from, back lookups.Millis
	end        lookups.Millis // of HandedOut
}

func timed(x *badAnswer) *timedAnswer {
	return &timedAnswer{
		badAnswer: x,
		from:      lookups.MillisOf(x.From),
		back:      lookups.MillisOf(x.Back),
		end:       lookups.MillisOf(x.HandedOut.To.Time),
	}
}

// afterChange moves an answer that followed the end of the bad one to no earlier than that end. The record's clock
// may be some milliseconds behind the event log's, and an agent asks within that time.
func (x *timedAnswer) afterChange(told lookups.Told) lookups.Told {
	if x.HandedOut.ended() && x.HandedOut.To.precedes(told) {
		told.At = max(told.At, x.end)
	}
	return told
}

// answerSet is the bad answers that one incident has for one topic.
type answerSet struct {
	tally   *tally
	answers []*timedAnswer
}

// heldBy returns from when to when one use of the topic held a bad answer, if it did.
func (s *answerSet) heldBy(use *lookups.Use, now lookups.Millis) (all badRouteHeld, found bool) {
	// The end of a use is recorded minutes after the end of its connection, and a crash may come between the two.
	left := min(cmp.Or(use.Until, never), cmp.Or(use.Client.Closed, never))
	bounds := &s.tally.bounds
	first := sort.Search(len(use.Told)-1, func(i int) bool { return !bounds.beginAfter(use.Told[i+1]) })
	for i := first; i < len(use.Told) && !bounds.endBefore(use.Told[i]); i++ {
		for _, x := range s.answers {
			replacedInTime := i+1 < len(use.Told) && x.afterChange(use.Told[i+1]).At < x.from
			if replacedInTime || !x.covers(use.Told[i]) {
				continue
			}
			h := badRouteHeld{from: max(use.Told[i].At, x.from), until: never, answer: x, outcome: outcomeHolding}
			h.help.had = use.Client.HadAgent(h.from)
			if i+1 < len(use.Told) {
				next := x.afterChange(use.Told[i+1])
				h.until = next.At
				h.outcome = outcomeGoodRoute
				if h.help.had {
					h.help.saved = x.savedBy(next, s.answers, min(left, now))
				}
			} else if left != never {
				h.until = left
				h.outcome = outcomeLeft
			}
			if x.back != 0 && x.back < h.until {
				h.until = x.back
				h.outcome = outcomeBrokerBack
			}
			if x.LostRoute && x.end < h.until {
				h.until = x.end
				h.outcome = outcomeUnrouted
			}
			h.heldSince = h.from
			if h.until >= h.from {
				all.join(h)
			}
		}
	}
	return all, all.answer != nil
}

// answerBounds lie around all the bad answers of an incident. Most of a long use is outside them.
type answerBounds struct {
	from     lookups.Millis // the earliest From
	firstEnd uint64         // the first event that ended one
	lastEnd  point          // zero if one has not ended
}

func boundsOf(answers []badAnswer) answerBounds {
	b := answerBounds{from: never, firstEnd: math.MaxUint64}
	allEnded := true
	for _, x := range answers {
		b.from = min(b.from, lookups.MillisOf(x.From))
		if !x.HandedOut.ended() {
			allEnded = false
			continue
		}
		b.firstEnd = min(b.firstEnd, x.HandedOut.To.Seq)
		b.lastEnd.Seq = max(b.lastEnd.Seq, x.HandedOut.To.Seq)
		b.lastEnd.Time = query.LaterOf(b.lastEnd.Time, x.HandedOut.To.Time)
	}
	if !allEnded {
		b.lastEnd = point{}
	}
	return b
}

// beginAfter reports whether an answer was given before any became bad, so that those before it did no harm.
func (b *answerBounds) beginAfter(told lookups.Told) bool {
	return told.At < b.from && told.Seq < b.firstEnd
}

// endBefore reports whether an answer was given after all the bad ones.
func (b *answerBounds) endBefore(told lookups.Told) bool {
	return b.lastEnd.Seq != 0 && b.lastEnd.precedes(told)
}
