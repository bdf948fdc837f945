package history

import (
	"context"
	"fmt"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
)

// The codes of the findings that only an explanation has; package health has the others. Scripts match on them.
const (
	codeLeft        = "left"
	codeDeleted     = "deleted"
	codeSwept       = "swept"
	codeDropped     = "dropped"
	codeRebased     = "rebased"
	codeBroughtBack = "brought_back"
	codeWipeLifted  = "wipe_lifted"
	codeNeverSeen   = "never_seen"
	codeRefused     = "refused"
	codeLater       = "later"
)

// explainer builds an Explanation.
type explainer struct {
	*call
	view view // it may lack the other topics, unless this topic was never seen
	*Explanation
}

func (h *local) Explain(ctx context.Context, topic string, at Position) (*Explanation, error) {
	return answer(ctx, h, func(c *call) (*Explanation, error) {
		m, err := c.resolve(at)
		if err != nil {
			return nil, err
		}
		name, err := c.requiredTopic(topic)
		if err != nil {
			return nil, err
		}
		why, err := c.explainAt(m, name, c.isNow(at))
		return why, c.explainTrim(at, err)
	})
}

func (c *call) explainAt(m Moment, topic string, present bool) (*Explanation, error) {
	v, err := c.topicView(m, topic)
	if err != nil {
		return nil, err
	}
	route, err := c.route(v, topic)
	if err != nil {
		return nil, err
	}
	s, err := c.storyOf(v, topic)
	if err != nil {
		return nil, err
	}
	if !s.seen && v.state.Entries(topic).Len() == 0 {
		// A topic that was never seen is explained by the other topics.
		v.state, err = c.stateAt(m.Seq)
		if err != nil {
			return nil, err
		}
	}
	x := explainer{
		call:        c,
		view:        v,
		Explanation: &Explanation{Route: *route, Findings: []Finding{}, Events: []Event{}, Near: []string{}},
	}
	for _, e := range s.events {
		x.Events = append(x.Events, summarized(e))
	}
	if err := c.markUnchanged(x.Events); err != nil {
		return nil, err
	}
	j, err := c.judge(v, inquiry{present: present, topic: topic})
	if err != nil {
		return nil, err
	}
	return x.Explanation, x.explain(s, j)
}

func (x explainer) explain(s *story, j *judgement) error {
	if err := x.ourselves(j); err != nil {
		return err
	}
	cause, err := x.reportEntryChanges(s)
	switch {
	case err != nil:
		return err
	case x.view.state.Entries(x.Topic).Len() > 0:
		x.Summary = x.describeRoute()
		return x.suspects(j)
	case s.seen:
		x.Summary = fmt.Sprintf("%s has no route. %s", x.Topic, cause)
	default:
		x.neverSeen()
	}
	if err := x.refusals(); err != nil {
		return err
	}
	return x.comesLater(s.seen)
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
	if t.ReadQueues == 0 {
		text += " Consumers cannot read it."
	}
	return text
}
