package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/internal/wait"
	"github.com/routelog/routelog/server/internal/access"
	"github.com/routelog/routelog/server/remoting"
)

// These count a worker's intervals. The first two together stay under probesPerPeriod, so that a master which can be
// reached again answers within SuspectAfter.
const (
	dialIntervals   = 1
	answerIntervals = 4
	// A master that takes a second connection and answers on neither is frozen, and will answer when it wakes.
	frozenIntervals = 60
)

const (
	// A broker logs a stack trace for each probe that its ACL 1.0 refuses, and for each connection that lacks the TLS
	// that it enforces. Such a broker is asked this rarely.
	longestRest = 10 * time.Minute
	// A name that resolved to a forbidden host is resolved again after this.
	forbiddenRest = time.Minute

	maxReply  = 64 << 10
	maxDetail = 200
)

const (
	causeSilent = "no answer"
	causeBusy   = "it answers that it is too busy"
)

// The two probes. A send with a blank topic stores nothing, but passes through the send path, where a stuck disk shows.
// The other request needs no rights under ACL 1.0. Without their bodies, brokers would log stack traces.
var (
	sendProbe = newProbe(310, " ", "a", "probe", "b", "", "c", "TBW102", "d", "1", "e", "0", "f", "0", "g", "0",
		"h", "0", "i", "", "j", "0", "k", "false", "m", "false")
	lightProbe = newProbe(46, "{}")
)

func newProbe(code remoting.Code, body string, fields ...string) *remoting.Frame {
	req := remoting.NewRequest(code, fields...)
	req.Body = []byte(body)
	return req
}

// worker probes one master over one kept connection.
type worker struct {
	addr     string
	from     string
	networks access.Networks
	options  remoting.Options
	interval time.Duration
	report   func(outcome)

	client *remoting.Client // nil while there is no connection
	// unanswered is an earlier connection. It stays open, because a broker that wakes logs an error for each reply that
	// it cannot deliver.
	unanswered *remoting.Client
	replied    bool // on this connection
	everServed bool // on any connection
	light      bool // its ACL refuses sendProbe
	hangUps    int
}

func (w *worker) run(ctx context.Context) {
	defer w.disconnect()
	for {
		o := w.probe(ctx)
		if ctx.Err() != nil {
			return
		}
		w.report(o)
		if w.rest(ctx, o) != nil {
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
		w.hangUps = min(w.hangUps+1, 5)
		return wait.For(ctx, min(w.interval<<(2*w.hangUps), longestRest))
	case o.cause == causeBusy:
		// A broker at its limit turns many sends away, so it gets more chances to show that it takes some.
		return wait.ForBeat(ctx, w.interval/4)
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
	reply, err := w.ask(ctx)
	if err == nil && deniedByACL(reply) && !w.light {
		w.light = true
		reply, err = w.ask(ctx)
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
		return outcome{cause: causeBusy}
	}
	return outcome{}
}

func (w *worker) ask(ctx context.Context) (*remoting.Frame, error) {
	patience := answerIntervals * w.interval
	if w.unanswered != nil {
		patience = frozenIntervals * w.interval
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if w.light {
		return w.client.Call(ctx, lightProbe)
	}
	return w.client.Call(ctx, sendProbe)
}

// deniedByACL tells ACL 1.0's refusal from a healthy 4.x broker's answer, which has the same code. ACL 2.0 refuses
// with code 16 and logs nothing, so its refusal is as good as any answer.
func deniedByACL(reply *remoting.Frame) bool {
	return reply.Code == remoting.SystemError && strings.Contains(reply.Remark, "AclException")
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

// connect resolves the address itself, so that what it checks is what it dials. A TLS handshake comes with the first probe.
func (w *worker) connect(ctx context.Context) outcome {
	ctx, cancel := context.WithTimeout(ctx, dialIntervals*w.interval)
	defer cancel()

	host, port, err := net.SplitHostPort(bracketed(w.addr))
	if err != nil {
		return outcome{cause: "its address is not HOST:PORT", reason: Forbidden}
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return outcome{cause: excerpt(err.Error())}
	}
	allowed := slices.IndexFunc(ips, w.mayDial)
	if allowed < 0 {
		return outcome{cause: fmt.Sprintf("it registered from %s", w.from), reason: Forbidden}
	}

	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(ips[allowed].Unmap().String(), port))
	if err != nil {
		return outcome{cause: excerpt(err.Error())}
	}
	options := w.options
	options.MaxFrame = maxReply
	if options.TLS != nil {
		config := options.TLS.Clone()
		config.ServerName = host
		conn = tls.Client(conn, config)
	}
	w.client = remoting.NewClient(conn, options)
	w.replied = false
	return outcome{}
}

// bracketed mends an IPv6 address as brokers write it, with the port after the last colon.
func bracketed(addr string) string {
	i := strings.LastIndexByte(addr, ':')
	if i < 0 || strings.HasPrefix(addr, "[") {
		return addr
	}
	return net.JoinHostPort(addr[:i], addr[i+1:])
}

func (w *worker) mayDial(ip netip.Addr) bool {
	from, err := netip.ParseAddr(w.from)
	return err == nil && from.Unmap().WithZone("") == ip.Unmap().WithZone("") || w.networks.Contains(ip)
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
