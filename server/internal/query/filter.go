package query

import (
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/words"
	"github.com/routelog/routelog/server/usertext"
)

// matcher is a Filter but for its range and its topic.
type matcher struct {
	broker *brokerSelector // nil: any
	kinds  []event.Kind    // empty: any
	caller string          // empty: any
	admin  bool
	all    bool
}

func (c *Reader) newMatcher(f Filter) (matcher, error) {
	m := matcher{caller: usertext.Trim(f.Caller), admin: f.Admin, all: f.All}
	for _, typed := range f.Kinds {
		asked := usertext.Trim(typed)
		kinds, err := kindsCalled(asked)
		if err != nil {
			return matcher{}, err
		}
		m.kinds = append(m.kinds, kinds...)
		m.all = m.all || asked == string(event.BrokerHeartbeat)
	}
	var err error
	m.broker, err = c.brokerMeant(f.Broker)
	return m, err
}

// kindsCalled returns the kind of that name, or the kinds of that family.
func kindsCalled(asked string) ([]event.Kind, error) {
	var kinds []event.Kind
	var names []string
	for _, kind := range event.Kinds() {
		family, _, _ := strings.Cut(string(kind), ".")
		if asked == string(kind) || asked == family {
			kinds = append(kinds, kind)
		}
		names = append(names, string(kind))
	}
	if len(kinds) == 0 {
		return nil, Invalid("there is no kind of event called %q; the kinds are %s",
			words.Clip(asked), strings.Join(names, ", "))
	}
	return kinds, nil
}

// matches must be shown every join, removal and replacement of the tables, in either order of reading.
func (m matcher) matches(c *Reader, e event.Event) (bool, error) {
	if m.broker != nil {
		m.broker.note(e)
	}
	if len(m.kinds) > 0 && !slices.Contains(m.kinds, e.Kind()) {
		return false, nil
	}
	if m.admin && !byPeople(e) || m.caller != "" && !sentBy(e, m.caller) {
		return false, nil
	}
	if m.broker == nil {
		return true, nil
	}
	return m.broker.concerns(c, e)
}
