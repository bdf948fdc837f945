package query

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/server/internal/lifecycle"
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
	UncoveredBefore   = "before"
	uncoveredTrimmed  = "trimmed"
	uncoveredEnded    = string(lifecycle.LogEnded)
	UncoveredUnlisted = "unlisted"
)

var uncoveredReasons = map[string]string{
	UncoveredBefore:               "this node's history had not begun",
	uncoveredTrimmed:              "retention has removed the events",
	uncoveredEnded:                "the event log in this directory ends there",
	UncoveredUnlisted:             "this part was not searched for outages",
	string(lifecycle.NodeStopped): "this node was stopped",
	string(lifecycle.NodeCrashed): "this node was down for some of that time, after a crash or a kill",
	string(lifecycle.NodePaused):  "this node was paused",
	string(lifecycle.NodeRestored): "this node was restored from an earlier backup, " +
		"and what it recorded meanwhile is lost",
	string(lifecycle.NotRecording): "events were not recorded, or were lost",
}

func NewUncovered(kind string, from, to time.Time) Uncovered {
	return Uncovered{Kind: kind, From: from.UTC(), To: to.UTC(), Reason: uncoveredReasons[kind]}
}

// maxOutages bounds the outages in one answer.
const maxOutages = 100

// Period is a range of events, and the times that were asked about.
type Period struct {
	From uint64 // the first event
	To   Moment
	// Since is zero if the period begins with an event, or with the history.
	Since time.Time
	// WholePast says that no beginning was named.
	WholePast bool
	// OpenEnded says that the period runs from a time to the real present, which a data directory does not reach.
	OpenEnded bool
}

// PeriodOf resolves a range, as between does.
func (c *Reader) PeriodOf(since, until Position) (Period, error) {
	from, to, err := c.Between(since, until)
	if err != nil {
		return Period{}, err
	}
	start, _ := c.Parse(since) // between has read it
	return Period{
		From:      from,
		To:        to,
		Since:     start.Time.Truncate(time.Millisecond),
		WholePast: since == "",
		OpenEnded: !start.Time.IsZero() && c.IsNow(until),
	}, nil
}

// periodBetween returns the period from the earlier of two moments to the later.
func periodBetween(a, b Moment) Period {
	if cmp.Or(cmp.Compare(a.Seq, b.Seq), a.AsOf.Compare(b.AsOf)) > 0 {
		a, b = b, a
	}
	return Period{From: a.Seq + 1, To: b, Since: a.AsOf}
}

// Uncovered returns the parts of a range of which the event log knows nothing.
func (c *Reader) Uncovered(since, until Position) ([]Uncovered, error) {
	p, err := c.PeriodOf(since, until)
	if err != nil {
		return nil, err
	}
	return c.UncoveredIn(p)
}

func (c *Reader) UncoveredIn(p Period) ([]Uncovered, error) {
	return c.uncoveredOnPage(p, pageRange{from: p.From, to: p.To.Seq, withStart: true, withEnd: true})
}

// pageRange is the part of a period that one page accounts for.
type pageRange struct {
	from, to           uint64
	withStart, withEnd bool // the time before the period's first event, and after its last
}

func (c *Reader) uncoveredOnPage(p Period, page pageRange) ([]Uncovered, error) {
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
func (c *Reader) uncoveredStart(p Period) []Uncovered {
	oldest := c.Log.First()
	reachesBack := p.From <= c.First() && !p.Since.IsZero() && p.Since.Before(oldest.Time)
	switch {
	case c.First() > 1 && (reachesBack || p.WholePast):
		return []Uncovered{NewUncovered(uncoveredTrimmed, p.Since, oldest.Time)}
	case reachesBack:
		return []Uncovered{NewUncovered(UncoveredBefore, p.Since, oldest.Time)}
	}
	return nil
}

// outagesEndedBy returns the outages of a period that the events from and to, or those between them, ended.
func (c *Reader) outagesEndedBy(p Period, from, to uint64) ([]Uncovered, error) {
	if p.Since.IsZero() {
		from = max(from, p.From+1) // what came before the first event is not in the period
	}
	var found []Uncovered
	searched := p.To.AsOf
	for o, err := range c.outagesBackward(from, to) {
		if errors.As(err, new(*eventlog.DamageError)) || len(found) == maxOutages {
			found = append(found, NewUncovered(UncoveredUnlisted, p.Since, searched))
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
func (c *Reader) uncoveredEnd(p Period) ([]Uncovered, error) {
	atLogEnd := c.Live == nil && p.To.Seq == c.Head.Position.Seq
	if atLogEnd && p.OpenEnded {
		return []Uncovered{NewUncovered(uncoveredEnded, LaterOf(p.To.Time, p.Since), time.Time{})}, nil
	}
	if !p.To.AsOf.After(p.To.Time) {
		return nil, nil
	}
	if atLogEnd {
		return p.cut(lifecycle.Outage{Kind: lifecycle.LogEnded, Began: p.To.Time}), nil
	}
	o, err := c.WholeOutageAfter(p.To.Seq)
	if err != nil || o == nil {
		return nil, err
	}
	return p.cut(*o), nil
}

// cut returns the part of an outage that lies in the period, if there is one.
func (p Period) cut(o lifecycle.Outage) []Uncovered {
	from := LaterOf(o.Began, p.Since)
	to := cmp.Or(o.To, p.To.AsOf)
	if to.After(p.To.AsOf) {
		to = p.To.AsOf
	}
	if !from.Before(to) {
		return nil
	}
	return []Uncovered{NewUncovered(string(o.Kind), from, to)}
}
