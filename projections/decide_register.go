package projections

import (
	"fmt"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
)

// ReasonOneTopic is why a registration is refused when it would add a broker with a single topic.
// Such a body is the echo of an updateTopic, and taking it would serve a broker without its other topics.
const ReasonOneTopic = "a broker's first registration must carry its whole topic table, not one topic"

// TopicConfig is one topic of a registration.
type TopicConfig struct {
	Name string
	event.Queues
}

// Register is request 103. Nothing says whether its topics are all that the broker has, so it only adds.
type Register struct {
	Broker       event.Broker
	Lease        event.Lease // nil FilterServers keeps the last list
	Zone         string
	Modern       bool // the request had an enableActingMaster field, as from a 5.x broker
	ActingMaster bool
	Topics       []TopicConfig
	Mappings     []event.Mapping
	StickyWipe   bool     // a wipe outlasts new data versions
	Unnamed      []string // topics to mark as no longer named by the group's registrations

	// Share lets a new name join the others on its address. Without it, the broker has been renamed.
	Share bool
	// LeftOut is what the body held beside Topics and Mappings, and cannot be used.
	LeftOut []event.LeftOut
	// Repeat, if not nil, stands for the body's other topics.
	Repeat *Repeat

	numbered numberedTopics // more of the body's topics, after SetTopics
}

// Counts reports whether the sender's topics go into routes: it is the master, or the lowest id of a
// 5.x group.
func (c Register) Counts(s *State) bool {
	lower := func(m event.Broker) bool { return m.ID < c.Broker.ID && m.Addr != c.Broker.Addr }
	return c.Broker.ID == event.MasterID || c.Modern && !slices.ContainsFunc(s.Group(c.Broker.Name).members(), lower)
}

func (c Register) decide(s *State) []event.Payload {
	c = c.against(s)
	b := c.Broker
	g := s.Group(b.Name)
	holder, taken := g.Member(b.ID)
	if reason := c.refusal(s, holder, taken); reason != "" {
		return one(&event.Refused{Code: codeRegister, Reason: reason, Broker: b})
	}

	prev, known := s.live(b)
	e := &event.Registered{Broker: b, Named: int32(c.TopicCount()), Joined: !taken || holder != b}
	if others := s.BrokersAt(b.Cluster, b.Addr); !known && len(others) > 0 {
		e.Shared = c.Share
		if !c.Share {
			prev = others[0]
			known = true
			for _, other := range others {
				e.Replaced = append(e.Replaced, s.removal(other.Broker, nil))
			}
		}
	}
	for _, m := range g.members() {
		if m != b && (m.ID == b.ID || m.Addr == b.Addr) {
			replaced := event.Removal{Broker: m, Topics: int32(g.TopicCount()), LastHeard: s.lastHeard(m)}
			e.Replaced = append(e.Replaced, replaced)
		}
	}

	lease := c.Lease
	if lease.FilterServers == nil {
		lease.FilterServers = prev.FilterServers
	} else if len(lease.FilterServers) == 0 {
		lease.FilterServers = nil
	}
	lease.FirstSeen = asRecorded(lease.FirstSeen)
	if !e.Joined && lease.Lender == "" {
		lease.FirstSeen = prev.FirstSeen
	}
	if e.Joined || !sameLease(lease, prev.Lease) {
		e.Lease = &lease
	}
	if lease.Lender == "" {
		e.EndsLoan = prev.Lender
	}
	if c.Counts(s) {
		fresh := !taken || !known || prev.DataVersion != lease.DataVersion
		endsSuspicion := slices.ContainsFunc(e.Replaced, func(r event.Removal) bool {
			return r.Broker.Name == b.Name && s.isSuspect(r.Broker)
		})
		e.Topics = c.topicChange(s, fresh, endsSuspicion)
	}
	e.Group = c.groupChange(s, e.Topics.Lifted > 0)
	if g != nil && g.Cluster != b.Cluster && e.Joined {
		e.Clash = g.Cluster
	}
	return one(c.withinLimits(s, e))
}

func (c Register) refusal(s *State, holder event.Broker, taken bool) string {
	if !taken && c.namedTopics() == 1 && c.Lease.Lender == "" { // a loan is always the whole table
		return ReasonOneTopic
	}
	if !taken || holder.Addr == c.Broker.Addr {
		return ""
	}
	rival, ok := s.BrokerNamed(c.Broker.Cluster, holder.Addr, holder.Name)
	theirs := rival.DataVersion.StateVersion
	ours := c.Lease.DataVersion.StateVersion
	if ok && theirs > ours {
		return fmt.Sprintf("%s holds id %d with stateVersion %d, above this request's %d",
			holder.Addr, holder.ID, theirs, ours)
	}
	return ""
}

func sameLease(a, b event.Lease) bool {
	return a.HAServerAddr == b.HAServerAddr && a.DataVersion == b.DataVersion &&
		a.TimeoutMillis == b.TimeoutMillis && slices.Equal(a.FilterServers, b.FilterServers) &&
		a.From == b.From && a.Lender == b.Lender && a.FirstSeen.Equal(b.FirstSeen)
}

