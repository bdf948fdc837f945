package lifecycle

import (
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

const (
	// AssumedTimeout is the lease of a broker that asks for none, once the start that recorded it has been trimmed.
	AssumedTimeout = 120 * time.Second
	// The tables can show a heartbeat late, so no broker is silent sooner than this.
	shortestQuiet = 2 * time.Second
	// LongestQuiet is the most that SilentAfter returns.
	LongestQuiet = 5 * time.Minute
)

// SilentAfter returns how long a broker with this lease may go unheard before it counts as silent.
func SilentAfter(lease time.Duration) time.Duration {
	return min(max(lease/2, shortestQuiet), LongestQuiet)
}

// Heard returns the broker that an event shows to be alive, if there is one.
func Heard(e event.Event) (event.Broker, bool) {
	switch d := e.Data.(type) {
	case *event.Registered:
		return d.Broker, true
	case *event.Heartbeat:
		return d.Broker, true
	default:
		return event.Broker{}, false
	}
}

// StillSent names the clients that are sent to a routed broker, to begin a sentence. If a topic is given,
// only that topic's route counts.
func StillSent(s *projections.State, b event.Broker, topic string) string {
	g := s.Group(b.Name)
	entry, _ := s.Entries(topic).Find(b.Name)
	switch {
	case b.ID != event.MasterID,
		topic == "" && g.Wiped,
		topic != "" && !TakesWrites(g, entry):
		return "Consumers"
	case topic == "" && g.WithheldTopics() > 0:
		return "Consumers, and the producers of any topic that it still takes,"
	}
	return "Clients"
}
