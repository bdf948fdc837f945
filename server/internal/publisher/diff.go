package publisher

import (
	"encoding/binary"
	"reflect"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/internal/routes"
	"github.com/routelog/routelog/server/remoting"
)

// fewGroups is how many groups are looked up in a row, rather than the row walked.
const fewGroups = 8

// diff is how the routes of two states differ: as a whole in its Delta, and topic by topic.
type diff struct {
	feed.Delta
	after  *projections.State
	topics []topicDiff
}

type topicDiff struct {
	name    string
	outcome *outcome
}

// outcome is what happened to a route. Unlike routes too have only a few outcomes in one event, so topics
// share them.
type outcome struct {
	verb      feed.Verb
	withRoute bool     // a route message carries the route
	groups    []string // those that differ
	fields    []byte   // what route messages with this outcome have in common, once one is sent
}

// outcomeKey tells outcomes apart.
type outcomeKey struct {
	verb      feed.Verb
	withRoute bool
	bundle    *bundle // the groups whose entries differ
	regrouped string  // the other groups that differ, each as its place in differ.regrouped
}

func isEmpty(d *feed.Delta) bool { return len(d.Groups)+len(d.Marks)+len(d.Queues)+len(d.Extras) == 0 }

// diffEvent returns what one event did to routes and marks.
func diffEvent(before, after *projections.State, e event.Event) *diff {
	groups, topics := projections.Affected(before, after, e)
	d := diffTopics(before, after, groups, topics)
	d.Marks = marksChangedBy(before, after, e)
	d.attribute(e)
	return d
}

// attribute says what and who caused the difference, if there is any.
func (d *diff) attribute(e event.Event) {
	if isEmpty(&d.Delta) {
		return
	}
	d.Causes = causes(e)
	if e.AdminWrite() {
		d.Caller = e.Caller
	}
}

// diffTopics returns how some topics' routes differ. groups are all that may differ in them.
func diffTopics(before, after *projections.State, groups, topics []string) *diff {
	d := newDiffer(before, after, groups)
	d.topics = make([]topicDiff, 0, len(topics))
	for _, topic := range topics {
		d.addTopic(topic)
	}
	d.Queues = d.bundles.queues()
	return &d.diff
}

// allRoutes returns the routes of some topics, or with none of all. It has every mark.
func allRoutes(s *projections.State, topics []string) *feed.Delta {
	var groups []string
	for g := range s.Groups() {
		groups = append(groups, g.Name)
	}
	d := newDiffer(projections.Empty(), s, groups)
	for _, topic := range topics {
		d.addTopic(topic)
	}
	if len(topics) == 0 {
		for topic := range s.Topics("") {
			d.addTopic(topic)
		}
	}
	d.Queues = d.bundles.queues()
	d.Marks = changedMarks(projections.Empty(), s, mayHaveMarks(s)...)
	return new(d.Delta) // a copy, so that the differ can be freed
}

// differ builds a diff.
type differ struct {
	diff
	before     *projections.State
	candidates []string              // the groups that may differ
	regrouped  map[string]regrouping // those whose brokers do
	bundles    bundles
	outcomes   map[outcomeKey]*outcome

	// Room to work in, for the topic at hand.
	edits   []queueEdit
	shown   []string // the groups whose entries are the same, and whose brokers show a difference
	places  []byte   // the same, as outcomeKey.regrouped
	entries []event.Entry
}

// regrouping is a group whose brokers differ.
type regrouping struct {
	place  int  // in Delta.Groups
	acting bool // a route may show a slave as its master, before or after
}

func newDiffer(before, after *projections.State, groups []string) *differ {
	d := &differ{
		diff:       diff{after: after},
		before:     before,
		candidates: groups,
		regrouped:  map[string]regrouping{},
		outcomes:   map[outcomeKey]*outcome{},
	}
	for _, name := range groups {
		old := groupOf(before, name)
		now := groupOf(after, name)
		if !sameGroup(old, now) {
			d.regrouped[name] = regrouping{place: len(d.Groups), acting: old.Acting || now.Acting}
			d.Groups = append(d.Groups, now)
		}
	}
	return d
}

func (d *differ) addTopic(name string) {
	before := d.before.Entries(name)
	after := d.after.Entries(name)
	d.compareRows(name, before, after)
	bundle := d.bundles.of(d.edits)
	if bundle != nil {
		bundle.topics = append(bundle.topics, name)
	}
	extrasDiffer := d.addExtras(name, before, after)
	if bundle == nil && len(d.shown) == 0 && !extrasDiffer {
		return
	}

	key := outcomeKey{
		verb:      feed.Updated,
		withRoute: after.Len() > 0 && after.Len() <= feed.MaxRouteGroups,
		bundle:    bundle,
		regrouped: string(d.places),
	}
	if before.Len() == 0 {
		key.verb = feed.Created
	} else if after.Len() == 0 {
		key.verb = feed.Deleted
	}
	d.topics = append(d.topics, topicDiff{name: name, outcome: d.outcome(key)})
}

func (d *differ) outcome(key outcomeKey) *outcome {
	if known := d.outcomes[key]; known != nil {
		return known
	}
	groups := append(make([]string, 0, len(d.shown)+len(d.edits)), d.shown...)
	for _, edit := range d.edits {
		groups = append(groups, edit.entry.BrokerName)
	}
	d.outcomes[key] = &outcome{verb: key.verb, withRoute: key.withRoute, groups: groups}
	return d.outcomes[key]
}

// addExtras reports whether a topic's extras differ.
func (d *differ) addExtras(topic string, before, after projections.Row) bool {
	old := extrasOf(d.before, topic, before)
	now := extrasOf(d.after, topic, after)
	if old == now || reflect.DeepEqual(old, now) {
		return false
	}
	if now == nil {
		now = &feed.Extras{Topic: topic}
	}
	d.Extras = append(d.Extras, *now)
	return true
}

// compareRows fills edits, shown and places.
func (d *differ) compareRows(topic string, before, after projections.Row) {
	d.edits = d.edits[:0]
	d.shown = d.shown[:0]
	d.places = d.places[:0]
	for _, old := range d.candidateEntries(before) {
		if _, has := after.Find(old.Group); !has {
			d.edits = append(d.edits, queueEdit{entry: remoting.QueueData{BrokerName: old.Group}, removed: true})
		}
	}
	for _, now := range d.candidateEntries(after) {
		old, had := before.Find(now.Group)
		if !had || routes.QueueData(old) != routes.QueueData(now) {
			d.edits = append(d.edits, queueEdit{entry: routes.QueueData(now)})
			continue
		}
		r, regrouped := d.regrouped[now.Group]
		if !regrouped || r.acting && sameGroup(shownGroup(d.before, topic, old), shownGroup(d.after, topic, now)) {
			continue
		}
		d.shown = append(d.shown, now.Group)
		d.places = binary.AppendUvarint(d.places, uint64(r.place))
	}
}

// candidateEntries returns at least those of a row's entries that may differ. They are valid until the next call.
func (d *differ) candidateEntries(row projections.Row) []event.Entry {
	d.entries = d.entries[:0]
	if len(d.candidates) > fewGroups {
		d.entries = slices.AppendSeq(d.entries, row.All())
		return d.entries
	}
	for _, name := range d.candidates {
		if e, ok := row.Find(name); ok {
			d.entries = append(d.entries, e)
		}
	}
	return d.entries
}
