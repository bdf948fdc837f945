package query

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/words"
	"github.com/routelog/routelog/server/usertext"
)

// brokerSelector is the brokers that a Filter names. A broker must fit every field that is set.
type brokerSelector struct {
	name string
	id   *int64
	addr string

	// groups holds the names that the address has, at the place that is being read. It is nil until an
	// event about a whole group needs it, and again whenever the address joins or leaves.
	groups map[string]bool
}

// The ways in which routelog prints a broker, besides its bare name or address.
var (
	nameAndID = regexp.MustCompile(`^(.+)/(-?\d+)(?:\s+\((.+)\))?$`) // broker-b/0, or broker-b/0 (127.0.0.1:10911)
	idAndAddr = regexp.MustCompile(`^-?\d+=(.+:\d+)$`)               // 0=127.0.0.1:10911
)

// brokerMeant reads a broker as people type or paste it. It returns nil if the text names none.
// A text that is exactly some broker's name is never read in another way.
func (c *Reader) brokerMeant(typed string) (*brokerSelector, error) {
	clean := usertext.Trim(typed)
	for _, name := range slices.Compact([]string{typed, clean}) {
		if name == "" {
			return nil, nil
		}
		if name == clean && !strings.ContainsAny(name, "/:") {
			return &brokerSelector{name: name}, nil
		}
		known, err := c.everHadGroup(name)
		if err != nil {
			return nil, err
		}
		if known {
			return &brokerSelector{name: name}, nil
		}
	}
	if parts := nameAndID.FindStringSubmatch(clean); parts != nil {
		id, err := strconv.ParseInt(parts[2], 10, 64)
		if err != nil {
			return nil, Invalid("%s is too large for a broker's id", words.Clip(parts[2]))
		}
		return &brokerSelector{name: parts[1], id: &id, addr: parts[3]}, nil
	}
	if parts := idAndAddr.FindStringSubmatch(clean); parts != nil {
		return &brokerSelector{addr: parts[1]}, nil
	}
	if strings.Contains(clean, ":") {
		return &brokerSelector{addr: clean}, nil
	}
	return &brokerSelector{name: clean}, nil
}

func (s *brokerSelector) is(b event.Broker) bool {
	return (s.name == "" || b.Name == s.name) && (s.id == nil || b.ID == *s.id) && (s.addr == "" || b.Addr == s.addr)
}

// note forgets the address's groups if the event may have changed them.
func (s *brokerSelector) note(e event.Event) {
	registered, _ := e.Data.(*event.Registered)
	joins := registered != nil && registered.Joined && s.is(registered.Broker)
	leaves := slices.ContainsFunc(e.Removals(), func(r event.Removal) bool { return s.is(r.Broker) })
	if joins || leaves || e.Kind() == event.NodeRebased {
		s.groups = nil
	}
}

// concerns reports whether an event is about one of the brokers, or about the whole of its group.
func (s *brokerSelector) concerns(c *Reader, e event.Event) (bool, error) {
	if slices.ContainsFunc(e.Brokers(), s.is) {
		return true, nil
	}
	groups := e.Groups()
	if s.name != "" || len(groups) == 0 {
		return slices.Contains(groups, s.name), nil
	}
	if s.groups == nil {
		state, err := c.TopicStateAt(e.Seq, "")
		if err != nil {
			return false, err
		}
		s.groups = map[string]bool{}
		for live := range state.Brokers() {
			if s.is(live.Broker) {
				s.groups[live.Name] = true
			}
		}
	}
	return slices.ContainsFunc(groups, func(name string) bool { return s.groups[name] }), nil
}
