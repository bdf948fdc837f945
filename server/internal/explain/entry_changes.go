package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/words"
)

// reportEntryChanges reports what took entries away or undid an operator's work, and returns the last
// of those sentences. Groups that one event changed in the same way share a finding.
func (x builder) reportEntryChanges(s *story) (last string, err error) {
	type cause struct {
		seq  uint64
		code string
	}
	groupsOf := map[cause][]string{}
	for _, group := range slices.Sorted(maps.Keys(s.lastChanges)) {
		change := s.lastChanges[group]
		key := cause{seq: change.event.Seq, code: change.code}
		groupsOf[key] = append(groupsOf[key], group)
	}
	causes := slices.SortedFunc(maps.Keys(groupsOf), func(a, b cause) int {
		return cmp.Or(cmp.Compare(a.seq, b.seq), cmp.Compare(a.code, b.code))
	})

	for i, key := range causes {
		groups := groupsOf[key]
		change := s.lastChanges[groups[0]]
		inDetail := len(causes)-i <= detailedChanges
		switch change.code {
		case codeWipeLifted:
			last, err = x.describeLift(change.event, groups, inDetail)
		case codeBroughtBack:
			last, err = x.describeReturn(change, groups, inDetail)
		case string(lifecycle.GroupLeft):
			last = change.describe(groups) + x.describeReturnWithout(groups)
		default:
			last = change.describe(groups)
		}
		if err != nil {
			return "", err
		}
		x.find(change.code, true, &change.event, "%s", last)
	}
	return last, nil
}

// detailedChanges is how many of the latest changes may cost replays of their own.
const detailedChanges = 2

// agentOf names what was behind an event that wrote or dropped an entry.
func agentOf(e event.Event) string {
	if d, ok := e.Data.(*event.Registered); ok {
		return "a registration of " + words.Broker(d.Broker)
	}
	if e.Kind() == event.NodeRebased {
		return "the replacement of the tables"
	}
	return words.Sender(e)
}

func (change entryChange) describe(groups []string) string {
	names := words.Some(groups)
	by := agentOf(change.event)
	switch change.code {
	case codeDeleted:
		return fmt.Sprintf("It was deleted from %s by %s.", names, by)
	case codeSwept:
		return fmt.Sprintf("It was swept from %s, whose registrations had stopped naming it.", names)
	case codeDropped:
		return fmt.Sprintf("It was dropped by %s that did not name it, under deleteTopicWithBrokerRegistration.", by)
	case codeRebased:
		return fmt.Sprintf("It lost %s when the tables were replaced whole: %s.",
			names, change.event.Data.(*event.Rebased).Detail)
	}
	wasLast := func(d lifecycle.Departure) bool { return d.Last && slices.Contains(groups, d.Broker.Name) }
	text := fmt.Sprintf("It lost %s when the last broker there, %s.", names, describeDepartures(change.event, wasLast))
	hung := func(d lifecycle.Departure) bool { return wasLast(d) && d.Cause == lifecycle.Hung }
	switch {
	case change.before.Withheld:
		return text + " Suspicion had already taken it out of writes."
	case !change.before.Wiped && slices.ContainsFunc(lifecycle.Departures(change.event), hung):
		return text + " Clients were sent to it for all that time."
	}
	return text
}

