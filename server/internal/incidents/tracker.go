package incidents

import (
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/server/internal/routes"
)

const (
	// A fault joins an open incident if it is seen this soon after that incident's latest fault.
	joinWithin = 10 * time.Second
	// Brokers that hang together expire as far apart as their last registrations were.
	hungJoinWithin = 35 * time.Second
	// pausesKept is how many of a group's latest pauses in taking writes are remembered.
	pausesKept = 8
	// maxPausedGroups bounds the groups with such a memory, since names may come and go without end.
	maxPausedGroups = 10_000
)

// tracker turns changes of the tables into incidents. It has no clock and does no I/O.
//
// A master that hangs or is lost is always a fault, until its group has a healthy master again. Any other event is a
// fault only if it hurts a topic: leaves one that took writes with no route or no write queue. Topics that RocketMQ makes
// for itself never count. An incident ends when its faults and its topics are all mended.
type tracker struct {
	Open     []*openIncident   // oldest first
	Finished []*record // in the order of their ends

	faulty map[string]*openFault // by group
	hurt   map[string]*topicOutage    // by topic
	Pauses map[string][]span  // by group: when it took no writes, oldest first

	contested map[event.Broker]*openIncident // by namesake

	Grown   int // how much the open incidents may have grown since tidy last looked at them
	MostOpen int // the size that they may have together
}

func newTracker() *tracker {
	return &tracker{
		faulty:    map[string]*openFault{},
		hurt:      map[string]*topicOutage{},
		Pauses:    map[string][]span{},
		contested: map[event.Broker]*openIncident{},
	}
}

// tableChange is an event with the tables around it.
type tableChange struct {
	event.Event
	before, after *projections.State
	// lastHeard is set for a connection that was closed as idle: the last sign of life of each of its brokers.
	lastHeard map[event.Broker]time.Time

	groups, topics []string      // those that it may have changed
	incident       *openIncident // the one that the event's new faults belong to; nil until there is one
}

func (t *tracker) step(c *tableChange) {
	t.giveUpBefore(c.Time)
	c.groups, c.topics = projections.Affected(c.before, c.after, c.Event)
	if suspected, ok := c.Data.(*event.Suspected); ok {
		c.groups = []string{suspected.Broker.Name} // even if no route changes
	}
	if cleared, ok := c.Data.(*event.Cleared); ok {
		c.groups = []string{cleared.Broker.Name}
	}

	faults := faultsOf(c)
	for _, f := range faults {
		if f.Cause == causeHung || f.Cause == causeLost {
			t.addFault(c, f)
		}
	}
	t.judgeTopics(c, faults)
	t.judgeFaults(c)
	t.judgeContests(c)
	for _, group := range c.groups {
		t.notePause(c, group)
	}

	for _, in := range slices.Clone(t.Open) {
		if query.MayEndOutage(c.Event) || c.Kind() == event.NodeStopped {
			in.addStep(c.Event)
		}
		if in.Unresolved == 0 {
			t.finish(in, c.Time.UTC())
		}
	}
	t.keepWithinLimits(c)
}

// incidentFor returns the incident that a new fault joins or begins.
func (t *tracker) incidentFor(c *tableChange, f groupFault) *openIncident {
	if c.incident != nil {
		return c.incident
	}
	for _, in := range slices.Backward(t.Open) {
		first := in.Faults[0]
		if first.Cause == causeNamesake {
			continue
		}
		within := joinWithin
		if f.Cause == causeHung && first.Cause == causeHung && c.Kind() != event.BrokerSuspected {
			within = hungJoinWithin
		}
		// Most deletions are meant, and are never mended. They must not keep another incident open.
		if c.Time.Sub(in.LastJoin) <= within && (f.Cause == causeDeleted) == (first.Cause == causeDeleted) {
			c.incident = in
			break
		}
	}
	if c.incident == nil {
		c.incident = &openIncident{first: event.Event{Seq: c.Seq, ID: c.ID, Time: c.Time}}
		t.Open = append(t.Open, c.incident)
	}
	c.incident.LastJoin = c.Time
	return c.incident
}

