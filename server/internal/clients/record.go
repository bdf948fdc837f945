// Package clients answers who asked a node for routes, and who got none. Package lookups keeps the record.
package clients

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/query"
)

const (
	uncoveredClients = "clients"
	clientsOff       = "this node keeps no record of clients (--no-clients)"

	partialAnswer = "This is what one node saw. A Java client stays with one node, and a Go client asks each in turn."
)

// Record answers from the record of clients.
type Record struct {
	events  *query.Source
	lookups lookups.Source // nil if the node keeps no record
	// These are nil for a data directory.
	recorder *lookups.Recorder
	tables   func() *projections.State // those that lookups see, which a failed disk leaves ahead of the event log

	askersAtStop func() map[string][]string // by topic; it reads the disk once
}

// Open returns the record in a data directory.
func Open(events *query.Source, dataDir string) *Record {
	return &Record{events: events, lookups: lookups.Dir(filepath.Join(dataDir, lookups.Folder))}
}

// New returns a running node's record. The recorder is nil if the node keeps none.
func New(events *query.Source, recorder *lookups.Recorder, tables func() *projections.State) *Record {
	if recorder == nil {
		return &Record{events: events}
	}
	h := &Record{events: events, lookups: recorder, recorder: recorder, tables: tables}
	h.askersAtStop = sync.OnceValue(h.readAskersAtStop)
	return h
}

// Reader reads the record of clients for one question.
type Reader struct {
	*query.Reader
	record *Record
}

// For returns the Reader for a question.
func (h *Record) For(r *query.Reader) *Reader { return &Reader{Reader: r, record: h} }

// LookupPeriod ends an open period of a data directory with its last event.
func (c *Reader) LookupPeriod(from, to time.Time) lookups.Period {
	if c.Live == nil && to.IsZero() {
		to = c.Present().AsOf
	}
	return lookups.Period{From: lookups.MillisOf(from), To: lookups.MillisOf(to)}
}

// ReadUses reads who used the wanted topics in a period. A zero to means up to now, and two zeros mean the
// present. A nil wanted selects every topic.
func (c *Reader) ReadUses(from, to time.Time, wanted func(topic string) bool) (*lookups.Reading, error) {
	period := c.LookupPeriod(from, to)
	if from.IsZero() && to.IsZero() {
		period.From = period.To
	}
	return c.ReadPeriod(period, wanted)
}

// ReadPeriod is ReadUses for a period from LookupPeriod.
func (c *Reader) ReadPeriod(period lookups.Period, wanted func(topic string) bool) (*lookups.Reading, error) {
	if c.record.lookups == nil {
		return &lookups.Reading{Gaps: offGap(period)}, nil
	}

	c.Rest() // the disk may hang
	reading, err := c.record.lookups.Uses(c.Ctx, period, wanted)
	if err != nil {
		return nil, err
	}
	return reading, c.Pace()
}

// readPresent reads from memory, unless some of the last three minutes belong to the run before this one.
func (c *Reader) readPresent(wanted func(topic string) bool) (*lookups.Reading, error) {
	recorder := c.record.recorder
	if recorder == nil || time.Since(recorder.Since()) >= lookups.Lapse {
		return c.ReadUses(time.Time{}, time.Time{}, wanted)
	}
	reading, err := c.ReadUses(c.Now, time.Time{}, wanted)
	if err != nil {
		return nil, err
	}
	for i := range reading.Gaps {
		reading.Gaps[i].From = lookups.MillisOf(recorder.Since())
	}
	return reading, nil
}

// ReadMisses reads the runs of misses that reach into a period. A zero time leaves that end open.
func (c *Reader) ReadMisses(from, to time.Time) (*lookups.MissReading, error) {
	period := c.LookupPeriod(from, to)
	if c.record.lookups == nil {
		return &lookups.MissReading{Gaps: offGap(period)}, nil
	}

	c.Rest()
	reading, err := c.record.lookups.Misses(c.Ctx, period)
	if err != nil {
		return nil, err
	}
	return reading, c.Pace()
}

func offGap(period lookups.Period) []lookups.Gap {
	if period.From == period.To {
		period.From = 0
	}
	return []lookups.Gap{{From: period.From, To: cmp.Or(period.To, lookups.MillisOf(time.Now())), Reason: clientsOff}}
}

func (c *Reader) ClientGaps(gaps []lookups.Gap) []query.Uncovered {
	var parts []query.Uncovered
	for _, gap := range gaps {
		parts = append(parts, query.Uncovered{
			Kind:   uncoveredClients,
			From:   gap.From.Time(),
			To:     gap.To.Time(),
			Reason: gap.Reason,
		})
	}
	return parts
}

func (c *Reader) CallerOf(client *lookups.Client) Caller {
	return c.namedCaller(client.Caller, client.Application)
}

// namedCaller prefers the name that a host had at the time, since addresses are used again.
func (c *Reader) namedCaller(caller lookups.Caller, application string) Caller {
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
	if application == "" && c.record.recorder != nil {
		named.Application = c.record.recorder.NameOf(caller.Host)
	}
	return named
}

func (c *Reader) LeftOutOf(reading *lookups.Reading) []LeftOut {
	counts := leftOutCounts{}
	for _, client := range reading.Clients {
		if client.LeftOut > 0 {
			counts.add(c.CallerOf(client), client.LeftOut)
		}
	}
	return counts.list()
}

// leftOutCounts is by host.
type leftOutCounts map[string]LeftOut

func (l leftOutCounts) add(caller Caller, count uint64) {
	l[caller.Host] = LeftOut{
		Application: caller.Application,
		Host:        caller.Host,
		Lookups:     l[caller.Host].Lookups + count,
	}
}

// list puts the largest count first.
func (l leftOutCounts) list() []LeftOut {
	list := []LeftOut{}
	for _, count := range l {
		list = append(list, count)
	}
	slices.SortFunc(list, func(a, b LeftOut) int {
		return cmp.Or(cmp.Compare(b.Lookups, a.Lookups), cmp.Compare(a.Host, b.Host))
	})
	return list
}
