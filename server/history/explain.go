package history

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// The codes of findings. Scripts match on them.
const (
	codeLeft        = "left"
	codeDeleted     = "deleted"
	codeSwept       = "swept"
	codeDropped     = "dropped"
	codeRebased     = "rebased"
	codeBroughtBack = "brought_back"
	codeWipeLifted  = "wipe_lifted"
	codeWiped       = "wiped"
	codeMasterless  = "masterless"
	codePerm        = "perm"
	codeUnnamed     = "unnamed"
	codeClash       = "clash"
	codeRecovered   = "recovered"
	codeSilent      = "silent"
	codeNodeDown    = "node_down"
	codeUnrecorded  = "not_recording"
	codeNotReady    = "not_ready"
	codeNeverSeen   = "never_seen"
	codeLater       = "later"
)

// explainer builds an Explanation.
type explainer struct {
	*call
	view view
	*Explanation
}

func (h *local) Explain(ctx context.Context, topic string, at Position) (*Explanation, error) {
	return answerAt(ctx, h, at, func(c *call, v view) (*Explanation, error) {
		route, err := c.route(v, topic)
		if err != nil {
			return nil, err
		}
		s, err := c.storyOf(v, topic)
		if err != nil {
			return nil, c.explainTrim(at, err)
		}
		x := explainer{c, v, &Explanation{Route: *route, Findings: []Finding{}, Events: []Event{}, Near: []string{}}}
		for _, e := range s.events {
			x.Events = append(x.Events, summarized(e))
		}
		if err := x.ourselves(); err != nil {
			return nil, err
		}
		cause := x.twists(s)
		switch {
		case v.state.Entries(topic).Len() > 0:
			x.Summary = x.describeRoute()
			err = x.suspects()
		case s.seen:
			x.Summary = fmt.Sprintf("%s has no route. %s", topic, cause)
		default:
			err = x.neverSeen()
		}
		return x.Explanation, err
	})
}

// find adds a finding. The cause may be nil.
func (x explainer) find(code string, suspect bool, cause *event.Event, format string, args ...any) {
	f := Finding{Code: code, Suspect: suspect, Text: fmt.Sprintf(format, args...)}
	if cause != nil {
		f.Event = new(summarized(narrow(*cause, x.Topic)))
	}
	x.Findings = append(x.Findings, f)
}

func (x explainer) describeRoute() string {
	if x.Refusal != "" {
		return fmt.Sprintf("%s is in the tables, but clients get no route: the node is not ready.", x.Topic)
	}
	var groups []string
	for e := range x.view.state.Entries(x.Topic).All() {
		groups = append(groups, e.Group)
	}
	slices.Sort(groups)
	t := topicOf(x.view.state, x.Topic)
	text := fmt.Sprintf("%s is routed to %s, with %s to read and %d to write.", x.Topic, some(groups), count(t.ReadQueues, "queue"), t.WriteQueues)
	if t.WriteQueues == 0 {
		text += " Producers cannot send to it."
	}
	return text
}

// twists reports what took entries away or undid an operator's work, and returns the last of it.
func (x explainer) twists(s *story) (last string) {
	type key struct {
		seq  uint64
		code string
	}
	groups := map[key][]string{}
	for _, group := range slices.Sorted(maps.Keys(s.twists)) {
		k := key{s.twists[group].event.Seq, s.twists[group].code}
		groups[k] = append(groups[k], group)
	}
	order := func(a, b key) int { return cmp.Or(cmp.Compare(a.seq, b.seq), cmp.Compare(a.code, b.code)) }
	for _, k := range slices.SortedFunc(maps.Keys(groups), order) {
		t := s.twists[groups[k][0]]
		last = t.describe(some(groups[k]))
		x.find(t.code, true, &t.event, "%s", last)
	}
	return last
}

func (t twist) describe(groups string) string {
	by := sender(t.event)
	if d, ok := t.event.Data.(*event.Registered); ok {
		by = "a registration of " + label(d.Broker)
	}
	switch t.code {
	case codeDeleted:
		return fmt.Sprintf("It was deleted from %s by %s.", groups, by)
	case codeSwept:
		return fmt.Sprintf("It was swept from %s, whose registrations had stopped naming it.", groups)
	case codeDropped:
		return fmt.Sprintf("It was dropped by %s that did not name it, under deleteTopicWithBrokerRegistration.", by)
	case codeRebased:
		return fmt.Sprintf("It lost %s when the tables were replaced whole.", groups)
	case codeBroughtBack:
		return fmt.Sprintf("It was deleted by %s in event %d, and brought back on %s by %s.", sender(t.undoes), t.undoes.Seq, groups, by)
	case codeWipeLifted:
		wipe := "The wipe of " + groups
		if t.undoes.Data != nil {
			wipe += fmt.Sprintf(" by %s in event %d", sender(t.undoes), t.undoes.Seq)
		}
		if d, ok := t.event.Data.(*event.Registered); ok && !d.Joined {
			by += " with a new data version; --sticky-wipe prevents that"
		}
		return fmt.Sprintf("%s was lifted by %s.", wipe, by)
	}
	return fmt.Sprintf("It lost %s, whose last broker %s.", groups, howLeft(t.event))
}

// howLeft completes a sentence about a broker that the event removed.
func howLeft(e event.Event) string {
	switch d := e.Data.(type) {
	case *event.Expired:
		return "expired after " + lasting(millis(d.SilentMillis)) + " of silence"
	case *event.Closed:
		return "left when its connection " + ended(d.Reason)
	case *event.Unregistered:
		return "was unregistered by " + sender(e)
	case *event.Registered:
		return "registered as " + label(d.Broker)
	}
	return "left"
}

func (x explainer) neverSeen() error {
	x.Summary = fmt.Sprintf("%s has no route: this node had never seen it.", x.Topic)
	if first := x.first(); first > 1 {
		x.Summary = fmt.Sprintf("%s has no route, and had none since event %d, where the history that is kept begins.", x.Topic, first)
	}
	x.Near = nearNames(x.view.state, x.Topic)
	hint := ""
	if len(x.Near) > 0 {
		hint = " Did you mean " + strings.Join(x.Near, " or ") + "?"
	}
	x.find(codeNeverSeen, false, nil, "No broker had registered it.%s", hint)
	for e, err := range x.paced(x.log.Tagged(x.Seq+1, x.head.Position.Seq, eventlog.TopicTag(x.Topic))) {
		if err != nil {
			return err
		}
		if written := writes(narrow(e, x.Topic)); len(written) > 0 {
			x.find(codeLater, false, &e, "It first appears %s later, on %s.", lasting(e.Time.Sub(cmp.Or(x.AsOf, e.Time))), written[0].Entry.Group)
			break
		}
	}
	return nil
}

// nearNames returns the few topics that someone who typed this name most likely meant.
func nearNames(s *projections.State, name string) []string {
	const most = 3
	name = strings.ToLower(strings.TrimSpace(name))
	limit := min(1+len(name)/3, 4)
	byDistance := make([][]string, limit+2)
	for topic := range s.Topics("") {
		lower, distance := strings.ToLower(topic), limit+1
		if gap := len(lower) - len(name); max(gap, -gap) <= limit {
			distance = min(distance, levenshtein.ComputeDistance(name, lower))
		}
		if (distance <= limit || strings.Contains(lower, name)) && len(byDistance[distance]) < most {
			byDistance[distance] = append(byDistance[distance], topic)
		}
	}
	near := slices.Concat(byDistance...)
	return append([]string{}, near[:min(most, len(near))]...)
}
