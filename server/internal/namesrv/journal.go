package namesrv

import (
	"context"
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
		j.note(e, "broker removed", append(brokerAttrs(r.Broker), slog.Int("topics", int(r.Topics)))...)
	}
	switch d := e.Data.(type) {
	case *event.Registered:
		if d.Joined {
			j.note(e, "broker joined", append(brokerAttrs(d.Broker), slog.Int("topics", int(d.Named)))...)
		}
		if d.Joined && d.Lease != nil && d.Lease.Lender != "" {
			j.note(e, "the broker is borrowed from a peer", append(brokerAttrs(d.Broker), slog.String("lender", d.Lease.Lender))...)
		}
		if d.EndsLoan != "" {
			j.note(e, "a borrowed broker has reached this node itself", brokerAttrs(d.Broker)...)
		}
		if d.Clash != "" {
			j.note(e, "two clusters use one broker name", append(brokerAttrs(d.Broker), slog.String("other_cluster", d.Clash))...)
		}
		if d.Shared {
			j.note(e, "two broker names use one address", brokerAttrs(d.Broker)...)
		}
		if d.Topics.Lifted > 0 {
			j.note(e, "a registration gave a wiped broker its write permission back; see --sticky-wipe", brokerAttrs(d.Broker)...)
		}
	case *event.TopicRemoved:
		j.note(e, "topic deleted", slog.String("topic", d.Topic))
	case *event.Retracted:
		j.note(e, "swept topics that a broker no longer has", append(brokerAttrs(d.Broker), slog.Int("topics", len(d.Topics)))...)
	case *event.WriteWiped:
		j.note(e, "write permission wiped", slog.String("broker", d.Group))
	case *event.WriteAdded:
		j.note(e, "write permission added", slog.String("broker", d.Group))
	case *event.Drained:
		j.note(e, "broker drained", slog.String("broker", d.Group), slog.String("by", d.By), slog.String("reason", d.Reason))
	case *event.Undrained:
		j.note(e, "broker undrained", slog.String("broker", d.Group), slog.String("by", d.By))
	case *event.Contested:
		if !d.Revised {
			attrs := append(brokerAttrs(d.Namesake), slog.String("master", d.Master.Addr))
			j.note(e, "a broker is kept out, because a running broker has its name", attrs...)
		}
	case *event.Configured:
		j.note(e, "switches changed", slog.String("set", pairsText(d.Set)))
	case *event.NodePaused:
		j.note(e, "this node was paused", slog.Duration("for", d.To.Sub(d.From)))
	case *event.NodeConfigured:
		j.note(e, "recorded the settings", slog.String("what", d.Summary()))
	case *event.Closed:
		for _, b := range d.Kept {
			j.note(e, "a broker's connection ended because of this node; the broker stays while its lease lasts", brokerAttrs(b)...)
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

func brokerAttrs(b event.Broker) []slog.Attr {
	return []slog.Attr{slog.String("cluster", b.Cluster), slog.String("broker", b.Name), slog.Int64("id", b.ID), slog.String("addr", b.Addr)}
}

func (j *Journal) note(e event.Event, message string, attrs ...slog.Attr) {
	skipped, keep := j.lines.Allow(e.Kind())
	if !keep {
		return
	}
	attrs = append(attrs, slog.String("event", string(e.Kind())))
	if e.Caller.Addr != "" {
		attrs = append(attrs, slog.String("caller", e.Caller.Addr))
	}
	if skipped > 0 {
		attrs = append(attrs, slog.Int64("lines_skipped", skipped))
	}
	j.log.LogAttrs(context.Background(), slog.LevelInfo, message, attrs...)
}
