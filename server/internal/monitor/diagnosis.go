package monitor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/server/internal/words"
)

// Diagnosis is what is wrong at a moment.
type Diagnosis struct {
	query.Moment
	Conclusion
	Well     bool             `json:"well"`     // no finding is a warning or worse
	Findings []health.Finding `json:"findings"` // most serious first
	Omitted  []Omission       `json:"omitted"`  // what Findings leaves out
}

// Omission counts the findings of one code and severity that were too many to list.
type Omission struct {
	Code     health.Code     `json:"code"`
	Severity health.Severity `json:"severity"`
	Count    int             `json:"count"`
}

// Conclusion sums up findings in one line. It is "All is well." only if the rules had all of their inputs.
type Conclusion struct {
	Headline  string      `json:"headline"`
	Unchecked []Unchecked `json:"unchecked,omitempty"` // the inputs that the rules lacked; the Headline names them
}

// Unchecked is a reason why some rules could not be applied. Scripts match on the values.
type Unchecked string

// The values of Unchecked.
const (
	UncheckedPast       Unchecked = "past"
	UncheckedOffline    Unchecked = "offline"
	UncheckedUnread     Unchecked = "unread"
	UncheckedClients    Unchecked = "no_clients"
	UncheckedProbes     Unchecked = "no_probes"
	UncheckedUnprobed   Unchecked = "unprobed"
	UncheckedOtherNodes Unchecked = "other_nodes"
	UncheckedUnanswered Unchecked = "unanswered"
)

// uncheckedWords complete "Not checked: ".
var uncheckedWords = map[Unchecked]string{
	UncheckedPast:       "misses, disks, probes, peers and the feed at a past moment",
	UncheckedOffline:    "misses, disks, probes, peers and the feed, which need a running node",
	UncheckedUnread:     "a part of the event log that is not read",
	UncheckedClients:    "clients (--no-clients)",
	UncheckedProbes:     "hung masters and their disks (--failover off)",
	UncheckedUnprobed:   "masters that probes do not cover",
	UncheckedOtherNodes: "the other nodes",
	UncheckedUnanswered: "the nodes that did not answer",
}

// Conclude sums up the findings of one answer.
func Conclude(findings []health.Finding, omitted []Omission, unchecked ...Unchecked) Conclusion {
	counts := map[health.Severity]int{}
	for _, f := range findings {
		counts[f.Severity]++
	}
	for _, o := range omitted {
		counts[o.Severity] += o.Count
	}

	c := Conclusion{Headline: "All is well."}
	var lacks []string
	for _, u := range unchecked {
		if !slices.Contains(c.Unchecked, u) {
			c.Unchecked = append(c.Unchecked, u)
			lacks = append(lacks, cmp.Or(uncheckedWords[u], string(u))) // a newer node may know more reasons
		}
	}
	switch {
	case counts[health.Critical]+counts[health.Warning] > 0:
		c.Headline = fmt.Sprintf("%s and %s.",
			words.Count(counts[health.Critical], "critical finding"), words.Count(counts[health.Warning], "warning"))
	case slices.Equal(c.Unchecked, []Unchecked{UncheckedUnprobed}): // every rule ran, and a finding names the masters
		c.Headline = "All is well, as far as can be seen."
	case len(lacks) > 0:
		c.Headline = "No problem found."
	}
	if len(lacks) > 0 {
		c.Headline += " Not checked: " + strings.Join(lacks, "; ") + "."
	}
	return c
}

// conclude sums up a judgement of the present, or of a past moment.
func (h *Doctor) conclude(j *Judgement, present bool) Conclusion {
	var unchecked []Unchecked
	switch {
	case h.events.Live == nil:
		unchecked = append(unchecked, UncheckedOffline)
	case !present:
		unchecked = append(unchecked, UncheckedPast)
	default:
		unchecked = switchedOff(h.events.Live())
		if j.Count(health.Unprobed) > 0 {
			unchecked = append(unchecked, UncheckedUnprobed)
		}
	}
	if j.Count(health.HistoryUnread) > 0 {
		unchecked = append(unchecked, UncheckedUnread)
	}
	if h.events.Live != nil && h.events.Live().OtherNodes() > 0 {
		unchecked = append(unchecked, UncheckedOtherNodes)
	}
	return Conclude(j.Findings, j.Omitted(), unchecked...)
}

func switchedOff(live query.Live) []Unchecked {
	var off []Unchecked
	if live.NoClients {
		off = append(off, UncheckedClients)
	}
	if live.Failover == "" {
		off = append(off, UncheckedProbes)
	}
	return off
}

// LostBroker is a broker that left without unregistering, and has not returned.
type LostBroker struct {
	event.Broker
	Role         query.Role `json:"role"`   // that it had
	Topics       int        `json:"topics"` // that its group had
	LastSeen     time.Time  `json:"lastSeen"`
	SilentMillis int64      `json:"silentMillis"`
	LostAt       time.Time  `json:"lostAt"`
	Cause        string     `json:"cause"` // completes "It ...", as in "lost its connection"
}
