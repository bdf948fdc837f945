package history

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lookups"
)

const (
	uncoveredClients = "clients"
	clientsOff       = "this node keeps no record of clients (--no-clients)"

	partialAnswer = "This is what one node saw. A Java client stays with one node, and a Go client asks each in turn."
)

// lookupRecord is the record of clients. The zero value is that of a node that keeps none.
type lookupRecord struct {
	source lookups.Source
	// These are nil for a data directory.
	recorder *lookups.Recorder
	tables   func() *projections.State // those that lookups see, which a failed disk leaves ahead of the event log
}

func lookupsIn(dataDir string) lookupRecord {
	return lookupRecord{source: lookups.Dir(filepath.Join(dataDir, lookups.Folder))}
}

// UseLookups gives a server's history its record of clients, before the first question.
func (h *local) UseLookups(recorder *lookups.Recorder, tables func() *projections.State) {
	h.lookups = lookupRecord{source: recorder, recorder: recorder, tables: tables}
}

// lookupPeriod ends an open period of a data directory with its last event.
func (c *call) lookupPeriod(from, to time.Time) lookups.Period {
	if c.live == nil && to.IsZero() {
		to = c.present().AsOf
	}
	return lookups.Period{From: lookups.MillisOf(from), To: lookups.MillisOf(to)}
}

// readUses reads who used the wanted topics in a period. A zero to means up to now, and two zeros mean the
// present. A nil wanted selects every topic.
func (c *call) readUses(from, to time.Time, wanted func(topic string) bool) (*lookups.Reading, error) {
	period := c.lookupPeriod(from, to)
	if c.lookups.source == nil {
		return &lookups.Reading{Gaps: offGap(period)}, nil
	}
	if from.IsZero() && to.IsZero() {
		period.From = period.To
	}

	c.rest() // the disk may hang
	reading, err := c.lookups.source.Uses(c.ctx, period, wanted)
	if err != nil {
		return nil, err
	}
	return reading, c.pace()
}

// readMisses reads the runs of misses that reach into a period. A zero time leaves that end open.
func (c *call) readMisses(from, to time.Time) (*lookups.MissReading, error) {
	period := c.lookupPeriod(from, to)
	if c.lookups.source == nil {
		return &lookups.MissReading{Gaps: offGap(period)}, nil
	}

	c.rest()
	reading, err := c.lookups.source.Misses(c.ctx, period)
	if err != nil {
		return nil, err
	}
	return reading, c.pace()
}

func offGap(period lookups.Period) []lookups.Gap {
	if period.From == period.To {
		period.From = 0
	}
	return []lookups.Gap{{From: period.From, To: cmp.Or(period.To, lookups.MillisOf(time.Now())), Reason: clientsOff}}
}

func (c *call) clientGaps(gaps []lookups.Gap) []Uncovered {
	var parts []Uncovered
	for _, gap := range gaps {
		parts = append(parts, Uncovered{Kind: uncoveredClients, From: gap.From.Time(), To: gap.To.Time(), Reason: gap.Reason})
	}
	return parts
}

func (c *call) callerOf(client *lookups.Client) Caller {
	return c.namedCaller(client.Caller, client.Application)
}

// namedCaller prefers the name that a host had at the time, since addresses are used again.
func (c *call) namedCaller(caller lookups.Caller, application string) Caller {
	named := Caller{
		Application: application,
		Language:    caller.Language,
		Version:     lookups.VersionName(caller.Version),
		Identity:    caller.Identity,
		Zone:        caller.Zone,
		Namespace:   caller.Namespace,
	}
	if caller.Host.IsValid() {
		named.Host = caller.Host.String()
	}
	if application == "" && c.lookups.recorder != nil {
		named.Application = c.lookups.recorder.NameOf(caller.Host)
	}
	return named
}

func (c *call) leftOutOf(reading *lookups.Reading) []LeftOut {
	counts := leftOutCounts{}
	for _, client := range reading.Clients {
		if client.LeftOut > 0 {
			counts.add(c.callerOf(client), client.LeftOut)
		}
	}
	return counts.list()
}

// leftOutCounts is by host.
type leftOutCounts map[string]LeftOut

func (l leftOutCounts) add(caller Caller, count uint64) {
	l[caller.Host] = LeftOut{Application: caller.Application, Host: caller.Host, Lookups: l[caller.Host].Lookups + count}
}

// list puts the largest count first.
func (l leftOutCounts) list() []LeftOut {
	list := []LeftOut{}
	for _, count := range l {
		list = append(list, count)
	}
	slices.SortFunc(list, func(a, b LeftOut) int { return cmp.Or(cmp.Compare(b.Lookups, a.Lookups), cmp.Compare(a.Host, b.Host)) })
	return list
}
