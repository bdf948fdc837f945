package chaos

import (
	"fmt"
	"slices"
	"time"

	"github.com/routelog/routelog/server/history"
)

// truth is what was done in one round. Its methods return what a node got wrong.
type truth struct {
	began, undone time.Time
	repaired      time.Time // when the last fault had been undone
	faults        []done
	partial       []done            // drains that missed a node: they may cause an incident, and need not
	addrs         map[string]string // of the real masters, by name
}

// done is a fault, and when it had taken effect.
type done struct {
	Fault
	at time.Time
}

// wrongRoutes also returns the longest time for which the node wrote to a master that was down.
func (t *truth) wrongRoutes(sightings []sighting) (wrong []string, slowest time.Duration) {
	for _, f := range t.faults {
		name := brokerName(f.Broker)
		wasOut := false
		for _, s := range sightings {
			if s.asked.Before(f.at) || s.asked.After(t.undone) {
				continue
			}
			addr, writable := s.writable[name]
			since := s.asked.Sub(f.at)
			watched := min(since, s.asked.Sub(s.upSince))
			isDown := slices.Contains(masterFaults, f.Kind)
			if isDown && writable {
				slowest = max(slowest, watched)
			}

			var what string
			switch {
			case !writable:
				wasOut = true
			case addr != t.addrs[name]:
				what = "routed to its namesake"
			case f.Kind == Drain:
				what = "writable"
			case isDown && watched > outWithin:
				what = "still writable"
			case isDown && wasOut && since > outWithin:
				what = "writable again"
			}
			if what != "" {
				wrong = append(wrong, fmt.Sprintf("had %s %s %v after the %v", name, what, since.Round(tick), f.Fault))
				break
			}
		}
	}
	return wrong, slowest
}

func (t *truth) wrongIncidents(node int, incidents []history.Incident) (wrong []string) {
	for _, in := range incidents {
		for _, group := range in.Groups {
			isCause := func(f done) bool { return explains(f.Fault, group, in.Cause) }
			if !slices.ContainsFunc(t.faults, isCause) && !slices.ContainsFunc(t.partial, isCause) {
				wrong = append(wrong, fmt.Sprintf("invented an incident of %s: %s", group, in.Summary))
			}
		}
		if in.End.IsZero() {
			wrong = append(wrong, "left an incident open: "+in.Summary)
		}
	}

	// A node that was away names that time as not covered.
	if slices.ContainsFunc(t.faults, func(f done) bool { return f.Node == node && isAbsence(f.Kind) }) {
		return wrong
	}
	for _, f := range t.faults {
		reports := func(in history.Incident) bool {
			return slices.Contains(in.Groups, brokerName(f.Broker)) && (in.Cause == "namesake") == (f.Kind == Namesake)
		}
		if needsIncident(f.Fault) && !slices.ContainsFunc(incidents, reports) {
			wrong = append(wrong, fmt.Sprintf("has no incident for the %v", f.Fault))
		}
	}
	return wrong
}

// needsIncident reports whether a fault is one that nobody chose, or one that costs the application a topic.
func needsIncident(f Fault) bool {
	if f.Kind == Stop || f.Kind == Drain || f.Kind == ReadOnly || f.Kind == Deletion {
		return f.Broker < soleCount
	}
	return slices.Contains(masterFaults, f.Kind) || f.Kind == EmptyStore || f.Kind == Namesake
}

func isAbsence(kind Kind) bool {
	return kind == NodeRestart || kind == NodeEmptied || kind == NodePause
}

// explains reports whether a fault can be the reason for an incident. To a node, a broken link looks like a lost
// broker.
func explains(f Fault, group, cause string) bool {
	if brokerName(f.Broker) != group {
		return false
	}
	if cause == "namesake" {
		return f.Kind == Namesake
	}
	if f.Kind == Drain {
		return needsIncident(f)
	}
	return slices.Contains(slices.Concat(masterFaults, topicFaults, linkFaults), f.Kind)
}
