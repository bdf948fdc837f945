package monitor

import (
	"cmp"
	"context"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/clients"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/server/internal/words"
)

// This file gathers what package health judges. The rules are all there.

// Doctor answers what is wrong at any moment.
type Doctor struct {
	events      *query.Source
	clients     *clients.Record
	monitor     *Monitor // judges the present; nil unless this is a whole server
	forgetAfter time.Duration
}

// NewDoctor returns a Doctor that judges every moment from the event log.
func NewDoctor(events *query.Source, record *clients.Record, forgetAfter time.Duration) *Doctor {
	return &Doctor{events: events, clients: record, forgetAfter: forgetAfter}
}

// Watch returns a Monitor, which judges the present for the Doctor from now on. To what cfg.Node returns, it adds
// the state of the disk, the feed and the peers. It sets cfg.Askers and cfg.ForgetAfter to the Doctor's own.
func (h *Doctor) Watch(cfg Config) *Monitor {
	parts := cfg.Node
	cfg.Node = func() health.Node { return h.withPresent(parts()) }
	cfg.Askers = h.clients.Askers()
	cfg.ForgetAfter = h.forgetAfter
	h.monitor = New(cfg)
	return h.monitor
}

// Judgement is health's report on a moment.
type Judgement struct {
	health.Report
	moment query.Moment
	State  *projections.State // while the node is not recording, this is ahead of the moment
}

// Inquiry says how much of a judgement is wanted.
type Inquiry struct {
	Present     bool   // the position is "now"
	Topic       string // only what bears on this topic
	brokersOnly bool   // the findings about topics may be incomplete
}

// judgeAt takes no turn for the present: that must be answered while long questions run.
func (h *Doctor) judgeAt(ctx context.Context, at query.Position, q Inquiry) (*Judgement, error) {
	c, err := h.events.NewReader(ctx)
	if err != nil {
		return nil, err
	}
	q.Present = c.IsNow(at)
	if q.Present && h.monitor != nil {
		return h.Judge(c, query.View{Moment: c.Present(), State: c.Head.State}, q)
	}
	return query.AnswerAt(ctx, h.events, at, func(c *query.Reader, v query.View) (*Judgement, error) {
		return h.Judge(c, v, q)
	})
}

func (h *Doctor) Judge(c *query.Reader, v query.View, q Inquiry) (*Judgement, error) {
	if q.Present && h.monitor != nil {
		c.Rest()
		verdict := h.monitor.Check(q.Topic)
		return &Judgement{Report: verdict.Report, moment: v.Moment, State: verdict.State}, nil
	}

	node, nodeErr := h.nodeAt(c, v, q.Present)
	recall := Recall{
		Store:       c.Store,
		Seq:         v.Seq,
		State:       v.State,
		Now:         v.AsOf,
		ForgetAfter: node.ForgetAfter,
		Topic:       q.Topic,
		SkipTopics:  q.brokersOnly,
		Pace:        c.Pace,
	}
	memory, err := recall.Read(c.Ctx)
	if nodeErr != nil {
		memory.Missed(v.AsOf, nodeErr.Error())
	}
	// A whole report has a finding for what could not be read. A part of one would hide it.
	if err := cmp.Or(nodeErr, err); err != nil && (c.Ctx.Err() != nil || q.Topic != "" || q.brokersOnly) {
		return nil, err
	}
	report := health.Check(health.View{
		Now:    v.AsOf,
		State:  v.State,
		Memory: memory,
		Node:   node,
		Askers: h.clients.For(c).AskersAt(v.AsOf),
		Topic:  q.Topic,
	})
	return &Judgement{Report: report, moment: v.Moment, State: v.State}, nil
}

// withPresent adds what is known only about the present.
func (h *Doctor) withPresent(node health.Node) health.Node {
	node.Disk = h.events.Store.Health()
	if h.events.Live == nil {
		return node
	}
	live := h.events.Live()
	node.NotRecording = recordingFailure(live)
	node.Feed = live.Feed
	node.Peers = live.Peers
	return node
}

func recordingFailure(live query.Live) *health.Failure {
	if live.Recording {
		return nil
	}
	return &health.Failure{Since: live.Since, Reason: live.Reason}
}

// nodeAt reads the node's state at a moment from the event log. With an error it returns what it has.
func (h *Doctor) nodeAt(c *query.Reader, v query.View, present bool) (health.Node, error) {
	var node health.Node
	if present {
		node = h.withPresent(node)
	} else if v.Unrecorded {
		node.NotRecording = recordingFailure(c.Live())
	}
	node.ForgetAfter = h.forgetAfter
	node.ClockAhead = v.ID.Timestamp().Sub(v.AsOf)

	started, err := c.LastStart(v.Seq)
	if err != nil {
		return node, err
	}
	if started != nil {
		node.Started = started.Time
		node.Timeout = words.Millis(started.Data.(*event.Started).TimeoutMillis)
	}
	node.Listening, err = c.ListeningSince(v.Seq)
	if err != nil {
		return node, err
	}
	node.Absence, _, err = c.AbsenceAt(v)
	return node, err
}
