package history

import (
	"context"
	"fmt"
	"slices"
	"time"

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
	codeOnPeer      = "on_peer"
	codeAsking      = "asking"
	codeLater       = "later"
)

// explainer builds an Explanation.
type explainer struct {
	*call
	view    view // it may lack the other topics, unless this topic was never seen
	present bool // the position is "now"
	*Explanation
}

func (h *local) Explain(ctx context.Context, topic string, at Position) (*Explanation, error) {
	return answerAbout(ctx, h, topic, at, func(c *call, topic string, m Moment) (*Explanation, error) {
		return c.explainAt(m, topic, c.isNow(at))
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
		present:     present,
		Explanation: &Explanation{Route: *route, Findings: []Finding{}, Events: []Event{}, Near: []string{}},
	}
	for _, e := range s.events {
		x.Events = append(x.Events, summarized(e))
	}
	if err := c.markUnchanged(x.Events); err != nil {
		return nil, err
	}
	x.Uncovered, err = x.uncoveredInStory(s)
	if err != nil {
		return nil, err
	}
	j, err := c.judge(v, inquiry{present: present, topic: topic})
	if err != nil {
		return nil, err
	}
	if err := x.explain(s, j); err != nil {
		return nil, err
	}
	return x.Explanation, x.whoAsks()
}

// uncoveredInStory returns what is not known from the story's first event on. If the story lacks its
// beginning, that includes the time before the history that is kept.
func (x explainer) uncoveredInStory(s *story) ([]Uncovered, error) {
	p := period{from: x.first(), to: x.Moment, wholePast: s.lacksOrigins || len(s.events) == 0}
	if !p.wholePast {
		p.from = s.events[0].Seq
	}
	parts, err := x.uncoveredIn(p)
	if oldest := x.log.First(); !s.seen && oldest.Seq == 1 {
		parts = slices.Insert(parts, 0, newUncovered(uncoveredBefore, time.Time{}, oldest.Time))
	}
	return parts, err
}

func (x explainer) explain(s *story, j *judgement) error {
	if err := x.ourselves(j); err != nil {
		return err
	}
	cause, err := x.reportEntryChanges(s)
	if err != nil {
		return err
	}
	if x.view.state.Entries(x.Topic).Len() > 0 {
		x.Summary = x.describeRoute()
		return x.suspects(j)
	}

	peers := x.peersWithTopic()
	switch {
	case s.seen:
		x.Summary = fmt.Sprintf("%s has no route. %s", x.Topic, cause)
	case len(peers) > 0:
		x.Summary = fmt.Sprintf("%s has no route on this node, but it has one on %s.", x.Topic, some(peers))
	default:
		x.neverSeen()
	}
	if len(peers) > 0 {
		x.find(codeOnPeer, true, nil, "At the last comparison, %s had a route for it. A broker of the topic may not reach this node: "+
			"check that the broker's namesrvAddr names every node. 'routelog compare' shows the difference.", some(peers))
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

// peersWithTopic knows only the present, since comparisons are not recorded.
func (x explainer) peersWithTopic() []string {
	if !x.present || x.live == nil {
		return nil
	}
	if peersWith := x.live().PeersWith; peersWith != nil {
		return peersWith(x.Topic)
	}
	return nil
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
