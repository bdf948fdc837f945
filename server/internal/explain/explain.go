// Package explain says why a topic had its route at a moment, or had none.
package explain

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/clients"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/monitor"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/server/internal/words"
)

// The codes of the findings that only an explanation has; package health has the others. Scripts match on them.
const (
	codeDeleted     = string(lifecycle.TopicDeleted)
	codeSwept       = string(lifecycle.TopicSwept)
	codeDropped     = string(lifecycle.TopicNotNamed)
	codeRebased     = string(lifecycle.TablesReplaced)
	codeBroughtBack = "brought_back"
	codeWipeLifted  = "wipe_lifted"
	codeNeverSeen   = "never_seen"
	codeProxy       = "proxy"
	codeNotOn       = "not_on"
	codeRefused     = "refused"
	codeOnPeer      = "on_peer"
	codeAsking      = "asking"
	codeLater       = "later"
)

// Explainer says why topics have their routes, or none.
type Explainer struct {
	events  *query.Source
	doctor  *monitor.Doctor
	clients *clients.Record
}

// New returns an Explainer.
func New(events *query.Source, doctor *monitor.Doctor, record *clients.Record) *Explainer {
	return &Explainer{events: events, doctor: doctor, clients: record}
}

// reader is one question being answered.
type reader struct {
	*query.Reader
	doctor  *monitor.Doctor
	clients *clients.Reader

	index      query.Narrower      // the event log, or a survey of it if the question is about many topics
	names      *nameList           // see namesIn
	proxyHosts map[uint64][]string // by position; see stuckProxies
}

func (h *Explainer) readerFor(r *query.Reader) *reader {
	return &reader{
		Reader:     r,
		doctor:     h.doctor,
		clients:    h.clients.For(r),
		index:      r.Log,
		proxyHosts: map[uint64][]string{},
	}
}

// builder builds an Explanation.
type builder struct {
	*reader
	view    query.View // it may lack the other topics, unless this topic was never seen
	present bool       // the position is "now"
	*Explanation
}

func (h *Explainer) Explain(ctx context.Context, topic string, at query.Position) (*Explanation, error) {
	explain := func(r *query.Reader, topic string, m query.Moment) (*Explanation, error) {
		return h.readerFor(r).explainAt(m, topic, r.IsNow(at))
	}
	return query.AnswerAbout(ctx, h.events, topic, at, explain)
}

