// Package projections turns events into RocketMQ's route tables.
//
// Decide judges a command against a State and returns what happened as events. Apply folds events into
// a new State and has no choices to make. Neither reads a clock, does I/O or starts a goroutine.
//
// A State never changes, and shares what it can with the one it came from, so any number of goroutines
// may hold one. Slices and pointers that its methods return are shared too: do not modify them.
package projections

import (
	"iter"

	"github.com/tidwall/btree"

	"github.com/routelog/routelog/eventlog/event"
)

// State is the tables at one position of the log. The first comes from Empty or Restore.
type State struct {
	symbols *symbols

	// topicQueueTable
	topics          btree.Map[string, topicID] // those that have a route
	pages           vector[page]               // their rows, by topicID/rowsPerPage
	distinctEntries int
	nameBytes       int // of the topics that have a route

	// brokerAddrTable and clusterAddrTable
	groups     btree.Map[string, *Group]
	groupsByID vector[Group]

	// brokerLiveTable and filterServerTable
	brokers     btree.Map[string, []event.Live] // by addressKey
	brokerCount int
	filtering   int // how many brokers have filter servers

	// Both by group name. A suspicion is always of the group's master; a drain may outlast its group.
	suspicions btree.Map[string, event.Suspicion]
	drains     btree.Map[string, event.Drain]
	contests   btree.Map[string, []event.Contest] // by group name; they too may outlast it

	mappings   btree.Map[string, []event.Mapping] // by topic, each sorted by BName
	namespaces btree.Map[string, *namespace]
	kvBytes    int
	switches   event.Switches
	configured event.Switches
	revision   uint64
}

// Empty returns the tables of a node that has seen nothing.
func Empty() *State {
	return &State{symbols: newSymbols(0), switches: event.DefaultSwitches(), configured: event.DefaultSwitches()}
}

// draft returns a State that its creator may change until it hands it out.
func (s *State) draft() *State {
	d := *s
	d.topics = fork(s.topics)
	d.pages = s.pages.fork()
	d.groups = fork(s.groups)
	d.groupsByID = s.groupsByID.fork()
	d.brokers = fork(s.brokers)
	d.suspicions = fork(s.suspicions)
	d.drains = fork(s.drains)
	d.contests = fork(s.contests)
	d.mappings = fork(s.mappings)
	d.namespaces = fork(s.namespaces)
	return &d
}

// fork takes the tree by value because Copy writes to its receiver, which other goroutines are reading.
func fork[V any](tree btree.Map[string, V]) btree.Map[string, V] { return *tree.Copy() }

// values walks a tree's values by key.
func values[V any](tree *btree.Map[string, V]) iter.Seq[V] {
	return func(yield func(V) bool) {
		tree.Scan(func(_ string, v V) bool { return yield(v) })
	}
}

// elements walks what the lists in a tree hold, by key.
func elements[V any](tree *btree.Map[string, []V]) iter.Seq[V] {
	return func(yield func(V) bool) {
		for list := range values(tree) {
			for _, v := range list {
				if !yield(v) {
					return
				}
			}
		}
	}
}

// Group returns the group of that name, or nil.
func (s *State) Group(name string) *Group {
	g, _ := s.groups.Get(name)
	return g
}

// Groups walks the groups by name.
func (s *State) Groups() iter.Seq[*Group] { return values(&s.groups) }

// Clusters returns clusterAddrTable: each cluster's group names, sorted.
func (s *State) Clusters() map[string][]string {
	clusters := map[string][]string{}
	for g := range s.Groups() {
		for _, cluster := range g.Clusters {
			clusters[cluster] = append(clusters[cluster], g.Name)
		}
	}
	return clusters
}

// Entries returns a topic's queue entries. The row is empty if the topic has no route.
func (s *State) Entries(name string) Row {
	id := s.symbols.findTopic(name)
	if id == unknownTopic {
		return Row{}
	}
	return s.row(id)
}

// Topics walks the topics by name, beginning at from.
func (s *State) Topics(from string) iter.Seq2[string, Row] {
	return func(yield func(string, Row) bool) {
		s.topics.Ascend(from, func(name string, id topicID) bool { return yield(name, s.row(id)) })
	}
}

// TopicCount returns how many topics have a route.
func (s *State) TopicCount() int { return s.topics.Len() }

// Mappings returns a static topic's mappings, sorted by BName.
func (s *State) Mappings(topic string) []event.Mapping {
	m, _ := s.mappings.Get(topic)
	return m
}

// AllMappings walks every mapping by topic, including those whose topic has no queue entry.
func (s *State) AllMappings() iter.Seq[event.Mapping] { return elements(&s.mappings) }

// Revision rises with each event that is not quiet. Along one chain of Apply calls, two states of the
// same revision have the same routes.
func (s *State) Revision() uint64 { return s.revision }

// Switches returns the switches in force.
func (s *State) Switches() event.Switches { return s.switches }