// groupChange returns the group as the registration leaves it, or nil if that is as it was.
func (c Register) groupChange(s *State, lifted bool) *event.Group {
	next := event.Group{Name: c.Broker.Name, Cluster: c.Broker.Cluster, Wiped: s.hasDrain(c.Broker.Name)}
	if g := s.Group(c.Broker.Name); g != nil {
		next = g.Group
	}
	i, member := slices.BinarySearch(next.Clusters, c.Broker.Cluster)
	if member && next.Zone == c.Zone && next.ActingMaster == c.ActingMaster && (!lifted || !next.Wiped) {
		return nil
	}
	if !member {
		next.Clusters = slices.Insert(slices.Clone(next.Clusters), i, c.Broker.Cluster)
	}
	next.Zone = c.Zone
	next.ActingMaster = c.ActingMaster
	next.Wiped = next.Wiped && !lifted
	return &next
}

// topicChange judges the body. Unless it is fresh (a new id or data version) it overrides neither an
// operator nor another writer.
func (c Register) topicChange(s *State, fresh, endsSuspicion bool) event.TopicChange {
	changes := writeSet{symbols: s.symbols}
	held := s.heldEntries(c.Broker.Name, endsSuspicion)
	differs := c.differingBuckets(s)
	if differs == nil {
		changes.expect(c.TopicsRead())
	}

	// Most topics have one of a few configurations, so each is judged once.
	var recent [queuesSlots]struct {
		judged     bool
		queues     event.Queues
		old        entryID
		transition transition
	}
	for t := range c.readTopics(s) {
		if differs != nil && !differs[t.hash(s.symbols).bucket()] {
			continue
		}
		oldID := held.find(t.id)
		known := &recent[queuesSlot(t.queues)]
		if !known.judged || known.old != oldID || known.queues != *t.queues {
			old := held.entry(oldID)
			known.judged = true
			known.queues = *t.queues
			known.old = oldID
			known.transition = changes.transition(old, c.nextEntry(s, old, *t.queues, fresh || oldID == noEntry))
		}
		changes.take(t.name, t.id, known.transition)
	}

	var removed []string
	if s.switches.DeleteTopicWithBrokerRegistration && len(c.Mappings) == 0 {
		removed = c.Missing(s)
	} else {
		for _, topic := range c.Unnamed {
			if id := held.findName(topic); id != noEntry {
				old := held.entry(id)
				next := old
				next.Unnamed = true
				changes.add(topic, old, next)
			}
		}
	}
	change := changes.finish()
	change.Removed = removed
	change.Mappings = c.newMappings(s, fresh)
	return change
}

// nextEntry returns what becomes of a topic's entry. A topic that is new to the group counts as fresh.
func (c Register) nextEntry(s *State, old event.Entry, q event.Queues, fresh bool) event.Entry {
	next := old
	if old.Reported.Attributes == "" && q.Attributes != "" && old.Reported.Numbers() == q.Numbers() {
		next.Reported = q // we only learn what was not known, so what an operator did stays
	}
	// Pieces of a split body can share a version, so the broker's own change counts without a new one.
	if fresh || next.Reported != q && old.Writer == c.Broker.Addr {
		next = c.entry(s, q)
		if old.Wiped && !fresh {
			wipe(&next)
		}
		if old.Withheld {
			withhold(&next)
		}
	}
	next.Unnamed = false
	return next
}

// entry returns what the registration writes for a topic.
func (c Register) entry(s *State, q event.Queues) event.Entry {
	e := event.Entry{Group: c.Broker.Name, Reported: q, Perm: q.Perm, Writer: c.Broker.Addr}
	if c.ActingMaster && c.Broker.ID != event.MasterID {
		e.Perm &^= event.PermWrite
	}
	if s.wipesNewEntries(e.Group, c.StickyWipe) {
		wipe(&e)
	}
	return e
}

// newMappings returns the mappings to store: all that differ if the body is fresh, and otherwise those
// of a topic that is coming back after its deletion.
func (c Register) newMappings(s *State, fresh bool) []event.Mapping {
	var changed []event.Mapping
	for _, m := range c.Mappings {
		m.Group = c.Broker.Name
		same := func(old event.Mapping) bool { return old.Group == m.Group && sameMapping(old, m) }
		if slices.ContainsFunc(s.Mappings(m.Topic), same) {
			continue
		}
		if _, held := s.Entries(m.Topic).Find(m.Group); fresh || !held {
			changed = append(changed, m)
		}
	}
	return changed
}

func sameMapping(a, b event.Mapping) bool {
	return a.BName == b.BName && a.InfoTopic == b.InfoTopic && a.Scope == b.Scope && a.Epoch == b.Epoch &&
		a.TotalQueues == b.TotalQueues && a.Dirty == b.Dirty && slices.Equal(a.Queues, b.Queues)
}

// Missing returns the topics that the sender's group holds and the body does not name, sorted.
func (c Register) Missing(s *State) []string {
	c = c.against(s)
	g := s.Group(c.Broker.Name)
	if c.Repeat != nil || g.TopicCount() == 0 {
		return nil
	}
	names := s.symbols.topics.all()
	named := make([]bool, len(names))
	for t := range c.readTopics(s) {
		if t.id < topicID(len(named)) {
			named[t.id] = true
		}
	}
	missing := slices.Grow([]string(nil), max(0, len(g.topics)-c.TopicsRead()))
	for _, id := range g.topics {
		if !named[id] {
			missing = append(missing, names[id].name)
		}
	}
	return missing
}
