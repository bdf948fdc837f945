package projections

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
)

// Verdict is what suspicion does to a suspect group's entry for one topic.
type Verdict string

// The verdicts. Only VerdictWithhold changes a route.
const (
	VerdictNone         Verdict = ""              // the group is not suspect, or takes no writes of the topic anyway
	VerdictWithhold     Verdict = "withhold"      // the entry loses its write bit, unless the suspicion has a restraint
	VerdictLastWritable Verdict = "last-writable" // no healthy broker takes the topic's writes
	VerdictOrdered      Verdict = "ordered"       // a shorter queue list would move the topic's sharding keys
	VerdictOrderUnknown Verdict = "order-unknown" // a broker of the topic does not say whether it is ordered
	VerdictExempt       Verdict = "exempt"        // the topic matches an exempt pattern
)

// Verdict returns what suspicion does to a group's entry for a topic.
func (s *State) Verdict(topic, group string) Verdict {
	suspicion, isSuspect := s.Suspicion(group)
	entry, held := s.Entries(topic).Find(group)
	if !isSuspect || !held {
		return VerdictNone
	}
	return newSuspicionRules(s).readRoute(topic).verdict(entry, suspicion)
}

// Verdicts walks a suspect group's topics, each with its Verdict. It yields nothing for another group.
func (s *State) Verdicts(group string) iter.Seq2[string, Verdict] {
	return func(yield func(string, Verdict) bool) {
		suspicion, isSuspect := s.Suspicion(group)
		if !isSuspect {
			return
		}
		j := newSuspicionRules(s)
		for topic, entry := range s.EntriesOf(group) {
			verdict := VerdictWithhold
			if !entry.Withheld {
				verdict = j.readRoute(topic).verdict(entry, suspicion)
			}
			if !yield(topic, verdict) {
				return
			}
		}
	}
}

// traits is what the rules need to know of an entry, or of any entry in a row.
type traits uint8

const (
	traitWritable     traits = 1 << iota // it has the write bit, and queues to write to
	traitOrdered                         // its broker says that the topic is ordered
	traitOrderUnknown                    // its broker does not say
	traitWithheld                        // suspicion has taken its write bit

	// A writable entry gets these from its group.
	traitHealthy   // the group has a master that is not suspect
	traitCandidate // suspicion could take its write bit
)

// ownTraits returns the traits that do not depend on the state of the entry's group.
func ownTraits(e event.Entry) traits {
	var t traits
	switch {
	case e.Withheld:
		t |= traitWithheld
	case e.Perm&event.PermWrite != 0 && e.Reported.Write > 0:
		t |= traitWritable
	}
	if e.Reported.Ordered {
		t |= traitOrdered
	}
	if e.Reported.OrderUnknown {
		t |= traitOrderUnknown
	}
	return t
}

// suspicionRules decides which entries lose the write bit. It looks at each group once, so that a row costs
// little more than reading it.
type suspicionRules struct {
	s       *State
	symbols entrySymbols
	briefs  []entryBrief
	groups  []traits          // by groupID: the traits of the group's writable entries, or 0 until they are needed
	room    [shortRow]entryID // for the row of the latest readRow
}

func newSuspicionRules(s *State) *suspicionRules {
	y := s.symbols
	return &suspicionRules{
		s:       s,
		symbols: y.entries.all(),
		briefs:  y.briefs.all(),
		groups:  make([]traits, y.groupCount()),
	}
}

func (j *suspicionRules) traitsOf(id entryID) traits {
	brief := j.briefs[id]
	if brief.traits&traitWritable == 0 {
		return brief.traits
	}
	if j.groups[brief.group] == 0 {
		j.groups[brief.group] = j.findGroupTraits(j.s.groupsByID.get(uint32(brief.group)))
	}
	return brief.traits | j.groups[brief.group]
}

func (j *suspicionRules) findGroupTraits(g *Group) traits {
	suspicion, isSuspect := j.s.Suspicion(g.Name)
	switch {
	case isSuspect && suspicion.Restraint == "":
		return traitWritable | traitCandidate
	case !isSuspect && g.HasMaster():
		return traitWritable | traitHealthy
	}
	return traitWritable
}

// routeTraits is what the rules need to know of a topic's route. It lasts until the next readRow.
type routeTraits struct {
	topic  string
	number topicID // only from readGroup
	ids    []entryID
	traits traits
}

func (j *suspicionRules) readRoute(topic string) routeTraits {
	return j.readRow(topic, j.s.Entries(topic))
}

func (j *suspicionRules) readRow(topic string, row Row) routeTraits {
	t := routeTraits{topic: topic, ids: row.peek(&j.room)}
	for _, id := range t.ids {
		t.traits |= j.traitsOf(id)
	}
	if j.s.hasFixedQueues(topic) {
		t.traits |= traitOrdered
	}
	return t
}

