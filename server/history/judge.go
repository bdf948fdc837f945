package history

import (
	"cmp"
	"context"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/monitor"
)

// This file gathers what package health judges. The rules are all there.

// NewMonitored is New for package server, which alone can call it. It also returns the Monitor by which
// the History judges the present. To what cfg.Node returns, it adds the disk's state and what live returns.
func NewMonitored(live func() Live, cfg monitor.Config) (History, *monitor.Monitor) {
	h := New(cfg.Store, live).(*local)
	parts := cfg.Node
	cfg.Node = func() health.Node { return h.withPresent(parts()) }
	h.monitor = monitor.New(cfg)
	h.forgetAfter = cfg.ForgetAfter
	return h, h.monitor
}

// judgement is health's report on a moment.
type judgement struct {
	health.Report
	moment Moment
	state  *projections.State // while the node is not recording, this is ahead of the moment
}

// inquiry says how much of a judgement is wanted.
type inquiry struct {
	present     bool   // the position is "now"
	topic       string // only what bears on this topic
	brokersOnly bool   // the findings about topics may be incomplete
}

func (c *call) isNow(at Position) bool {
	p, err := c.parse(at)
	return err == nil && p.form == byNow
}

// judgeAt takes no turn for the present: that must be answered while long questions run.
func (h *local) judgeAt(ctx context.Context, at Position, q inquiry) (*judgement, error) {
	c, err := h.newCall(ctx)
	if err != nil {
		return nil, err
	}
	q.present = c.isNow(at)
	if q.present && h.monitor != nil {
		return c.judge(view{Moment: c.present(), state: c.head.State}, q)
	}
	return answerAt(ctx, h, at, func(c *call, v view) (*judgement, error) { return c.judge(v, q) })
}

func (c *call) judge(v view, q inquiry) (*judgement, error) {
	if q.present && c.monitor != nil {
		c.rest()
		verdict := c.monitor.Check(q.topic)
		return &judgement{Report: verdict.Report, moment: v.Moment, state: verdict.State}, nil
	}

	node, nodeErr := c.nodeAt(v, q.present)
	recall := monitor.Recall{
		Store:       c.store,
		Seq:         v.Seq,
		State:       v.state,
		Now:         v.AsOf,
		ForgetAfter: node.ForgetAfter,
		Topic:       q.topic,
		SkipTopics:  q.brokersOnly,
		Pace:        c.pace,
	}
	memory, err := recall.Read(c.ctx)
	if nodeErr != nil {
		memory.Missed(v.AsOf, nodeErr.Error())
	}
	// A whole report has a finding for what could not be read. A part of one would hide it.
	if err := cmp.Or(nodeErr, err); err != nil && (c.ctx.Err() != nil || q.topic != "" || q.brokersOnly) {
		return nil, err
	}
	report := health.Check(health.View{Now: v.AsOf, State: v.state, Memory: memory, Node: node, Topic: q.topic})
	return &judgement{Report: report, moment: v.Moment, state: v.state}, nil
}

// withPresent adds what is known only about the present.
func (h *local) withPresent(node health.Node) health.Node {
	node.Disk = h.store.Health()
	if h.live == nil {
		return node
	}
	live := h.live()
	node.Outage = outageOf(live)
	if f := live.Feed; f != nil {
		node.Feed = &health.Feed{Connected: f.Connected, Lag: f.Lag, Error: f.Error}
	}
	for _, p := range live.Peers {
		peer := health.Peer{Addr: p.Addr, Error: p.Error, NoLoans: p.NoLoans, Borrowed: p.Borrowed}
		for _, d := range p.Differences {
			peer.Differences = append(peer.Differences, health.Difference(d))
		}
		node.Peers = append(node.Peers, peer)
	}
	return node
}

func outageOf(live Live) *health.Outage {
	if live.Recording {
		return nil
	}
	return &health.Outage{Since: live.Since, Reason: live.Reason}
}

// nodeAt reads the node's state at a moment from the event log. With an error it returns what it has.
func (c *call) nodeAt(v view, present bool) (health.Node, error) {
	var node health.Node
	if present {
		node = c.withPresent(node)
	} else if v.Unrecorded {
		node.Outage = outageOf(c.live())
	}
	node.ForgetAfter = cmp.Or(c.forgetAfter, health.DefaultForgetAfter)
	node.ClockAhead = v.ID.Timestamp().Sub(v.AsOf)

	started, err := c.lastStart(v.Seq)
	if err != nil {
		return node, err
	}
	if started != nil {
		node.Started = started.Time
		node.Timeout = millis(started.Data.(*event.Started).TimeoutMillis)
	}
	node.Listening, err = c.listeningSince(v.Seq)
	if err != nil {
		return node, err
	}
	node.Absence, _, err = c.absenceAt(v)
	return node, err
}
