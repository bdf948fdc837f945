package projections

import (
	"fmt"

	"github.com/tidwall/btree"

	"github.com/routelog/routelog/eventlog/event"
)

// OrderNamespace is the KV namespace that holds the configuration of ordered topics.
const OrderNamespace = event.OrderNamespace

const (
	maxKVBytes = 64 << 20
	// What a pair or a namespace costs beyond its text.
	kvOverhead = 128
)

type namespace struct{ pairs btree.Map[string, string] }

// Value returns one value of the KV config.
func (s *State) Value(space, key string) (string, bool) {
	if ns, ok := s.namespaces.Get(space); ok {
		return ns.pairs.Get(key)
	}
	return "", false
}

// Namespace returns a namespace's pairs by key, and whether it exists. An emptied one still does.
func (s *State) Namespace(name string) ([]event.Pair, bool) {
	ns, ok := s.namespaces.Get(name)
	if !ok {
		return nil, false
	}
	var pairs []event.Pair
	for key, value := range ns.pairs.Scan {
		pairs = append(pairs, event.Pair{Key: key, Value: value})
	}
	return pairs, true
}

// Namespaces returns the whole KV config, by name.
func (s *State) Namespaces() []event.Namespace {
	var all []event.Namespace
	for name := range s.namespaces.Scan {
		pairs, _ := s.Namespace(name)
		all = append(all, event.Namespace{Name: name, Pairs: pairs})
	}
	return all
}

// PutKV is request 100.
type PutKV event.KeyPut

func (c PutKV) decide(s *State) []event.Payload {
	growth := pairCost(c.Key, c.Value)
	old, held := s.Value(c.Namespace, c.Key)
	if held && old == c.Value {
		c.Unchanged = true
		return one(new(event.KeyPut(c).AsRepeat()))
	}
	if held {
		growth -= pairCost(c.Key, old)
	}
	if growth > 0 && s.kvBytes+growth > maxKVBytes {
		reason := fmt.Sprintf("the KV config is at its size limit of %d MiB; delete keys first", maxKVBytes>>20)
		return one(&event.Refused{Code: codePutKV, Reason: reason})
	}
	return one((*event.KeyPut)(&c))
}

// DeleteKV is request 102.
type DeleteKV event.KeyDeleted

func (c DeleteKV) decide(s *State) []event.Payload {
	_, held := s.Value(c.Namespace, c.Key)
	c.Unchanged = !held
	return one((*event.KeyDeleted)(&c))
}

func pairCost(key, value string) int { return len(key) + len(value) + kvOverhead }

// putValues creates the namespace even if there are no pairs.
func (s *State) putValues(space string, pairs ...event.Pair) {
	ns := s.editNamespace(space)
	for _, p := range pairs {
		if old, ok := ns.pairs.Set(p.Key, p.Value); ok {
			s.kvBytes -= pairCost(p.Key, old)
		}
		s.kvBytes += pairCost(p.Key, p.Value)
	}
}

func (s *State) deleteValue(space, key string) {
	if old, ok := s.Value(space, key); ok {
		s.editNamespace(space).pairs.Delete(key)
		s.kvBytes -= pairCost(key, old)
	}
}

func (s *State) editNamespace(name string) *namespace {
	var ns namespace
	if old, ok := s.namespaces.Get(name); ok {
		ns.pairs = fork(old.pairs)
	} else {
		s.kvBytes += pairCost(name, "")
	}
	s.namespaces.Set(name, &ns)
	return &ns
}