// addFault returns the incident of the fault. A suspect that is then removed is one fault, and not two.
func (t *tracker) addFault(c *tableChange, f groupFault) *openIncident {
	group := f.Broker.Name
	if earlier := t.faulty[group]; earlier != nil && earlier.Broker == f.Broker {
		return earlier.incident
	}
	in := t.incidentFor(c, f)
	in.addStep(c.Event)
	if slices.ContainsFunc(in.Faults, func(o *openFault) bool { return o.written == nil && o.Cause == f.Cause && o.Broker == f.Broker }) {
		return in
	}
	fault := &openFault{groupFault: f, incident: in}
	in.Faults = append(in.Faults, fault)
	if f.Broker.Addr == "" {
		return in
	}

	t.faulty[group] = fault
	in.Unresolved++
	t.findWritten(c, fault)
	return in
}

// findWritten finds the topics whose routes wrote to a master when its fault began.
func (t *tracker) findWritten(c *tableChange, f *openFault) {
	g := c.before.Group(f.Broker.Name)
	longAgo := func(p point) bool { return f.Began.Sub(p.Time) > lookups.Lapse } // every client has polled since
	pauses := slices.DeleteFunc(slices.Clone(t.Pauses[g.Name]), func(s span) bool { return s.ended() && longAgo(s.To) })
	written := f.incident.newOutage(badAnswer{Held: f.Cause, Group: g.Name, Except: pauses, From: f.Began})
	f.written = []*topicOutage{written}

	// Clients may still hold a route from before a drain that is recent, or that came after the broker hung.
	var drained point
	if n := len(pauses); n > 0 && !pauses[n-1].ended() && !longAgo(pauses[n-1].From) {
		drained = pauses[n-1].From
	}
	master, _ := c.after.Group(g.Name).Member(event.MasterID)
	for topic, entry := range c.before.EntriesOf(g.Name) {
		switch _, write := routes.UsableQueues(g, entry); {
		case projections.OwnTopic(topic, &g.Group):
		case write > 0 && master != f.Broker && drained.Seq == 0:
			written.recover(topic, pointOf(c.Event)) // as judgeWritten would, without listing them twice
		case write > 0:
			written.Open.add(topic)
		case entry.Wiped && entry.Reported.Perm&event.PermWrite != 0 && drained.Seq != 0:
			written.recover(topic, drained)
		}
	}
}

// judgeTopics finds the topics that the event hurt, and those that it mended.
func (t *tracker) judgeTopics(c *tableChange, faults []groupFault) {
	type beginning struct {
		incident *openIncident
		held     string
	}
	begun := map[beginning]*topicOutage{}
	blamed := map[string]*openIncident{} // by group

	for _, topic := range c.topics {
		held := troubleOf(c.after, topic)
		var in *openIncident
		switch earlier := t.hurt[topic]; {
		case earlier != nil && earlier.Held != held:
			in = earlier.incident
			earlier.recover(topic, pointOf(c.Event))
			delete(t.hurt, topic)
			in.Unresolved--
			in.addStep(c.Event)
		case earlier == nil && held != "":
			in = t.blame(c, faults, topic, blamed)
		}
		if in == nil || held == "" {
			continue
		}

		key := beginning{incident: in, held: held}
		if begun[key] == nil {
			begun[key] = in.newOutage(badAnswer{Held: held, HandedOut: span{From: pointOf(c.Event)}, From: c.Time.UTC()})
		}
		begun[key].Open.add(topic)
		t.hurt[topic] = begun[key]
		in.Unresolved++
	}
}

// blame adds the faults that took a topic's write queues, and returns their incident. It returns nil if the topic had
// none, or is RocketMQ's own.
func (t *tracker) blame(c *tableChange, faults []groupFault, topic string, blamed map[string]*openIncident) *openIncident {
	var in *openIncident
	for g, entry := range c.before.Parts(c.before.Entries(topic), false) {
		if _, write := routes.UsableQueues(g, *entry); write == 0 {
			continue
		}
		if projections.OwnTopic(topic, &g.Group) {
			return nil
		}
		i := slices.IndexFunc(faults, func(f groupFault) bool { return f.Broker.Name == g.Name })
		if i < 0 {
			continue
		}
		if blamed[g.Name] == nil {
			blamed[g.Name] = t.addFault(c, faults[i])
		}
		in = blamed[g.Name]
	}
	return in
}

// troubleOf returns heldNoRoute, heldUnwritable, or "" for a topic that takes writes.
func troubleOf(state *projections.State, topic string) string {
	row := state.Entries(topic)
	if row.Len() == 0 {
		return heldNoRoute
	}
	for g, entry := range state.Parts(row, false) {
		if _, write := routes.UsableQueues(g, *entry); write > 0 {
			return ""
		}
	}
	return heldUnwritable
}

