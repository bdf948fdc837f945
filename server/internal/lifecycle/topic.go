package lifecycle

import (
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/routes"
)

// Service is what clients can do with a topic. The values appear in JSON.
type Service string

// The states of a topic.
const (
	Served     Service = "served"
	Unwritable Service = "unwritable" // it has a route, but no write queue
	Unrouted   Service = "no_route"
)

// ServiceOf returns the state of a topic.
func ServiceOf(s *projections.State, topic string) Service {
	service := Unrouted
	for g, entry := range s.Parts(s.Entries(topic), false) {
		if TakesWrites(g, *entry) {
			return Served
		}
		service = Unwritable
	}
	return service
}

// TakesWrites reports whether producers send to a group's part of a topic, and the broker still has that part.
func TakesWrites(g *projections.Group, entry event.Entry) bool {
	_, writeQueues := routes.UsableQueues(g, entry)
	return writeQueues > 0 && !entry.Unnamed
}

// AcceptsSends reports whether the broker itself takes sends for an entry, whatever this node tells producers.
func AcceptsSends(e event.Entry) bool { return e.Reported.Writable() && !e.Unnamed }

// EntryLoss says how a topic lost a group's entry. The values are codes of an explanation's findings.
type EntryLoss string

// The ways to lose an entry.
const (
	GroupLeft      EntryLoss = "left"    // the group's last broker left
	TopicDeleted   EntryLoss = "deleted" // by deleteTopic
	TopicSwept     EntryLoss = "swept"
	TopicNotNamed  EntryLoss = "dropped" // under deleteTopicWithBrokerRegistration
	TablesReplaced EntryLoss = "rebased"
)

// EntryLossOf returns how an event took away the entries that it took away.
func EntryLossOf(e event.Event) EntryLoss {
	switch {
	case e.Kind() == event.TopicDeleted:
		return TopicDeleted
	case e.Kind() == event.TopicsRetracted:
		return TopicSwept
	case e.Kind() == event.NodeRebased:
		return TablesReplaced
	case len(e.TopicChange().Removed) > 0:
		return TopicNotNamed
	}
	return GroupLeft
}
