package health

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/words"
	"github.com/routelog/routelog/server/usertext"
)

// The rules in this file are about the applications that look up routes.

const (
	// A caller keeps missing a topic after three polls, which are 30 s apart, or after a run of sends.
	missedPolls    = 3
	missedPollsFor = 45 * time.Second
	missedSends    = 10
	missedSendsFor = 5 * time.Second

	// A miss is reported for this long after its last lookup. A Go client asks each of up to five nodes in turn.
	missedWithin = 3 * time.Minute

	// A node that started empty has heard every broker after this long.
	firstRegistrations = 35 * time.Second
)

// Miss is a run of lookups, from one host, of a topic that had no route. Routine misses are not among them.
type Miss struct {
	Topic       string
	Caller      string // the application's name, or else the host
	Count       int64
	First, Last time.Time
	MissCause
}

// MissCause is the likely reason why a topic has no route, as the misses command gives it.
type MissCause struct {
	Cause  string // any other than those below is taken as unknown
	Detail string // sentences
}

// The causes that have a remedy of their own.
const (
	MissTypo         = "typo"
	MissNamespace    = "namespace"
	MissDeleted      = "deleted"
	MissUnnamed      = "unnamed"
	MissProxy        = "proxy"
	MissLostBroker   = "lost_broker"
	MissNeverCreated = "never_created"
)

// Lasting reports whether the caller keeps missing the topic, and still does so now.
func (m Miss) Lasting(now time.Time, s *projections.State) bool {
	span := m.Last.Sub(m.First)
	polls := m.Count >= missedPolls && span >= missedPollsFor
	sends := m.Count >= missedSends && span >= missedSendsFor
	return (polls || sends) && now.Sub(m.Last) <= missedWithin && s.Entries(m.Topic).Len() == 0
}

// CompareMisses puts the oldest first, so that a flood of new names cannot push it off a list.
func CompareMisses(a, b Miss) int {
	return cmp.Or(a.First.Compare(b.First), cmp.Compare(a.Topic, b.Topic))
}

// missedTopic joins the lasting misses of one topic.
type missedTopic struct {
	Miss
	callers []string
}

func (c *checker) checkMisses() {
	if c.State.BrokerCount() == 0 { // every lookup misses, and no_brokers says why
		return
	}
	byTopic := map[string]*missedTopic{}
	for _, m := range c.Node.Misses {
		if !m.Lasting(c.Now, c.State) || c.unserved[m.Topic] {
			continue
		}
		missed := byTopic[m.Topic]
		if missed == nil {
			byTopic[m.Topic] = &missedTopic{Miss: m, callers: []string{m.Caller}}
			continue
		}
		missed.Count += m.Count
		missed.callers = append(missed.callers, m.Caller)
		if m.First.Before(missed.First) {
			missed.First = m.First
		}
	}

	oldestFirst := func(a, b *missedTopic) int { return CompareMisses(a.Miss, b.Miss) }
	for _, missed := range slices.SortedFunc(maps.Values(byTopic), oldestFirst) {
		c.addMissed(missed)
	}
}

func (c *checker) addMissed(missed *missedTopic) {
	severity := Warning
	if c.within(firstRegistrations, c.Node.Started) {
		severity = Info
	}
	if c.overflows(TopicMissed, severity) {
		return
	}

	slices.Sort(missed.callers)
	callers := slices.Compact(missed.callers)
	keeps := "keeps"
	if len(callers) > 1 {
		keeps = "keep"
	}
	ending := "."
	why := caseOf(TopicMissed, missed.Cause)
	if why.Clause != "" {
		ending = ": " + why.Clause + "."
	}
	if missed.Detail != "" {
		ending += " " + missed.Detail
	}

	// A caller chose the name, so it may be long, or not be text at all.
	name := strings.ToValidUTF8(words.Clip(missed.Topic), "\uFFFD")
	d := about(TopicMissed, severity, name).since(missed.First)
	if usertext.Trim(name) == missed.Topic { // explain would trim the name, and show another topic
		d = d.with("TOPIC", name)
	}
	d.Remedy = why.Remedy
	c.add(d, "%s %s asking for %q, which has no route (%s)%s",
		words.Some(callers), keeps, name, words.Count(missed.Count, "lookup"), ending)
}

func (c *checker) checkClientStore() {
	if o := c.Node.ClientStore; o != nil {
		c.add(aboutNode(ClientsUnrecorded, Warning).since(o.Since), "The record of clients is not being written: %s.",
			o.Reason)
	}
}
