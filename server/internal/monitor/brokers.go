package monitor

import (
	"context"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/query"
)

func (h *Doctor) Brokers(ctx context.Context, at query.Position) (*Brokers, error) {
	j, err := h.judgeAt(ctx, at, Inquiry{brokersOnly: true})
	if err != nil {
		return nil, err
	}
	return &Brokers{
		Moment:      j.moment,
		Brokers:     j.Routed(),
		Lost:        j.lost(),
		Stopped:     j.stopped(),
		MoreStopped: max(0, j.Count(health.BrokerStopped)-health.MaxPerCode),
		Drains:      query.DrainsOf(j.State),
		Contests:    slices.Collect(j.State.Contests()),
	}, nil
}

func (j *Judgement) Routed() []Broker {
	brokers := []Broker{}
	for _, b := range j.Brokers {
		if b.Loss != nil {
			continue
		}
		g := j.State.Group(b.Name)
		_, hasMaster := g.Member(event.MasterID)
		live, _ := j.State.BrokerNamed(b.Cluster, b.Addr, b.Name)
		row := Broker{
			Broker:       b.Broker,
			Role:         query.RoleOf(b.Broker),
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
		if suspicion, ok := j.State.Suspicion(b.Name); ok && suspicion.Broker == b.Broker {
			suspicion.Since = suspicion.Since.UTC()
			row.Suspicion = &suspicion
			row.WithheldTopics = g.WithheldTopics()
		}
		if drain, ok := j.State.Drain(b.Name); ok {
			drain.Since = drain.Since.UTC()
			row.Drain = &drain
		}
		brokers = append(brokers, row)
	}
	return brokers
}

func (j *Judgement) lost() []LostBroker {
	lost := []LostBroker{}
	for _, b := range j.Brokers {
		if b.Loss == nil {
			continue
		}
		lost = append(lost, LostBroker{
			Broker:       b.Broker,
			Role:         query.RoleOf(b.Broker),
			Topics:       b.Loss.Topics,
			LastSeen:     b.LastSeen.UTC(),
			SilentMillis: b.Silence.Milliseconds(),
			LostAt:       b.Loss.At.UTC(),
			Cause:        b.Loss.Cause,
		})
	}
	return lost
}

func (j *Judgement) stopped() []StoppedBroker {
	var stopped []StoppedBroker
	for _, f := range j.Findings {
		if f.Code == health.BrokerStopped {
			stopped = append(stopped, StoppedBroker{Broker: f.Broker, StoppedAt: f.Since.UTC()})
		}
	}
	return stopped
}

// StoppedBroker is a broker that unregistered, and has not returned.
type StoppedBroker struct {
	event.Broker
	StoppedAt time.Time `json:"stoppedAt"`
}

// Brokers lists the brokers at a moment, by name and id.
type Brokers struct {
	query.Moment
	Brokers []Broker     `json:"brokers"` // those in routes
	Lost    []LostBroker `json:"lost"`
	// Stopped holds at most 50 brokers, and MoreStopped counts the others.
	Stopped     []StoppedBroker `json:"stopped,omitempty"`
	MoreStopped int             `json:"moreStopped,omitempty"`
	// Drains holds every drain, also those of groups that are away.
	Drains []event.Drain `json:"drains,omitempty"`
	// Contests holds the brokers that are kept out, because another has their name.
	Contests []event.Contest `json:"contests,omitempty"`
}

// Broker is one broker process at a moment.
type Broker struct {
	event.Broker
	Role         query.Role `json:"role"`
	Zone         string     `json:"zone,omitempty"`
	Topics       int        `json:"topics"`      // of its group
	WipedTopics  int        `json:"wipedTopics"` // of those, how many an operator made read-only
	LastSeen     time.Time  `json:"lastSeen"`
	SilentMillis int64      `json:"silentMillis"`
	Wiped        bool       `json:"wiped"`
	Masterless   bool       `json:"masterless"` // its group has no id 0
	Silent       bool       `json:"silent"`     // for longer than a healthy broker ever is
	Recovered    bool       `json:"recovered"`  // from the event log, and not heard from since

	Suspicion      *event.Suspicion `json:"suspicion,omitempty"`      // it is a master that has stopped answering probes
	WithheldTopics int              `json:"withheldTopics,omitempty"` // how many topics that suspicion has taken out of writes
	Drain          *event.Drain     `json:"drain,omitempty"`          // of its group
	Lender         string           `json:"lender,omitempty"`         // the peer that it is borrowed from
}
