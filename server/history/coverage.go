package history

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog"
)

// Uncovered is a part of a period about which an answer can say nothing. Lists of them are oldest first.
type Uncovered struct {
	Kind   string    `json:"kind"`          // stable; docs/history.md lists the kinds
	From   time.Time `json:"from,omitzero"` // zero: from the start of the period
	To     time.Time `json:"to,omitzero"`   // zero: to the end of the period
	Reason string    `json:"reason"`        // a clause, such as "this node was stopped"
}

// The kinds of Uncovered, besides those of Outage.
const (
	uncoveredBefore   = "before"
	uncoveredTrimmed  = "trimmed"
	uncoveredEnded    = "ended"
	uncoveredUnlisted = "unlisted"
)

var uncoveredReasons = map[string]string{
	uncoveredBefore:   "this node's history had not begun",
	uncoveredTrimmed:  "retention has removed the events",
	uncoveredEnded:    "the event log in this directory ends there",
	uncoveredUnlisted: "this part was not searched for outages",
	outageStopped:     "this node was stopped",
	outageCrashed:     "this node was down for some of that time, after a crash or a kill",
	outagePaused:      "this node was paused",
	outageRestored:    "this node was restored from an earlier backup, and what it recorded meanwhile is lost",
	outageGap:         "events were not recorded, or were lost",
}

func newUncovered(kind string, from, to time.Time) Uncovered {
	return Uncovered{Kind: kind, From: from.UTC(), To: to.UTC(), Reason: uncoveredReasons[kind]}
}

// maxOutages bounds the outages in one answer.
const maxOutages = 100

// period is a range of events, and the times that were asked about.
type period struct {
	from uint64 // the first event
	to   Moment
	// since is zero if the period begins with an event, or with the history.
	since time.Time
	// wholePast says that no beginning was named.
	wholePast bool
	// openEnded says that the period runs from a time to the real present, which a data directory does not reach.
	openEnded bool
}

// periodOf resolves a range, as between does.
func (c *call) periodOf(since, until Position) (period, error) {
	from, to, err := c.between(since, until)
	if err != nil {
		return period{}, err
	}
	start, _ := c.parse(since) // between has read it
	return period{
		from:      from,
		to:        to,
		since:     start.time.Truncate(time.Millisecond),
		wholePast: since == "",
		openEnded: !start.time.IsZero() && c.isNow(until),
	}, nil
}

// periodBetween returns the period from the earlier of two moments to the later.
func periodBetween(a, b Moment) period {
	if cmp.Or(cmp.Compare(a.Seq, b.Seq), a.AsOf.Compare(b.AsOf)) > 0 {
		a, b = b, a
	}
	return period{from: a.Seq + 1, to: b, since: a.AsOf}
}

// uncovered returns the parts of a range of which the event log knows nothing.
func (c *call) uncovered(since, until Position) ([]Uncovered, error) {
	p, err := c.periodOf(since, until)
	if err != nil {
		return nil, err
	}
	return c.uncoveredIn(p)
}

func (c *call) uncoveredIn(p period) ([]Uncovered, error) {
	return c.uncoveredOnPage(p, pageRange{from: p.from, to: p.to.Seq, withStart: true, withEnd: true})
}

// pageRange is the part of a period that one page accounts for.
type pageRange struct {
	from, to           uint64
	withStart, withEnd bool // the time before the period's first event, and after its last
}

func (c *call) uncoveredOnPage(p period, page pageRange) ([]Uncovered, error) {
	parts, err := c.outagesEndedBy(p, page.from, page.to)
	if err != nil {
		return nil, err
	}
	if page.withStart {
		parts = append(c.uncoveredStart(p), parts...)
	}
	if !page.withEnd {
		return parts, nil
	}
	end, err := c.uncoveredEnd(p)
	return append(parts, end...), err
}

// uncoveredStart returns the part of a period that lies before the oldest event kept.
func (c *call) uncoveredStart(p period) []Uncovered {
	oldest := c.log.First()
	reachesBack := p.from <= c.first() && !p.since.IsZero() && p.since.Before(oldest.Time)
	switch {
	case c.first() > 1 && (reachesBack || p.wholePast):
		return []Uncovered{newUncovered(uncoveredTrimmed, p.since, oldest.Time)}
	case reachesBack:
		return []Uncovered{newUncovered(uncoveredBefore, p.since, oldest.Time)}
	}
	return nil
}

// outagesEndedBy returns the outages of a period that the events from and to, or those between them, ended.
func (c *call) outagesEndedBy(p period, from, to uint64) ([]Uncovered, error) {
	if p.since.IsZero() {
		from = max(from, p.from+1) // what came before the first event is not in the period
	}
	var found []Uncovered
	searched := p.to.AsOf
	for o, err := range c.outagesBackward(from, to) {
		if errors.As(err, new(*eventlog.DamageError)) || len(found) == maxOutages {
			found = append(found, newUncovered(uncoveredUnlisted, p.since, searched))
			break
		}
		if err != nil {
			return nil, err
		}
		found = append(found, p.cut(o)...)
		searched = o.Began
	}
	slices.Reverse(found)
	return found, nil
}

// uncoveredEnd returns what is not known about the time between a period's last event and its end.
func (c *call) uncoveredEnd(p period) ([]Uncovered, error) {
	atLogEnd := c.live == nil && p.to.Seq == c.head.Position.Seq
	if atLogEnd && p.openEnded {
		return []Uncovered{newUncovered(uncoveredEnded, laterOf(p.to.Time, p.since), time.Time{})}, nil
	}
	if !p.to.AsOf.After(p.to.Time) {
		return nil, nil
	}
	if atLogEnd {
		return p.cut(Outage{Kind: uncoveredEnded, Began: p.to.Time}), nil
	}
	o, err := c.wholeOutageAfter(p.to.Seq)
	if err != nil || o == nil {
		return nil, err
	}
	return p.cut(*o), nil
}

// cut returns the part of an outage that lies in the period, if there is one.
func (p period) cut(o Outage) []Uncovered {
	from := laterOf(o.Began, p.since)
	to := cmp.Or(o.To, p.to.AsOf)
	if to.After(p.to.AsOf) {
		to = p.to.AsOf
	}
	if !from.Before(to) {
		return nil
	}
	return []Uncovered{newUncovered(o.Kind, from, to)}
}
