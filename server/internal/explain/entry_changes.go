package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/lookups"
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
		if change.code == codeWipeLifted {
			inDetail := len(causes)-i <= detailedChanges
			last, err = x.describeLift(change.event, groups, inDetail)
			if err != nil {
				return "", err
			}
		} else {
			last = change.describe(groups)
		}
		x.find(change.code, true, &change.event, "%s", last)
	}
	return last, nil
}

// detailedChanges is how many of the latest changes may cost replays of their own.
const detailedChanges = 2

// agentOf names what was behind an event that wrote or dropped an entry.
func agentOf(e event.Event) string {
	switch d := e.Data.(type) {
	case *event.Registered:
		return "a registration of " + words.Broker(d.Broker)
	case *event.Rebased:
		return "the replacement of the tables"
	case *event.Heartbeat, *event.Unregistered, *event.Expired, *event.Closed, *event.Refused, *event.TopicAdded,
		*event.TopicRemoved, *event.Retracted, *event.WriteWiped, *event.WriteAdded, *event.KeyPut, *event.KeyDeleted,
		*event.Configured, *event.Started, *event.Stopped,
		*event.Suspected, *event.Cleared, *event.Drained, *event.Undrained, *event.Contested:
		// Whoever sent these is behind them.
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
		return fmt.Sprintf("It lost %s when the tables were replaced whole: %s.", names, change.event.Data.(*event.Rebased).Detail)
	case codeBroughtBack:
		if change.event.Kind() == event.BrokerRegistered {
			by += ", which still has it"
		}
		return fmt.Sprintf("It was deleted by %s in event %d, and brought back on %s by %s.", words.Sender(change.undoes), change.undoes.Seq, names, by)
	}
	last := removed(change.event, func(r event.Removal) bool { return r.Last && slices.Contains(groups, r.Broker.Name) })
	text := fmt.Sprintf("It lost %s when the last broker there, %s, %s.", names, last, howLeft(change.event))
	expired, ok := change.event.Data.(*event.Expired)
	switch {
	case change.withheld:
		return text + " Suspicion had already taken it out of writes."
	case ok && !expired.AtStart && expired.Lender == "":
		return text + " Clients were sent to it for all that time."
	}
	return text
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
		if name, ok := strings.CutPrefix(topic, lookups.RetryPrefix); ok {
			consumers = append(consumers, name)
		}
	}
	text := " The broker had gained " + words.Some(topics)
	if len(consumers) > 0 {
		text += ", as it does when consumer group " + words.Some(consumers) + " first connects"
	}
	return text + "."
}

// removed names the brokers that an event removed and that fit.
func removed(e event.Event, fits func(event.Removal) bool) string {
	var names []string
	for _, r := range e.Removals() {
		if fits(r) {
			names = append(names, words.Broker(r.Broker))
		}
	}
	return words.Some(names)
}

// howLeft completes a sentence about a broker that the event removed.
func howLeft(e event.Event) string {
	switch d := e.Data.(type) {
	case *event.Expired:
		if d.AtStart {
			return "was not recovered at this node's start: its last sign of life was " + words.Lasting(words.Millis(d.SilentMillis)) + " old"
		}
		if d.Lender != "" {
			return "was borrowed from peer " + d.Lender + ", and the loan ended"
		}
		return "expired after " + words.Lasting(words.Millis(d.SilentMillis)) + " of silence"
	case *event.Closed:
		return "went without unregistering: its connection " + words.CloseVerb(d.Reason)
	case *event.Unregistered:
		if e.Caller == (event.Caller{}) {
			return "unregistered from the peer that lent it, as at a clean shutdown"
		}
		return "was unregistered by " + words.Sender(e) + ", as at a clean shutdown"
	case *event.Registered:
		return "registered as " + words.Broker(d.Broker)
	case *event.Heartbeat, *event.Refused, *event.TopicAdded, *event.TopicRemoved, *event.Retracted, *event.WriteWiped,
		*event.WriteAdded, *event.KeyPut, *event.KeyDeleted, *event.Configured, *event.Started, *event.Stopped,
		*event.Rebased, *event.Suspected, *event.Cleared, *event.Drained, *event.Undrained, *event.Contested:
		// These remove no broker.
	}
	return "left"
}
