package probe

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"strings"
	"time"

	"github.com/routelog/routelog/server/internal/access"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wait"
)

// These count a worker's intervals. The first two together stay under probesPerPeriod, so that a master which can be
// reached again answers within SuspectAfter.
const (
	dialIntervals   = 1
	answerIntervals = 4
	// A master that takes a second connection and answers on neither is frozen, and will answer when it wakes.
	frozenIntervals = 60
	// Between the default probes of a master that has long failed to give its first answer.
	unreachableIntervals = 15
)

const (
	// A broker logs a stack trace for each probe that its ACL 1.0 refuses, and for each connection that lacks the TLS
	// that it enforces. With failover on, such a broker is asked this rarely.
	longestRest = 10 * time.Minute
	// A name that resolved to a forbidden host is resolved again after this.
	forbiddenRest = time.Minute
	// A broker that logs warnings for sendProbe gets this many quietProbes between two of them.
	quietTurnsPerSend = 60
	// In its first second, a 4.x broker logs a stack trace if it is asked for its disk use.
	startingFor = 4 * time.Second

	maxDetail = 250
)

const causeSilent = "no answer"

// worker probes one master over one kept connection.
type worker struct {
	addr     string
	from     string
	networks access.Networks
	options  remoting.Options
	interval time.Duration
	observe  bool // nobody has asked for probes, so they end at the first error in the broker's log
	// realSend returns the send for the broker to store, or nil if it gets none now.
	realSend func() *remoting.Frame
	report   func(outcome)
	// settled runs after each reply on a connection that is older than startingFor. It may use the connection from
	// another goroutine.
	settled func(*remoting.Client)

	client      *remoting.Client // nil while there is no connection
	connectedAt time.Time
	// unanswered is an earlier connection. It stays open, because a broker that wakes logs an error for each reply that
	// it cannot deliver.
	unanswered *remoting.Client
	replied    bool // on this connection
	everServed bool // on any connection
	light      bool // its ACL refuses sendProbe
	quietTurns int  // how many more probes are quietProbe, to spare the log of an old broker
	failures   int  // before its first answer
}

func (w *worker) run(ctx context.Context) {
	defer w.disconnect()
	for {
		o := w.probe(ctx)
		if ctx.Err() != nil {
			return
		}
		w.report(o)
		if !w.everServed {
			w.failures++
		}
		if w.client != nil && time.Since(w.connectedAt) >= startingFor {
			w.settled(w.client)
		}
		logged := o.reason == Denied || o.reason == HangsUp && !w.everServed
		if logged && w.observe || w.rest(ctx, o) != nil {
			return
		}
	}
}

func (w *worker) rest(ctx context.Context, o outcome) error {
	switch {
	case o.reason == Forbidden:
		return wait.For(ctx, forbiddenRest)
	case o.reason == Denied:
		return wait.For(ctx, longestRest)
	case o.reason == HangsUp && !w.everServed:
		return wait.For(ctx, min(w.interval<<(2*min(w.failures, 5)), longestRest))
	case o.busy:
		// A broker at its limit turns many sends away, so it gets more chances to show that it takes some.
		return wait.ForBeat(ctx, w.interval/4)
	case w.observe && !w.everServed && w.failures >= 2*probesPerPeriod:
		return wait.ForBeat(ctx, unreachableIntervals*w.interval)
	case o.cause == causeSilent:
		return nil // the wait for the answer was the rest
	}
	return wait.ForBeat(ctx, w.interval)
}

func (w *worker) probe(ctx context.Context) outcome {
	if w.client == nil {
		if failure := w.connect(ctx); failure.cause != "" {
			return failure
		}
	}

	if w.replied {
		hangUp(&w.unanswered)
	}
	req, isReal := w.nextRequest()
	reply, err := w.ask(ctx, req, isReal)
	if err == nil && lacksRight(reply) && !w.light {
		w.light = true
		isReal = false
		reply, err = w.ask(ctx, lightProbe, isReal)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		hangUp(&w.unanswered)
		w.unanswered = w.client
		w.client = nil
		return outcome{cause: causeSilent}
	}
	if err != nil {
		w.disconnect()
		return w.closed(err)
	}

	w.replied = true
	w.everServed = true
	switch {
	case deniedByACL(reply):
		w.light = false
		w.disconnect()
		return outcome{cause: excerpt(reply.Remark), reason: Denied}
	case reply.Code == remoting.Busy:
		return busyOutcome(reply)
	case logsWarnings(reply):
		w.quietTurns = quietTurnsPerSend
	case isReal:
		return outcomeOfRealSend(reply)
	}
	return outcome{}
}

func busyOutcome(reply *remoting.Frame) outcome {
	return outcome{busy: true, cause: "it answers: " + cmp.Or(excerpt(reply.Remark), "busy")}
}

func (w *worker) nextRequest() (req *remoting.Frame, isReal bool) {
	switch {
	case w.light:
		return lightProbe, false
	case w.quietTurns > 0:
		w.quietTurns--
		return quietProbe, false
	}
	if req := w.realSend(); req != nil {
		return req, true
	}
	return sendProbe, false
}

func (w *worker) ask(ctx context.Context, req *remoting.Frame, isReal bool) (*remoting.Frame, error) {
	patience := answerIntervals * w.interval
	if w.unanswered != nil {
		patience = frozenIntervals * w.interval
	}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	pending := w.client.Begin(waiting, req)
	reply, err := pending.Wait(waiting)
	if isReal && errors.Is(err, context.DeadlineExceeded) {
		go w.reportLateFault(ctx, pending)
	}
	return reply, err
}

// reportLateFault waits for the reply to a real send until its connection is closed. A broker names a stalled flush
// only after 5 s, which is longer than our patience.
func (w *worker) reportLateFault(ctx context.Context, send remoting.Pending) {
	reply, err := send.Wait(ctx)
	if err != nil {
		return
	}
	if late := outcomeOfRealSend(reply); late.fault != "" {
		w.report(late)
	}
}

func (w *worker) closed(err error) outcome {
	if w.replied {
		return outcome{cause: "it closed the connection"}
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return outcome{cause: excerpt(untrusted.Error()), reason: HangsUp}
	}
	return outcome{cause: "it closes the connection without an answer", reason: HangsUp}
}

func (w *worker) connect(ctx context.Context) (failure outcome) {
	ctx, cancel := context.WithTimeout(ctx, dialIntervals*w.interval)
	defer cancel()
	w.client, failure = dial(ctx, w.addr, w.from, w.networks, w.options)
	w.connectedAt = time.Now()
	w.replied = false
	return failure
}

func (w *worker) disconnect() {
	hangUp(&w.client)
	hangUp(&w.unanswered)
}

func hangUp(client **remoting.Client) {
	if *client != nil {
		_ = (*client).Close() // it cannot fail
		*client = nil
	}
}

func excerpt(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxDetail)], "")
}
