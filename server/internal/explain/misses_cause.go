package explain

import (
	"context"
	"strings"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/clients"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/query"
)

// The values of MissCause.Cause, besides those in package health. Scripts match on them.
const (
	missCreatedLater = "created_later"
	missRoutine      = "routine"
	missUnknown      = "unknown"
)

var unknownMissCause = clients.MissCause{Cause: missUnknown, Detail: "The event log does not show why it had no route."}

// MissCause says why a topic has no route now. It is for the server's own findings.
func (h *Explainer) MissCause(ctx context.Context, topic string) (*clients.MissCause, error) {
	return query.Answer(ctx, h.events, func(r *query.Reader) (*clients.MissCause, error) {
		c := h.readerFor(r)
		cause, err := c.missCause(c.Present(), topic)
		return &cause, err
	})
}

// pastMissCause tries each of some times, because a miss can come just after the stamp of the event that ended it.
func (c *reader) pastMissCause(topic string, times ...time.Time) (clients.MissCause, error) {
	for _, t := range times {
		seq, err := c.SeqAtOrFirst(t.Add(-time.Millisecond))
		if err != nil {
			return clients.MissCause{}, err
		}
		cause, err := c.missCause(query.Moment{Seq: seq, AsOf: t}, topic)
		if err != nil || cause.Cause != missUnknown {
			return cause, err
		}
	}
	return unknownMissCause, nil
}

// missCause gives the reason that explain gives.
func (c *reader) missCause(m query.Moment, topic string) (clients.MissCause, error) {
	if projections.RoutineMiss(topic) {
		return clients.MissCause{Cause: missRoutine, Detail: ownTopicOrigin(c.Head.State, topic)}, nil
	}
	state, err := c.TopicStateAt(m.Seq, topic)
	if err != nil || state.Entries(topic).Len() > 0 {
		return unknownMissCause, err
	}
	v := query.View{Moment: m, State: state}
	s, err := c.storyOf(v, topic)
	if err != nil {
		return clients.MissCause{}, err
	}

	x := builder{reader: c, view: v, Explanation: &Explanation{Route: query.Route{Moment: m, Topic: topic}}}
	switch {
	case s.seen:
		return x.causeOfLoss(s)
	case c.Head.State.Entries(topic).Len() > 0:
		return clients.MissCause{
			Cause:  missCreatedLater,
			Detail: "It was asked for before a broker had registered it.",
		}, nil
	}
	if lookups.MayBeCut(topic) {
		return clients.MissCause{Cause: missUnknown, Detail: "Only the start of this name is recorded. " +
			"RocketMQ allows 127 characters in a topic's name."}, nil
	}
	x.neverSeen()
	cause := clients.MissCause{Cause: health.MissNeverCreated, Detail: x.Findings[0].Text, Near: x.Near}
	if x.Findings[0].Code == codeProxy {
		cause.Cause = health.MissProxy
	}
	if len(x.Near) > 0 {
		cause.Cause = health.MissTypo
		if len(c.namesIn(state).inOtherNamespaces(topic)) > 0 {
			cause.Cause = health.MissNamespace
		}
	}
	return cause, nil
}

func (x builder) causeOfLoss(s *story) (clients.MissCause, error) {
	detail, err := x.reportEntryChanges(s)
	if err != nil || len(x.Findings) == 0 {
		return unknownMissCause, err
	}
	cause := clients.MissCause{Cause: missUnknown, Detail: detail}
	switch x.Findings[len(x.Findings)-1].Code {
	case codeDeleted:
		cause.Cause = health.MissDeleted
	case codeSwept, codeDropped:
		cause.Cause = health.MissUnnamed
	case string(lifecycle.GroupLeft):
		cause.Cause = health.MissLostBroker
		if strings.HasSuffix(detail, cameBackWithout) {
			cause.Cause = health.MissUnnamed
		}
	}
	return cause, nil
}

func (h *Explainer) Misses(ctx context.Context, q clients.MissQuery) (*clients.Misses, error) {
	return query.Answer(ctx, h.events, func(r *query.Reader) (*clients.Misses, error) {
		c := h.readerFor(r)
		misses, err := c.clients.Misses(q)
		if err != nil {
			return nil, err
		}
		c.survey(misses.Topics)
		for i, missed := range misses.Topics {
			if missed.Routed {
				misses.Topics[i].MissCause, err = c.pastMissCause(missed.Topic, missed.Last, missed.First)
			} else {
				misses.Topics[i].MissCause, err = c.missCause(c.Present(), missed.Topic)
			}
			if err != nil {
				return nil, err
			}
		}
		return misses, nil
	})
}

// survey reads the event log's index once for all the topics whose causes are wanted.
func (c *reader) survey(missed []clients.MissedTopic) {
	topics := make([]string, len(missed))
	for i, m := range missed {
		topics[i] = m.Topic
	}
	// After an error, each topic's own search reports any damage that it meets.
	if survey, err := c.Log.Survey(c.First(), c.Head.Position.Seq, topics); err == nil {
		c.index = survey
	}
}
