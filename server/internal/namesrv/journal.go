package namesrv

import (
	"log/slog"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/registry"
	"github.com/routelog/routelog/server/internal/throttle"
)

// How many lines the process log takes for one kind of event, and for all together. So a storm of
// brokers does not hide what an operator did meanwhile.
var (
	linesPerKind = throttle.Rate{Burst: 100, Every: time.Second}
	linesInAll   = throttle.Rate{Burst: 300, Every: time.Second / 3}
)

// Journal tells the process log of brokers that come and go, and of what operators do. History has
// everything, so the journal leaves out what comes too fast.
type Journal struct {
	log   *slog.Logger
	lines *throttle.Limiter[event.Kind]
}

// NewJournal returns a Journal.
func NewJournal(log *slog.Logger) *Journal {
	return &Journal{log: log, lines: throttle.New[event.Kind](linesPerKind, linesInAll)}
}

// Observe logs a change, if it is of note.
func (j *Journal) Observe(c registry.Change) {
	e := c.Event
	for _, r := range c.Removals() {
		j.logBroker(e, "broker removed", r.Broker, "topics", r.Topics)
	}
	switch d := e.Data.(type) {
	case *event.Registered:
		if d.Joined {
			j.logBroker(e, "broker joined", d.Broker, "topics", d.Named)
		}
		if d.Joined && d.Lease != nil && d.Lease.Lender != "" {
			j.logBroker(e, "the broker is borrowed from a peer", d.Broker, "lender", d.Lease.Lender)
		}
		if d.EndsLoan != "" {
			j.logBroker(e, "a borrowed broker has reached this node itself", d.Broker)
		}
		if d.Clash != "" {
			j.logBroker(e, "two clusters use one broker name", d.Broker, "other_cluster", d.Clash)
		}
		if d.Shared {
			j.logBroker(e, "two broker names use one address", d.Broker)
		}
		if d.Topics.Lifted > 0 {
			j.logBroker(e, "a registration gave a wiped broker its write permission back; see --sticky-wipe", d.Broker)
		}
	case *event.TopicRemoved:
		j.logEvent(e, "topic deleted", "topic", d.Topic)
	case *event.Retracted:
		j.logBroker(e, "swept topics that a broker no longer has", d.Broker, "topics", len(d.Topics))
	case *event.WriteWiped:
		j.logEvent(e, "write permission wiped", "broker", d.Group)
	case *event.WriteAdded:
		j.logEvent(e, "write permission added", "broker", d.Group)
	case *event.Drained:
		j.logEvent(e, "broker drained", "broker", d.Group, "by", d.By, "reason", d.Reason)
	case *event.Undrained:
		j.logEvent(e, "broker undrained", "broker", d.Group, "by", d.By)
	case *event.Contested:
		if !d.Revised {
			const message = "a broker is kept out, because a running broker has its name"
			j.logBroker(e, message, d.Namesake, "master", d.Master.Addr)
		}
	case *event.Configured:
		j.logEvent(e, "switches changed", "set", pairsText(d.Set))
	case *event.NodePaused:
		j.logEvent(e, "this node was paused", "for", d.To.Sub(d.From))
	case *event.NodeConfigured:
		j.logEvent(e, "recorded the settings", "what", d.Summary())
	case *event.Closed:
		for _, b := range d.Kept {
			j.logBroker(e, "a broker's connection ended because of this node; "+
				"the broker stays while its lease lasts", b)
		}
	case *event.Unregistered, *event.Expired:
		// Their removals are all that there is to say.
	case *event.Heartbeat, *event.Refused, *event.TopicAdded, *event.KeyPut, *event.KeyDeleted,
		*event.Started, *event.Stopped, *event.Rebased, *event.Suspected, *event.Cleared,
		event.Note:
		// These are routine, or are logged where they happen.
	}
}

func pairsText(pairs []event.Pair) string {
	texts := make([]string, len(pairs))
	for i, p := range pairs {
		texts[i] = p.Key + "=" + p.Value
	}
	return strings.Join(texts, ", ")
}

func (j *Journal) logBroker(e event.Event, message string, b event.Broker, more ...any) {
	attrs := []any{"cluster", b.Cluster, "broker", b.Name, "id", b.ID, "addr", b.Addr}
	j.logEvent(e, message, append(attrs, more...)...)
}

// logEvent takes keys and values, as slog does.
func (j *Journal) logEvent(e event.Event, message string, attrs ...any) {
	skipped, keep := j.lines.Allow(e.Kind())
	if !keep {
		return
	}
	attrs = append(attrs, "event", string(e.Kind()))
	if e.Caller.Addr != "" {
		attrs = append(attrs, "caller", e.Caller.Addr)
	}
	if skipped > 0 {
		attrs = append(attrs, "lines_skipped", skipped)
	}
	j.log.Info(message, attrs...)
}