func (c *reader) explainAt(m query.Moment, topic string, present bool) (*Explanation, error) {
	v, err := c.TopicView(m, topic)
	if err != nil {
		return nil, err
	}
	route, err := c.RouteOf(v, topic)
	if err != nil {
		return nil, err
	}
	s, err := c.storyOf(v, topic)
	if err != nil {
		return nil, err
	}
	if !s.seen && v.State.Entries(topic).Len() == 0 {
		// A topic that was never seen is explained by the other topics.
		v.State, err = c.StateAt(m.Seq)
		if err != nil {
			return nil, err
		}
	}
	x := builder{
		reader:      c,
		view:        v,
		present:     present,
		Explanation: &Explanation{Route: *route, Findings: []Finding{}, Events: []query.Event{}, Near: []string{}},
	}
	for _, e := range s.events {
		x.Events = append(x.Events, query.Summarized(e))
	}
	x.Uncovered, err = x.uncoveredInStory(s)
	if err != nil {
		return nil, err
	}
	j, err := c.doctor.Judge(c.Reader, v, monitor.Inquiry{Present: present, Topic: topic})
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
func (x builder) uncoveredInStory(s *story) ([]query.Uncovered, error) {
	p := query.Period{From: x.First(), To: x.Moment, WholePast: s.lacksOrigins || len(s.events) == 0}
	if !p.WholePast {
		p.From = s.events[0].Seq
	}
	parts, err := x.UncoveredIn(p)
	if oldest := x.Log.First(); !s.seen && oldest.Seq == 1 {
		parts = slices.Insert(parts, 0, query.NewUncovered(query.UncoveredBefore, time.Time{}, oldest.Time))
	}
	return parts, err
}

func (x builder) explain(s *story, j *monitor.Judgement) error {
	if err := x.ourselves(j); err != nil {
		return err
	}
	cause, err := x.reportEntryChanges(s)
	if err != nil {
		return err
	}
	if x.view.State.Entries(x.Topic).Len() > 0 {
		x.Summary = x.describeRoute()
		x.mastersWithout()
		return x.suspects(j)
	}

	peers := x.peersWithTopic()
	switch {
	case s.seen:
		x.Summary = fmt.Sprintf("%s has no route. %s", x.Topic, cause)
	case len(peers) > 0:
		x.Summary = fmt.Sprintf("%s has no route on this node, but it has one on %s.", x.Topic, words.Some(peers))
	default:
		x.neverSeen()
	}
	if len(peers) > 0 {
		x.find(codeOnPeer, true, nil, "At the last comparison, %s had a route for it. "+
			"A broker of the topic may not reach this node: "+
			"check that the broker's namesrvAddr names every node. 'routelog compare' shows the difference.",
			words.Some(peers))
	}
	if err := x.refusals(); err != nil {
		return err
	}
	return x.comesLater(s.seen)
}

// find adds a finding, and returns it. The cause may be nil.
func (x builder) find(code string, suspect bool, cause *event.Event, format string, args ...any) *Finding {
	f := Finding{Code: code, Suspect: suspect, Text: fmt.Sprintf(format, args...)}
	if cause != nil {
		f.Event = new(query.Summarized(query.Narrow(*cause, x.Topic)))
	}
	x.Findings = append(x.Findings, f)
	return &x.Findings[len(x.Findings)-1]
}

// peersWithTopic knows only the present, since comparisons are not recorded.
func (x builder) peersWithTopic() []string {
	if !x.present || x.Live == nil {
		return nil
	}
	if peersWith := x.Live().PeersWith; peersWith != nil {
		return peersWith(x.Topic)
	}
	return nil
}

func (x builder) describeRoute() string {
	if x.Refusal != "" {
		return fmt.Sprintf("%s is in the tables, but clients get no route: the node is not ready.", x.Topic)
	}
	var groups []string
	for e := range x.view.State.Entries(x.Topic).All() {
		groups = append(groups, e.Group)
	}
	slices.Sort(groups)
	t := query.TopicOf(x.view.State, x.Topic)
	text := fmt.Sprintf("%s is routed to %s, with %s to read and %d to write.",
		x.Topic, words.Some(groups), words.Count(t.ReadQueues, "queue"), t.WriteQueues)
	if t.WriteQueues == 0 {
		text += " Producers cannot send to it."
	} else if lifecycle.ServiceOf(x.view.State, x.Topic) != lifecycle.Served {
		text += " But those brokers no longer register it, so sends fail."
	}
	if t.ReadQueues == 0 {
		text += " Consumers cannot read it."
	}
	return text
}

// Explanation says why a topic had its route, or none.
type Explanation struct {
	query.Route
	Summary  string        `json:"summary"`
	Findings []Finding     `json:"findings"`
	Events   []query.Event `json:"events"` // oldest first, with their lists of topics cut down to this one
	Near     []string      `json:"near"`   // similar names, for a topic never seen

	Uncovered []query.Uncovered `json:"uncovered,omitempty"` // from the first of Events to the moment
	// Clients holds the first few that asked for the topic, with or without getting a route. It is nil if
	// the record of clients could not be read.
	Clients *clients.Clients `json:"clients,omitempty"`
}

// Finding is one thing that explains a route.
type Finding struct {
	Code    string       `json:"code"` // stable; docs/history.md and docs/findings.md list them
	Suspect bool         `json:"suspect"`
	Text    string       `json:"text"`
	Event   *query.Event `json:"event,omitempty"` // that caused it, if it is still kept

	Severity health.Severity `json:"severity,omitempty"` // set if a Diagnosis would have it too
	Remedy   string          `json:"remedy,omitempty"`   // as in a HealthFinding; only for a warning or worse
}
