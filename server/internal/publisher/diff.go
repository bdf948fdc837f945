package publisher

import (
	"iter"
	"reflect"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/remoting"
)

// fewGroups is how many groups are looked up in a row, rather than the row walked.
const fewGroups = 8

// diff is how the routes of two states differ. Topics share rows, so it compares each pair of rows once.
type diff struct {
	feed.Delta
	before, after *projections.State
	topics        []topicDiff

	candidates []string        // the groups that may differ
	regrouped  map[string]bool // those whose brokers do; true if a route may show a slave as master
	rows       map[rowPair]*rowDiff
	bundles    bundles
	edits      []queueEdit // room for compare to work in
	names      []string    // likewise

	// promotable reports whether a topic is one whose route may do so. It is nil while no route may.
	promotable func(topic string) bool
}

// rowPair is all that decides how a topic's brokers and queues differ.
type rowPair struct {
	before, after projections.Row
	promotable    bool
}

type topicDiff struct {
	name   string
	row    *rowDiff
	extras bool // they differ
}

type rowDiff struct {
	verb   feed.Verb
	size   int      // how many groups there are now
	groups []string // those that differ, sorted
	bundle *bundle  // nil if no queue entry differs
	fields []byte   // what route messages of this row have in common, once one is sent
}

// diffEvent returns what one event did to routes.
func diffEvent(before, after *projections.State, e event.Event) *diff {
	groups, topics := projections.Affected(before, after, e)
	d := newDiff(before, after, groups)
	d.topics = make([]topicDiff, 0, len(topics))
	for _, topic := range topics {
		d.addTopic(topic)
	}
	if d.Queues = d.bundles.queues(); !d.empty() {
		d.Causes = causes(e)
	}
	return d
}

// allRoutes returns the routes of some topics, or with none of all.
func allRoutes(s *projections.State, topics []string) *feed.Delta {
	var groups []string
	for g := range s.Groups() {
		groups = append(groups, g.Name)
	}
	d := newDiff(projections.Empty(), s, groups)
	for _, topic := range topics {
		d.addTopic(topic)
	}
	if len(topics) == 0 {
		for topic := range s.Topics("") {
			d.addTopic(topic)
		}
	}
	d.Queues = d.bundles.queues()
	return new(d.Delta)
}

func newDiff(before, after *projections.State, groups []string) *diff {
	d := &diff{
		before: before, after: after, candidates: groups,
		regrouped: map[string]bool{}, rows: map[rowPair]*rowDiff{},
	}
	for _, name := range groups {
		old, now := groupOf(before, name), groupOf(after, name)
		if reflect.DeepEqual(old, now) {
			continue
		}
		d.Groups, d.regrouped[name] = append(d.Groups, now), old.Acting || now.Acting
		if s := before; old.Acting || now.Acting {
			if now.Acting {
				s = after
			}
			g := s.Group(name)
			d.promotable = func(topic string) bool { return s.Promotes(topic, g, 0) }
		}
	}
	return d
}

func (d *diff) empty() bool { return len(d.Groups)+len(d.Queues)+len(d.Extras) == 0 }

func (d *diff) addTopic(name string) {
	pair := rowPair{d.before.Entries(name), d.after.Entries(name), d.promotable != nil && d.promotable(name)}
	r, ok := d.rows[pair]
	if !ok {
		r = d.compare(name, pair.before, pair.after)
		d.rows[pair] = r
	}
	if r.bundle != nil {
		r.bundle.topics = append(r.bundle.topics, name)
	}
	old, now := extrasOf(d.before, name, pair.before), extrasOf(d.after, name, pair.after)
	extras := old != now && !reflect.DeepEqual(old, now)
	if extras && now != nil {
		d.Extras = append(d.Extras, *now)
	} else if extras {
		d.Extras = append(d.Extras, feed.Extras{Topic: name})
	}
	if extras || len(r.groups) > 0 {
		d.topics = append(d.topics, topicDiff{name, r, extras})
	}
}

func (d *diff) compare(topic string, before, after projections.Row) *rowDiff {
	r := &rowDiff{verb: feed.Updated, size: after.Len()}
	if before.Len() == 0 {
		r.verb = feed.Created
	} else if after.Len() == 0 {
		r.verb = feed.Deleted
	}
	edits, names := d.edits[:0], d.names[:0]
	for old := range d.suspects(before) {
		if _, has := after.Find(old.Group); !has {
			edits, names = append(edits, queueEdit{remoting.QueueData{BrokerName: old.Group}, true}), append(names, old.Group)
		}
	}
	for now := range d.suspects(after) {
		old, had := before.Find(now.Group)
		if !had || queueData(old) != queueData(now) {
			edits = append(edits, queueEdit{entry: queueData(now)})
		} else if acting, regrouped := d.regrouped[now.Group]; !regrouped ||
			acting && reflect.DeepEqual(shownGroup(d.before, topic, old), shownGroup(d.after, topic, now)) {
			continue
		}
		names = append(names, now.Group)
	}
	slices.Sort(names)
	d.edits, d.names = edits, names
	r.groups, r.bundle = append([]string{}, names...), d.bundles.of(edits)
	return r
}

// suspects yields at least those of a row's entries that may differ.
func (d *diff) suspects(row projections.Row) iter.Seq[event.Entry] {
	if len(d.candidates) > fewGroups {
		return row.All()
	}
	return func(yield func(event.Entry) bool) {
		for _, name := range d.candidates {
			if e, ok := row.Find(name); ok && !yield(e) {
				return
			}
		}
	}
}
