package health

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/routes"
	"github.com/routelog/routelog/server/internal/words"
)

// stranding is why a topic can no longer be reached, or written.
type stranding struct {
	severity Severity
	group    string
	cause    string // a whole clause
	since    time.Time
}

// strandings gathers the topics of one code. A topic keeps its gravest and latest cause.
type strandings map[string]*stranding

func (found strandings) note(topic string, s *stranding) {
	old := found[topic]
	if old == nil {
		found[topic] = s
		return
	}
	graver := slices.Index(Severities(), old.severity) - slices.Index(Severities(), s.severity)
	if graver > 0 || graver == 0 && s.since.After(old.since) {
		found[topic] = s
	}
}

// checkStrandedTopics finds the topics that a group's trouble has left with no route, or with no
// writable queue. It looks only at the topics of such groups.
func (c *checker) checkStrandedTopics() {
	unrouted := strandings{}
	unwritable := strandings{}
	reach := reachability{state: c.State, known: map[string]reach{}}

	for _, name := range sortedKeys(c.away) {
		holding := c.Memory.peek(name).holding()
		lost, anyLost := c.lastLoss(name)
		if holding == nil || !anyLost || hasMaster(c.State.Group(name)) {
			continue
		}
		byLoss := c.strandingBy(lost)
		byMaster := byLoss
		if master, known := c.awayMaster(name); known {
			byMaster = c.strandingBy(master)
		}
		for topic := range holding.group.Topics() {
			switch how := reach.of(topic); {
			case how == writable || madeByRocketMQ(topic, holding.group):
			case how == unreachable:
				unrouted.note(topic, byLoss)
			case holding.wasWritable(topic):
				unwritable.note(topic, byMaster)
			}
		}
	}

	for _, g := range c.groups {
		for topic, why := range c.withheld(g) {
			if reach.of(topic) != writable && !madeByRocketMQ(topic, g) {
				unwritable.note(topic, why)
			}
		}
	}

	c.addStranded(TopicUnrouted, unrouted, "has no route")
	c.addStranded(TopicUnwritable, unwritable, "has no writable queue")
}

// lastLoss returns the group's latest departure that was not clean.
func (c *checker) lastLoss(group string) (departure, bool) {
	for _, gone := range slices.Backward(c.away[group]) {
		if !gone.clean {
			return gone, true
		}
	}
	return departure{}, false
}

func (c *checker) strandingBy(gone departure) *stranding {
	s := &stranding{
		severity: Info,
		group:    gone.Broker.Name,
		cause:    words.Broker(gone.Broker) + " " + gone.cause,
		since:    gone.at,
	}
	if c.severityOf(gone) != Info {
		s.severity = Critical
	}
	return s
}

// withheld walks the topics that a routed group has as writable, though producers cannot send to it.
func (c *checker) withheld(g *projections.Group) iter.Seq2[string, *stranding] {
	return func(yield func(string, *stranding) bool) {
		masterless := !hasMaster(g)
		if !masterless && g.WipedTopics() == 0 {
			return
		}
		byWipe := &stranding{severity: Info, group: g.Name, cause: g.Name + " is wiped", since: c.Memory.peek(g.Name).wiped}
		byMaster := &stranding{severity: Warning, group: g.Name, cause: g.Name + " has no master"}
		if master, known := c.awayMaster(g.Name); known {
			byMaster = c.strandingBy(master)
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

func (c *checker) addStranded(code Code, found strandings, what string) {
	for _, topic := range sortedKeys(found) {
		s := found[topic]
		if !c.overflows(code, s.severity) {
			c.add(aboutTopic(code, s.severity, topic).since(s.since), "%s %s, because %s.", topic, what, s.cause)
		}
	}
}

// reach is what clients can do with a topic.
type reach int

const (
	unreachable reach = iota
	readOnly
	writable
)

// reachability remembers its answers, since groups that fail together hold the same topics.
type reachability struct {
	state *projections.State
	known map[string]reach
}

func (r reachability) of(topic string) reach {
	how, known := r.known[topic]
	if known {
		return how
	}
	for g, e := range r.state.Parts(r.state.Entries(topic), false) {
		how = readOnly
		if _, writeQueues := routes.UsableQueues(g, *e); writeQueues > 0 {
			how = writable
			break
		}
	}
	r.known[topic] = how
	return how
}

// The topics that RocketMQ makes for itself. Applications do not send to them by a route.
var (
	systemTopics = []string{
		"TBW102", "BenchmarkTest", "SELF_TEST_TOPIC", "OFFSET_MOVED_EVENT", "SCHEDULE_TOPIC_XXXX",
		"TRANS_CHECK_MAX_TIME_TOPIC", "CHECKPOINT_TOPIC",
	}
	systemPrefixes = []string{"rmq_sys_", "RMQ_SYS_", "%RETRY%", "%DLQ%"}
)

// madeByRocketMQ reports whether a group has the topic without any operator having asked for it.
func madeByRocketMQ(topic string, g *projections.Group) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(topic, prefix) }
	return topic == g.Name ||
		slices.Contains(g.Clusters, strings.TrimSuffix(topic, "_REPLY_TOPIC")) ||
		slices.Contains(systemTopics, topic) ||
		slices.ContainsFunc(systemPrefixes, hasPrefix)
}