// describeReturn says what undid a deletion. In detail, it tells a broker that kept the topic from one that made
// it again.
func (x builder) describeReturn(change entryChange, groups []string, detail bool) (string, error) {
	deleted := fmt.Sprintf("It was deleted by %s in event %d, and ", words.Sender(change.undoes), change.undoes.Seq)
	broughtBack := fmt.Sprintf("%sbrought back on %s by %s", deleted, words.Some(groups), agentOf(change.event))
	d, isRegistration := change.event.Data.(*event.Registered)
	if !isRegistration || !detail {
		return broughtBack + ".", nil
	}

	then, err := x.TopicStateAt(change.undoes.Seq, "")
	if err != nil {
		return "", err
	}
	whole, err := x.Log.Event(change.event.Seq)
	if err != nil {
		return "", err
	}
	before, _ := then.BrokerNamed(d.Broker.Cluster, d.Broker.Addr, d.Broker.Name)
	switch {
	case d.Joined || d.Lease == nil || d.Lease.DataVersion == before.DataVersion:
		return broughtBack + ", which still has it.", nil
	case changesOthers(whole, x.Topic): // they may be all that made the data version new
		return broughtBack + ".", nil
	}
	return fmt.Sprintf("%screated anew on %s: by a producer's send through %s, as autoCreateTopicEnable allows, "+
		"or by updateTopic.", deleted, words.Broker(d.Broker), projections.TemplateTopic), nil
}

// changesOthers reports whether an event names another topic than the given one.
func changesOthers(e event.Event, topic string) bool {
	for other := range e.Topics() {
		if other != topic {
			return true
		}
	}
	return false
}

const cameBackWithout = " came back without it."

// describeReturnWithout names those of the groups that have a master again, though the topic is not on them.
func (x builder) describeReturnWithout(groups []string) string {
	back := slices.DeleteFunc(slices.Clone(groups), func(name string) bool {
		return !x.view.State.Group(name).HasMaster()
	})
	if len(back) == 0 {
		return ""
	}
	return " " + words.Some(back) + cameBackWithout
}

// describeLift says what undid a wipe and, in detail, what made the broker do that.
func (x builder) describeLift(lift event.Event, groups []string, detail bool) (string, error) {
	wipe, err := x.lastWipe(lift.Seq, groups[0])
	if err != nil {
		return "", err
	}
	text := "The wipe of " + words.Some(groups)
	if wipe != nil {
		text += fmt.Sprintf(" by %s in event %d", words.Sender(*wipe), wipe.Seq)
	}
	text += " was undone by " + agentOf(lift)
	if d, ok := lift.Data.(*event.Registered); !ok || d.Joined {
		return text + ".", nil
	}
	text += " with a new data version."
	if wipe != nil && detail {
		gained, err := x.gained(groups[0], wipe.Seq, lift.Seq)
		if err != nil {
			return "", err
		}
		text += describeGain(gained)
	}
	return text + " --sticky-wipe prevents this.", nil
}

// gained returns the topics that a group had after one event and not after an earlier one.
func (c *reader) gained(group string, from, to uint64) (topics []string, err error) {
	before, err := c.StateAt(from)
	if err != nil {
		return nil, err
	}
	after, err := c.StateAt(to)
	if err != nil {
		return nil, err
	}
	for topic := range after.Group(group).Topics() {
		if _, had := before.Entries(topic).Find(group); !had {
			topics = append(topics, topic)
		}
	}
	return topics, nil
}

func describeGain(topics []string) string {
	if len(topics) == 0 {
		return ""
	}
	var consumers []string
	for _, topic := range topics {
		if name, ok := strings.CutPrefix(topic, projections.RetryPrefix); ok {
			consumers = append(consumers, name)
		}
	}
	text := " The broker had gained " + words.Some(topics)
	if len(consumers) > 0 {
		text += ", as it does when consumer group " + words.Some(consumers) + " first connects"
	}
	return text + "."
}

// describeDepartures names those of an event's departures that fit, and says how they left.
func describeDepartures(e event.Event, fits func(lifecycle.Departure) bool) string {
	var names []string
	how := "left"
	for _, gone := range lifecycle.Departures(e) {
		if fits(gone) {
			names = append(names, words.Broker(gone.Broker))
			how = gone.Describe()
		}
	}
	if e.Kind() == event.BrokerUnregistered && e.Caller.Addr != "" {
		how += " (the request came from " + words.Sender(e) + ")"
	}
	return words.Some(names) + ", " + how
}
