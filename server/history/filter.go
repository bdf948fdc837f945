package history

import (
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
)

// matcher is a Filter but for its range and its topic.
type matcher struct {
	broker string
	kinds  []event.Kind // empty: any
	all    bool
}

func (f Filter) matcher() (matcher, error) {
	m := matcher{broker: f.Broker, all: f.All || slices.Contains(f.Kinds, string(event.BrokerHeartbeat))}
	for _, asked := range f.Kinds {
		before := len(m.kinds)
		var names []string
		for _, kind := range event.Kinds() {
			if family, _, _ := strings.Cut(string(kind), "."); asked == string(kind) || asked == family {
				m.kinds = append(m.kinds, kind)
			}
			names = append(names, string(kind))
		}
		if len(m.kinds) == before {
			return m, invalid("there is no kind of event called %q; the kinds are %s", clip(asked), strings.Join(names, ", "))
		}
	}
	return m, nil
}

func (m matcher) matches(e event.Event) bool {
	return (len(m.kinds) == 0 || slices.Contains(m.kinds, e.Kind())) && (m.broker == "" || concerns(e, m.broker))
}

// concerns reports whether an event is about the broker with this name or address.
func concerns(e event.Event, broker string) bool {
	is := func(b event.Broker) bool { return b.Name == broker || b.Addr == broker }
	if slices.ContainsFunc(e.Removals(), func(r event.Removal) bool { return is(r.Broker) }) {
		return true
	}
	switch d := e.Data.(type) {
	case *event.Registered:
		return is(d.Broker)
	case *event.Heartbeat:
		return is(d.Broker)
	case *event.Refused:
		return is(d.Broker)
	case *event.Retracted:
		return is(d.Broker)
	case *event.Closed:
		return slices.ContainsFunc(d.Kept, is)
	case *event.TopicAdded:
		return slices.Contains(d.Groups, broker)
	case *event.TopicRemoved:
		return slices.Contains(d.Groups, broker)
	case *event.WriteWiped:
		return d.Group == broker
	case *event.WriteAdded:
		return d.Group == broker
	}
	return false
}