// readGroup walks a group's topics by name, each with the group's entry.
func (j *suspicionRules) readGroup(g *Group) iter.Seq2[routeTraits, event.Entry] {
	return func(yield func(routeTraits, event.Entry) bool) {
		names := j.s.symbols.topics.all()
		for _, topic := range g.topics {
			route := j.readRow(names[topic].name, j.s.row(topic))
			route.number = topic
			own := route.ids[placeOfGroup(j.briefs, route.ids, g.key.id)]
			if !yield(route, j.symbols[own].entry) {
				return
			}
		}
	}
}

func (t routeTraits) verdict(e event.Entry, suspicion event.Suspicion) Verdict {
	giveBack(&e)
	switch {
	case e.Perm&event.PermWrite == 0 || e.Reported.Write <= 0 || strings.HasPrefix(t.topic, MemberPrefix):
		return VerdictNone
	case t.traits&traitOrdered != 0:
		return VerdictOrdered
	case IsExempt(suspicion.Exempt, t.topic):
		return VerdictExempt
	case t.traits&traitOrderUnknown != 0:
		return VerdictOrderUnknown
	case t.traits&traitHealthy == 0:
		return VerdictLastWritable
	}
	return VerdictWithhold
}

// correction is an entry that is not as the rules want it.
type correction struct {
	topic     string
	old, next event.Entry
}

// corrections judges the topics of an event. It relies on the restraints and exempt topics having been applied.
func (j *suspicionRules) corrections(topics []string) []correction {
	var corrections []correction
	for _, topic := range topics {
		route := j.readRoute(topic)
		maybeWrong := traitWithheld
		if route.traits&(traitHealthy|traitOrdered|traitOrderUnknown) == traitHealthy {
			maybeWrong = traitCandidate
		}
		if route.traits&maybeWrong == 0 {
			continue
		}
		for _, id := range route.ids {
			if j.traitsOf(id)&maybeWrong == 0 {
				continue
			}
			old := j.symbols[id].entry
			suspicion, _ := j.s.Suspicion(old.Group)
			if next := route.wanted(old, suspicion); next != old {
				corrections = append(corrections, correction{topic: topic, old: old, next: next})
			}
		}
	}
	return corrections
}

// wanted returns a suspect group's entry as the rules want it.
func (t routeTraits) wanted(e event.Entry, suspicion event.Suspicion) event.Entry {
	giveBack(&e)
	if suspicion.Restraint == "" && t.verdict(e, suspicion) == VerdictWithhold {
		withhold(&e)
	}
	return e
}

// givingBack returns those of the corrections that give back a write bit, as they apply to an earlier State.
func givingBack(corrections []correction, earlier *State) []correction {
	var kept []correction
	for _, c := range corrections {
		if held, _ := earlier.Entries(c.topic).Find(c.old.Group); held.Withheld && !c.next.Withheld {
			c.old = held
			c.next = held
			giveBack(&c.next)
			kept = append(kept, c)
		}
	}
	return kept
}

// revisions returns an event for each group that has corrections. To count the topics that a group keeps writable would
// take a walk over all of them, for each group that shares a topic with a new suspect. So these events leave that out.
func revisions(base *State, corrections []correction) []event.Payload {
	byGroup := map[string]*writeSet{}
	growth := map[string]int{} // of each group's withheld topics
	for _, c := range corrections {
		if byGroup[c.old.Group] == nil {
			byGroup[c.old.Group] = &writeSet{symbols: base.symbols}
		}
		byGroup[c.old.Group].add(c.topic, c.old, c.next)
		if c.next.Withheld {
			growth[c.old.Group]++
		} else {
			growth[c.old.Group]--
		}
	}

	var events []event.Payload
	for _, name := range slices.Sorted(maps.Keys(byGroup)) {
		suspicion, _ := base.Suspicion(name)
		e := &event.Suspected{Suspicion: suspicion, Revised: true, Topics: byGroup[name].finish()}
		e.Withheld = int32(base.Group(name).WithheldTopics() + growth[name])
		events = append(events, e)
	}
	return events
}

// count adds a topic to an event's numbers. They leave out the topics that RocketMQ makes for itself, unless those
// are withheld.
func (j *suspicionRules) count(e *event.Suspected, route routeTraits, entry event.Entry) {
	verdict := route.verdict(entry, e.Suspicion)
	switch {
	case verdict == VerdictWithhold:
		e.Withheld++
	case verdict == VerdictNone || OwnTopic(route.topic, &j.s.Group(entry.Group).Group):
	case verdict == VerdictLastWritable:
		e.LastWritable++
	default:
		e.Ordered++
	}
}
