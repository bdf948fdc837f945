package history

import (
	"context"
	"time"

	"github.com/routelog/routelog/server/internal/lookups"
)

// The values of MissCause.Cause. Scripts match on them.
const (
	missTypo         = "typo"
	missNamespace    = "namespace"
	missDeleted      = "deleted"
	missLostBroker   = "lost_broker"
	missNeverCreated = "never_created"
	missCreatedLater = "created_later"
	missRoutine      = "routine"
	missUnknown      = "unknown"
)

var unknownMissCause = MissCause{Cause: missUnknown, Detail: "The event log does not show why it had no route."}

// MissCause says why a topic has no route now. It is for the server's own findings.
func (h *local) MissCause(ctx context.Context, topic string) (*MissCause, error) {
	return answer(ctx, h, func(c *call) (*MissCause, error) {
		cause, err := c.missCause(c.present(), topic)
		return &cause, err
	})
}

// pastMissCause tries each of some times, because a miss can come just after the stamp of the event that ended it.
func (c *call) pastMissCause(topic string, times ...time.Time) (MissCause, error) {
	for _, t := range times {
		seq, err := c.seqAtOrFirst(t.Add(-time.Millisecond))
		if err != nil {
			return MissCause{}, err
		}
		cause, err := c.missCause(Moment{Seq: seq, AsOf: t}, topic)
		if err != nil || cause.Cause != missUnknown {
			return cause, err
		}
	}
	return unknownMissCause, nil
}

// missCause gives the reason that explain gives.
func (c *call) missCause(m Moment, topic string) (MissCause, error) {
	if lookups.Routine(topic) {
		return MissCause{Cause: missRoutine, Detail: ownTopicOrigin(c.head.State, topic)}, nil
	}
	state, err := c.topicStateAt(m.Seq, topic)
	if err != nil || state.Entries(topic).Len() > 0 {
		return unknownMissCause, err
	}
	v := view{Moment: m, state: state}
	s, err := c.storyOf(v, topic)
	if err != nil {
		return MissCause{}, err
	}

	x := explainer{call: c, view: v, Explanation: &Explanation{Route: Route{Moment: m, Topic: topic}}}
	switch {
	case s.seen:
		return x.causeOfLoss(s)
	case c.head.State.Entries(topic).Len() > 0:
		return MissCause{Cause: missCreatedLater, Detail: "It was asked for before a broker had registered it."}, nil
	}
	x.neverSeen()
	cause := MissCause{Cause: missNeverCreated, Detail: x.Findings[0].Text, Near: x.Near}
	if len(x.Near) > 0 {
		cause.Cause = missTypo
		if len(inOtherNamespaces(state, topic)) > 0 {
			cause.Cause = missNamespace
		}
	}
	return cause, nil
}

func (x explainer) causeOfLoss(s *story) (MissCause, error) {
	detail, err := x.reportEntryChanges(s)
	if err != nil || len(x.Findings) == 0 {
		return unknownMissCause, err
	}
	cause := MissCause{Cause: missUnknown, Detail: detail}
	switch x.Findings[len(x.Findings)-1].Code {
	case codeDeleted, codeSwept, codeDropped:
		cause.Cause = missDeleted
	case codeLeft:
		cause.Cause = missLostBroker
	}
	return cause, nil
}
