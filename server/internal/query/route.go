package query

import (
	"context"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/routes"
	"github.com/routelog/routelog/server/internal/words"
)

// AnswerAbout runs a question about one topic at a position.
func AnswerAbout[T any](
	ctx context.Context, h *Source, typed string, at Position, ask func(c *Reader, topic string, m Moment) (*T, error),
) (*T, error) {
	return Answer(ctx, h, func(c *Reader) (*T, error) {
		m, err := c.Resolve(at)
		if err != nil {
			return nil, err
		}
		topic, err := c.RequiredTopic(typed)
		if err != nil {
			return nil, err
		}
		result, err := ask(c, topic, m)
		return result, c.ExplainTrim(at, err)
	})
}

func (h *Source) Route(ctx context.Context, topic string, at Position) (*Route, error) {
	return AnswerAbout(ctx, h, topic, at, func(c *Reader, topic string, m Moment) (*Route, error) {
		state, err := c.TopicStateAt(m.Seq, topic)
		if err != nil {
			return nil, err
		}
		return c.RouteOf(View{Moment: m, State: state}, topic)
	})
}

func (c *Reader) RouteOf(v View, topic string) (*Route, error) {
	r := &Route{Moment: v.Moment, Topic: topic}
	if switches := v.State.Switches(); switches.NeedWaitForService {
		started, err := c.LastStart(v.Seq)
		if err != nil {
			return nil, err
		}
		wait := time.Duration(switches.WaitSecondsForService) * time.Second
		if started != nil && v.AsOf.Sub(started.Time) < wait {
			r.Refusal = "with needWaitForService, the node answers no lookup for " +
				words.Lasting(wait) + " after it starts"
			return r, nil
		}
	}
	r.Route, r.Found = routes.Append(nil, v.State, topic, routes.Options{})
	r.Notes = routeNotes(v.State, topic)
	return r, nil
}

// routeNotes returns nil if no group of the route is suspect, drained or borrowed.
func routeNotes(s *projections.State, topic string) map[string]string {
	byGroup := map[string]string{}
	for entry := range s.Entries(topic).All() {
		if notes := entryNotes(s, entry); len(notes) > 0 {
			byGroup[entry.Group] = strings.Join(notes, "; ")
		}
	}
	if len(byGroup) == 0 {
		return nil
	}
	return byGroup
}

func entryNotes(s *projections.State, entry event.Entry) []string {
	var notes []string
	_, isSuspect := s.Suspicion(entry.Group)
	switch {
	case entry.Withheld:
		notes = append(notes, "suspect, out of writes")
	case isSuspect && entry.Perm&event.PermWrite != 0:
		notes = append(notes, "suspect, left writable")
	case isSuspect:
		notes = append(notes, "suspect")
	}
	if _, isDrained := s.Drain(entry.Group); isDrained {
		notes = append(notes, "drained")
	}
	for _, live := range borrowedIn(s, entry.Group) {
		notes = append(notes, words.NameWithID(live.Broker)+" borrowed from peer "+live.Lender)
	}
	return notes
}

// borrowedIn returns the brokers of a group that a peer lends.
func borrowedIn(s *projections.State, group string) []event.Live {
	var borrowed []event.Live
	for _, b := range s.Group(group).Members {
		if live, _ := s.BrokerNamed(b.Cluster, b.Addr, b.Name); live.Lender != "" {
			borrowed = append(borrowed, live)
		}
	}
	return borrowed
}
