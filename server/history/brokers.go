package history

import (
	"context"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

func (h *local) Brokers(ctx context.Context, at Position) (*Brokers, error) {
	j, err := h.judgeAt(ctx, at, inquiry{brokersOnly: true})
	if err != nil {
		return nil, err
	}
	return &Brokers{
		Moment:   j.moment,
		Brokers:  j.routed(),
		Lost:     j.lost(),
		Drains:   drainsOf(j.state),
		Contests: slices.Collect(j.state.Contests()),
	}, nil
}

func (j *judgement) routed() []Broker {
	brokers := []Broker{}
	for _, b := range j.Brokers {
		if b.Loss != nil {
			continue
		}
		g := j.state.Group(b.Name)
		_, hasMaster := g.Member(event.MasterID)
		live, _ := j.state.BrokerNamed(b.Cluster, b.Addr, b.Name)
		row := Broker{
			Broker:       b.Broker,
			Role:         roleOf(b.Broker),
			Zone:         g.Zone,
			Topics:       g.TopicCount(),
			WipedTopics:  g.WipedTopics(),
			LastSeen:     b.LastSeen.UTC(),
			SilentMillis: b.Silence.Milliseconds(),
			Wiped:        g.WipedTopics() > 0,
			Masterless:   !hasMaster,
			Silent:       b.Silent,
			Recovered:    b.Recovered,
			Lender:       live.Lender,
		}
		if suspicion, ok := j.state.Suspicion(b.Name); ok && suspicion.Broker == b.Broker {
			suspicion.Since = suspicion.Since.UTC()
			row.Suspicion = &suspicion
			row.WithheldTopics = g.WithheldTopics()
		}
		if drain, ok := j.state.Drain(b.Name); ok {
			drain.Since = drain.Since.UTC()
			row.Drain = &drain
		}
		brokers = append(brokers, row)
	}
	return brokers
}

func (j *judgement) lost() []LostBroker {
	lost := []LostBroker{}
	for _, b := range j.Brokers {
		if b.Loss == nil {
			continue
		}
		lost = append(lost, LostBroker{
			Broker:       b.Broker,
			Role:         roleOf(b.Broker),
			Topics:       b.Loss.Topics,
			LastSeen:     b.LastSeen.UTC(),
			SilentMillis: b.Silence.Milliseconds(),
			LostAt:       b.Loss.At.UTC(),
			Cause:        b.Loss.Cause,
		})
	}
	return lost
}

func roleOf(b event.Broker) Role {
	if b.ID == event.MasterID {
		return RoleMaster
	}
	return RoleSlave
}

func drainsOf(s *projections.State) []event.Drain {
	var drains []event.Drain
	for drain := range s.Drains() {
		drain.Since = drain.Since.UTC()
		drains = append(drains, drain)
	}
	return drains
}

func suspicionsOf(s *projections.State) []event.Suspicion {
	var suspicions []event.Suspicion
	for suspicion := range s.Suspicions() {
		suspicion.Since = suspicion.Since.UTC()
		suspicions = append(suspicions, suspicion)
	}
	return suspicions
}
