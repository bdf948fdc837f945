package health

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/words"
)

// cause is why topics may have become unreachable, or unwritable.
type cause struct {
	severity Severity
	clause   string // completes "because ..."
	since    time.Time
}

// outranks reports whether a topic with both causes should name this one: the most serious, then the latest.
func (c *cause) outranks(other *cause) bool {
	if other == nil {
		return true
	}
	return cmp.Or(compareSeverities(c.severity, other.severity), other.since.Compare(c.since)) < 0
}

// topicState is what became of a topic that a troubled group has, or had.
type topicState struct {
	service lifecycle.Service
	cause   *cause // nil if no group's trouble has made it so
}

// topicStates looks each topic up once, since groups that fail together hold the same topics.
type topicStates struct {
	state  *projections.State
	topics map[string]*topicState
}

func (f topicStates) of(topic string) *topicState {
	if known := f.topics[topic]; known != nil {
		return known
	}
	found := &topicState{service: lifecycle.ServiceOf(f.state, topic)}
	f.topics[topic] = found
	return found
}

// checkStrandedTopics finds the topics that a group's trouble has left with no route, or with no
// writable queue. It looks only at the topics of such groups.
func (c *checker) checkStrandedTopics() {
	found := topicStates{state: c.State, topics: map[string]*topicState{}}
	for _, name := range sortedKeys(c.away) {
		c.traceLostTopics(name, found)
	}
	for _, g := range c.groups {
		for topic, why := range c.closedToWrites(g) {
			f := found.of(topic)
			if f.service != lifecycle.Served && why.outranks(f.cause) && !projections.OwnTopic(topic, &g.Group) {
				f.cause = why
			}
		}
	}

	var stranded []string
	for topic, f := range found.topics {
		if f.cause != nil {
			stranded = append(stranded, topic)
		}
	}
	slices.Sort(stranded)
	for _, topic := range stranded {
		c.addStranded(topic, found.topics[topic])
	}
}

// traceLostTopics follows the topics that a group had when it left the tables with a lost broker.
func (c *checker) traceLostTopics(group string, found topicStates) {
	lostTopics := c.Memory.peek(group).lostTopics()
	lost, anyLost := c.lastLoss(group)
	if lostTopics == nil || !anyLost || c.State.Group(group).HasMaster() {
		return
	}
	byLoss := c.causeOf(lost)
	byMaster := byLoss
	if master, known := c.awayMaster(group); known {
		byMaster = c.causeOf(master)
	}

	c.work += lostTopics.topicCount
	for topic := range lostTopics.topics {
		f := found.of(topic)
		why := byLoss
		if f.service == lifecycle.Unwritable {
			why = byMaster
		}
		stranded := f.service == lifecycle.Unrouted || f.service == lifecycle.Unwritable &&
			lostTopics.wasWritable(topic)
		if stranded && why.outranks(f.cause) && !projections.OwnTopic(topic, &lostTopics.group) {
			f.cause = why
		}
	}
}

// lastLoss returns the group's latest departure that was not clean.
func (c *checker) lastLoss(group string) (departure, bool) {
	for _, gone := range slices.Backward(c.away[group]) {
		if !gone.clean() {
			return gone, true
		}
	}
	return departure{}, false
}

func (c *checker) causeOf(gone departure) *cause {
	why := &cause{severity: Info, clause: words.Broker(gone.Broker) + " " + gone.Describe(), since: gone.At}
	if c.severityOf(gone) != Info {
		why.severity = Critical
	}
	return why
}

// closedToWrites walks the topics that a routed group has as writable, though producers cannot send to it.
func (c *checker) closedToWrites(g *projections.Group) iter.Seq2[string, *cause] {
	return func(yield func(string, *cause) bool) {
		masterless := !g.HasMaster()
		if !masterless && g.WipedTopics() == 0 {
			return
		}
		c.work += g.TopicCount()
		byWipe := &cause{severity: Info, clause: g.Name + " is wiped", since: c.Memory.peek(g.Name).wiped}
		if drain, drained := c.State.Drain(g.Name); drained {
			byWipe = &cause{severity: Info, clause: g.Name + " is drained", since: drain.Since}
		}
		byMaster := &cause{severity: Warning, clause: g.Name + " has no master"}
		if master, known := c.awayMaster(g.Name); known {
			byMaster = c.causeOf(master)
		}
		for topic, e := range c.State.EntriesOf(g.Name) {
			more := true
			switch {
			case e.Wiped && e.Reported.Perm&event.PermWrite != 0:
				more = yield(topic, byWipe)
			case masterless && offersWrites(e):
				more = yield(topic, byMaster)
			}
			if !more {
				return
			}
		}
	}
}

func (c *checker) addStranded(topic string, f *topicState) {
	code := TopicUnwritable
	lack := "writable queue"
	if f.service == lifecycle.Unrouted {
		code = TopicUnrouted
		lack = "route"
	}
	if !c.overflows(code, f.cause.severity) {
		c.add(aboutTopic(code, f.cause.severity, topic).since(f.cause.since), "%s has no %s, because %s.",
			topic, lack, f.cause.clause)
	}
}
