package incidents

import (
	"cmp"
	"iter"
	"slices"

	"github.com/routelog/routelog/server/internal/clients"
	"github.com/routelog/routelog/server/internal/lookups"
)

// callerTable numbers the connections of one reading, their callers, and the applications of those.
// Several connections may be one Caller.
type callerTable struct {
	names *clients.Reader

	callerOf      []int // by connection
	callers       []clients.Caller
	applicationOf []int // by caller

	connectionNumbers  map[*lookups.Client]int
	callerNumbers      map[clients.Caller]int
	applicationNumbers map[string]int
}

func newCallerTable(names *clients.Reader) *callerTable {
	return &callerTable{
		names:              names,
		connectionNumbers:  map[*lookups.Client]int{},
		callerNumbers:      map[clients.Caller]int{},
		applicationNumbers: map[string]int{},
	}
}

// connection returns the number of a connection.
func (t *callerTable) connection(client *lookups.Client) int {
	connection, isNew := numberOf(t.connectionNumbers, client)
	if !isNew {
		return connection
	}
	named := t.names.CallerOf(client)
	caller, isNew := numberOf(t.callerNumbers, named)
	t.callerOf = append(t.callerOf, caller)
	if isNew {
		application, _ := numberOf(t.applicationNumbers, applicationName(named))
		t.callers = append(t.callers, named)
		t.applicationOf = append(t.applicationOf, application)
	}
	return connection
}

func applicationName(caller clients.Caller) string { return cmp.Or(caller.Application, caller.Host) }

// numberOf gives keys the numbers from 0, in the order in which they first come.
func numberOf[Key comparable](numbers map[Key]int, key Key) (number int, isNew bool) {
	number, known := numbers[key]
	if !known {
		number = len(numbers)
		numbers[key] = number
	}
	return number, !known
}

// tally is who held the bad answers of one incident. A list of incidents may have millions of hits, so they are kept
// by the numbers of a callerTable.
type tally struct {
	*callerTable
	record  *record
	bounds  answerBounds
	reading *lookups.Reading // of the incident's period

	held   []badRouteHeld   // by caller; without an answer if it was not hit
	help   []connectionHelp // by connection
	topics []callerTopics   // by caller; nil if they are not wanted
}

type connectionHelp struct {
	agentHelp
	wasHit bool
}

// callerTopics is the topics on which a caller was hit.
type callerTopics struct {
	first []string
	count int
	last  string
}

func newTally(r *record, reading *lookups.Reading, callers *callerTable) *tally {
	return &tally{
		callerTable: callers,
		record:      r,
		bounds:      boundsOf(r.BadAnswers),
		reading:     reading,
		held:        make([]badRouteHeld, 0, len(reading.Clients)),
		help:        make([]connectionHelp, 0, len(reading.Clients)),
	}
}

// fill walks a reading's uses once, for all the tallies. They must share their callerTable, and the index must have
// their topics.
func (c *reader) fill(reading *lookups.Reading, topics *topicIndex, tallies ...*tally) error {
	if len(reading.Clients) == 0 {
		return nil
	}
	usesOf := reading.UsesByTopic()
	now := lookups.MillisOf(c.Now)
	var connections []int
	for place, sets := range answersByTopic(tallies, topics) {
		if len(sets) == 0 {
			continue
		}
		if err := c.Pace(); err != nil {
			return err
		}
		since := never
		for _, bad := range sets {
			since = min(since, lookups.MillisOf(bad.tally.record.Start))
		}
		topic := topics.names[place]
		uses := usesOf(topic, since)

		connections = connections[:0]
		for i := range uses {
			connections = append(connections, tallies[0].connection(uses[i].Client))
		}
		for _, bad := range sets {
			for i, use := range uses {
				if !bad.tally.reading.Cut(&use) {
					continue
				}
				if held, ok := bad.heldBy(&use, now); ok {
					bad.tally.add(connections[i], topic, held)
				}
			}
		}
	}
	return nil
}

