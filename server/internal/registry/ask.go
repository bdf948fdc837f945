package registry

import (
	"context"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/probe"
)

// This file asks a broker whether it lives, because another claims its place. The writer does not wait for that.

const (
	// answerWithin is under the 3 s after which a Java caller gives up on its registration.
	answerWithin = 2 * time.Second
	// A broker logs an error for a request down its registration connection, so a probe gets this long to answer first.
	probeHeadStart = 500 * time.Millisecond
	// An answer counts for this long, so that each piece of a split registration does not ask again.
	answerCountsFor = 2 * time.Second
)

// livenessCheck is one question to a claim's rival.
type livenessCheck struct {
	claim  *claim
	asked  event.Broker
	answer probe.Liveness
}

func (c *claim) hasAnswer(rival event.Broker, now time.Duration) bool {
	return c.answerOf == rival && now-c.answeredAt < answerCountsFor
}

// ask asks a claim's rival, unless that is under way. The answer comes back through the queue.
func (w *writer) ask(c *claim) {
	if c.asking {
		return
	}
	c.asking = true
	rival := c.rival
	var ping func(context.Context) bool
	if l := w.leases.held[keyOf(rival.Broker)]; l != nil && l.conn != nil {
		ping = l.conn.ping
	}

	w.asks.Go(func() {
		ctx, cancel := context.WithTimeout(w.running, answerWithin)
		defer cancel()
		answer := askBothWays(ctx, func() probe.Liveness { return w.probe(ctx, rival) }, ping)
		check := &livenessCheck{claim: c, asked: rival.Broker, answer: answer}
		w.registry.Submit(Request{notice: answerNotice, check: check})
	})
}

// askBothWays also tries the registration connection, if there is one, since a firewall may be all that stops a probe.
func askBothWays(ctx context.Context, dial func() probe.Liveness, ping func(context.Context) bool) probe.Liveness {
	if ping == nil {
		return dial()
	}
	answered := make(chan bool, 2)
	go func() { answered <- dial() == probe.Answers }()

	headStart := time.After(probeHeadStart)
	for {
		select {
		case <-ctx.Done():
			return probe.DoesNotAnswer
		case ok := <-answered:
			if ok {
				return probe.Answers
			}
		case <-headStart:
		}
		if headStart != nil {
			headStart = nil
			go func() { answered <- ping(ctx) }()
		}
	}
}

// takeAnswer handles the registrations that waited for an answer.
func (w *writer) takeAnswer(in *livenessCheck) {
	c := in.claim
	if w.claims[keyOf(c.broker)] != c {
		return
	}
	c.asking = false
	now, justWoke := w.registry.clock.Read()
	if justWoke && in.answer != probe.Answers {
		w.ask(c) // the silence may have been our own pause
		return
	}
	c.answer = in.answer
	c.answerOf = in.asked
	c.answeredAt = now
	w.nextReview = now

	waiting := c.waiting
	c.waiting = nil
	for _, req := range waiting {
		req.readAt = now // or the wait would count as the disk's
		w.handle(req)
	}
}

// failWaiting answers a claim's waiting registrations without applying them.
func (w *writer) failWaiting(c *claim, cause error) {
	for _, req := range c.waiting {
		req.readAt = w.now()
		w.addAnswer(req, Result{Err: cause})
	}
	c.waiting = nil
}
