package registry

import (
	"slices"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// missingTopics is the topics that a registration left out, and that none has named since. A nil one has none.
//
// If the next whole registration leaves them out too, the broker has lost them. Nothing marks a body as
// whole, so that is a guess. It is good enough to mark an entry, and not to remove one.
type missingTopics struct {
	listing projections.Listing
	version event.DataVersion
	few     bool // the registration named most of the group's topics

	topics []string // sorted
	named  []bool   // by index in topics
}

func areFew(missing []string, g *projections.Group) bool { return 2*len(missing) < g.TopicCount() }

// isRepeatedBy reports whether the broker sends the same body again, as it does with each piece of a split one.
func (o *missingTopics) isRepeatedBy(head *projections.State, c projections.Register) bool {
	return o.version == c.Lease.DataVersion && o.listing == c.Listing(head)
}

func (o *missingTopics) confirm(topic string) {
	if o == nil {
		return
	}
	if i, found := slices.BinarySearch(o.topics, topic); found {
		o.named[i] = true
	}
}

// lost returns the topics that a registration shows to be lost. It does if it repeats the one that left
// them out, or if both name most of the group's topics.
func (o *missingTopics) lost(head *projections.State, c projections.Register) []string {
	if o == nil || c.TopicCount() <= 1 {
		return nil
	}
	missing := c.Missing(head)
	bothWhole := o.few && areFew(missing, head.Group(c.Broker.Name))
	if !bothWhole && !o.isRepeatedBy(head, c) {
		return nil
	}
	return slices.DeleteFunc(missing, func(topic string) bool {
		i, found := slices.BinarySearch(o.topics, topic)
		return !found || o.named[i]
	})
}

// next takes a registration that head already shows, and returns what to compare later ones with.
func (o *missingTopics) next(head *projections.State, c projections.Register) *missingTopics {
	g := head.Group(c.Broker.Name)
	if c.TopicCount() >= g.TopicCount() {
		return nil
	}

	if c.TopicCount() > 1 {
		missing := c.Missing(head)
		few := areFew(missing, g)
		if o == nil || few || o.version != c.Lease.DataVersion || o.isRepeatedBy(head, c) {
			return &missingTopics{
				listing: c.Listing(head),
				version: c.Lease.DataVersion,
				few:     few,
				topics:  missing,
				named:   make([]bool, len(missing)),
			}
		}
	}
	for _, t := range c.AllTopics() {
		o.confirm(t.Name)
	}
	return o
}

// splitSize is how many topics a broker puts in each piece of a split registration.
const splitSize = 800

// isWholeTableOfNewStart reports whether one registration is enough to show which topics a broker has lost, as when
// it starts with an empty store while its group stays in the tables. Only a whole table, or a piece of one, names
// the topic that has the broker's name, and a first piece is never this small.
func isWholeTableOfNewStart(head *projections.State, c projections.Register) bool {
	b := c.Broker
	if c.TopicCount() <= 1 || c.TopicCount() >= min(splitSize, head.Group(b.Name).TopicCount()) {
		return false
	}
	last, known := head.BrokerNamed(b.Cluster, b.Addr, b.Name)
	if known && last.DataVersion.Counter <= c.Lease.DataVersion.Counter { // a new store counts from the beginning
		return false
	}
	return slices.ContainsFunc(c.AllTopics(), func(t projections.TopicConfig) bool { return t.Name == b.Name })
}