// judgeFaults follows the groups whose master is at fault, until they are healthy again.
func (t *tracker) judgeFaults(c *tableChange) {
	// Whatever makes a group healthy, a registration or the end of a suspicion, has it among the event's groups.
	for _, group := range c.groups {
		fault := t.faulty[group]
		if fault == nil {
			continue
		}
		master, hasMaster := c.after.Group(group).Member(event.MasterID)
		_, suspect := c.after.Suspicion(group)
		healthy := hasMaster && !suspect
		fault.judgeWritten(c, !healthy && master == fault.Broker)
		fault.incident.addStep(c.Event)
		if !healthy {
			continue
		}

		if master.Addr == fault.Broker.Addr {
			for _, d := range fault.written {
				d.Back = c.Time.UTC()
			}
		}
		delete(t.faulty, group)
		fault.incident.Unresolved--
	}
}

// judgeWritten finds the routes that no longer write to the faulty master, and those that do so again. Suspicion gives a
// topic back when its other brokers fail too.
func (f *openFault) judgeWritten(c *tableChange, stillRouted bool) {
	g := c.after.Group(f.Broker.Name)
	writes := func(topic string) bool {
		if !stillRouted {
			return false
		}
		entry, _ := c.after.Entries(topic).Find(g.Name)
		_, write := routes.UsableQueues(g, entry)
		return write > 0
	}
	for _, d := range f.written {
		for topic := range d.Open.all() {
			if !writes(topic) {
				d.recover(topic, pointOf(c.Event))
			}
		}
	}

	var again *topicOutage
	for _, topic := range c.topics {
		if !writes(topic) || f.isWritten(topic) || projections.OwnTopic(topic, &g.Group) {
			continue
		}
		if again == nil {
			again = f.incident.newOutage(badAnswer{
				Held:      f.Cause,
				Group:     g.Name,
				HandedOut: span{From: pointOf(c.Event)},
				From:      c.Time.UTC(),
			})
			f.written = append(f.written, again)
		}
		again.Open.add(topic)
	}
}

// notePause keeps when a group took no writes. A client that was given its route then holds none that writes to it.
func (t *tracker) notePause(c *tableChange, group string) {
	takesWrites := func(state *projections.State) bool {
		g := state.Group(group)
		return g.HasMaster() && !g.Wiped && g.WithheldTopics() == 0
	}
	pauses := t.Pauses[group]
	switch before, after := takesWrites(c.before), takesWrites(c.after); {
	case before == after:
		return
	case before:
		pauses = append(pauses, span{From: pointOf(c.Event)})
	case len(pauses) == 0:
		pauses = []span{{To: pointOf(c.Event)}}
	default:
		pauses[len(pauses)-1].To = pointOf(c.Event)
	}
	if len(t.Pauses) >= maxPausedGroups {
		clear(t.Pauses)
	}
	t.Pauses[group] = pauses[max(0, len(pauses)-pausesKept):]
}

// giveUpBefore ends the incidents that have been followed for long enough.
func (t *tracker) giveUpBefore(now time.Time) {
	for len(t.Open) > 0 && t.Open[0].deadline().Before(now) {
		t.giveUp(t.Open[0], t.Open[0].deadline())
	}
}

// giveUp ends an incident that is not mended.
func (t *tracker) giveUp(in *openIncident, end time.Time) {
	t.finish(in, end)
	for _, f := range in.Faults {
		if t.faulty[f.Broker.Name] == f {
			delete(t.faulty, f.Broker.Name)
		}
	}
	for _, d := range in.damages {
		for topic := range d.Open.all() {
			if t.hurt[topic] == d {
				delete(t.hurt, topic)
			}
		}
	}
}

func (t *tracker) finish(in *openIncident, end time.Time) {
	t.Open = slices.DeleteFunc(t.Open, func(other *openIncident) bool { return other == in })
	t.Finished = append(t.Finished, in.toRecord(end))
}

// records returns every incident, as it stands.
func (t *tracker) records() []*record {
	records := slices.Clone(t.Finished)
	for _, in := range t.Open {
		records = append(records, in.toRecord(time.Time{}))
	}
	return records
}
