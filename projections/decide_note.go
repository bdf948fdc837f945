package projections

import "github.com/routelog/routelog/eventlog/event"

// Note records something about the node itself, under keys that are not switches. It changes no table.
type Note struct{ Set []event.Pair }

func (c Note) decide(s *State) []event.Payload {
	return one(&event.Configured{Set: c.Set, Switches: s.switches})
}