// answersByTopic returns the bad answers of each topic in an index, in one set for each incident that has some.
func answersByTopic(tallies []*tally, topics *topicIndex) [][]answerSet {
	byTopic := make([][]answerSet, len(topics.names))
	for _, t := range tallies {
		for i := range t.record.BadAnswers {
			x := timed(&t.record.BadAnswers[i])
			for _, place := range topics.placesOf(x.badAnswer) {
				sets := &byTopic[place]
				if n := len(*sets); n == 0 || (*sets)[n-1].tally != t {
					*sets = append(*sets, answerSet{tally: t})
				}
				set := &(*sets)[len(*sets)-1]
				set.answers = append(set.answers, x)
			}
		}
	}
	return byTopic
}

// add notes that a connection held a bad route. The topics come in order.
func (t *tally) add(connection int, topic string, held badRouteHeld) {
	help := itemAt(&t.help, connection)
	*help = connectionHelp{agentHelp: help.joined(held.help), wasHit: true}

	caller := t.callerOf[connection]
	itemAt(&t.held, caller).join(held)
	if t.topics == nil {
		return
	}
	if topics := itemAt(&t.topics, caller); topics.count == 0 || topics.last != topic {
		topics.last = topic
		topics.count++
		if len(topics.first) < namedInList {
			topics.first = append(topics.first, topic)
		}
	}
}

// itemAt lengthens a list until it has item i.
func itemAt[Item any](list *[]Item, i int) *Item {
	if i >= len(*list) {
		*list = slices.Grow(*list, i+1-len(*list))[:i+1]
	}
	return &(*list)[i]
}

func (t *tally) hitCallers() []int {
	callers := make([]int, 0, len(t.held))
	for caller := range t.held {
		if t.held[caller].answer != nil {
			callers = append(callers, caller)
		}
	}
	return callers
}

// lastFirst orders callers, the last to recover first.
func (t *tally) lastFirst(i, j int) int {
	if order := cmp.Compare(t.held[j].until, t.held[i].until); order != 0 {
		return order
	}
	a, b := &t.callers[i], &t.callers[j]
	if a.Host != b.Host {
		return cmp.Compare(a.Host, b.Host)
	}
	return cmp.Or(cmp.Compare(a.Language, b.Language), cmp.Compare(a.Version, b.Version),
		cmp.Compare(a.Identity, b.Identity), cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Application, b.Application))
}

// ofLastApplications returns the callers that belong to the last few applications to recover.
func (t *tally) ofLastApplications(callers []int, few int) (selected []int) {
	var last []int // in order: the last caller of each of those applications
	placeOf := func(caller int) int {
		return slices.IndexFunc(last, func(other int) bool { return t.applicationOf[other] == t.applicationOf[caller] })
	}
	for _, caller := range callers {
		rival := placeOf(caller)
		if rival < 0 && len(last) == few {
			rival = few - 1
		}
		switch {
		case rival < 0:
			last = append(last, caller)
		case t.lastFirst(caller, last[rival]) < 0:
			last[rival] = caller
		default:
			continue
		}
		slices.SortFunc(last, t.lastFirst)
	}
	for _, caller := range callers {
		if placeOf(caller) >= 0 {
			selected = append(selected, caller)
		}
	}
	return selected
}

func (t *tally) countApplications(callers []int) (count int) {
	seen := make([]bool, len(t.applicationNumbers))
	for _, caller := range callers {
		if !seen[t.applicationOf[caller]] {
			seen[t.applicationOf[caller]] = true
			count++
		}
	}
	return count
}

// agentEffects yields what the agent did for each Java connection that was hit, with its caller.
func (t *tally) agentEffects() iter.Seq2[int, AgentEffect] {
	return func(yield func(int, AgentEffect) bool) {
		for connection, help := range t.help {
			caller := t.callerOf[connection]
			if help.wasHit && t.callers[caller].MayHaveAgent() && !yield(caller, help.effect()) {
				return
			}
		}
	}
}

// list sorts some callers, and returns their hits.
func (t *tally) list(callers []int) []HitClient {
	slices.SortFunc(callers, t.lastFirst)
	list := make([]HitClient, len(callers))
	listed := make([]*HitClient, len(t.held)) // by caller
	for i, caller := range callers {
		list[i] = HitClient{Caller: t.callers[caller], Hit: t.held[caller].hit()}
		if t.topics != nil {
			list[i].Topics = t.topics[caller].first
			list[i].TopicCount = t.topics[caller].count
		}
		listed[caller] = &list[i]
	}
	for caller, effect := range t.agentEffects() {
		if listed[caller] != nil {
			listed[caller].Agent.add(effect)
		}
	}
	return list
}
