package namesrv

import (
	"context"
	"log/slog"

	"golang.org/x/time/rate"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/registry"
)

// Journal tells the process's log of brokers that come and go, and of what operators do. History has
// everything, so the journal leaves out what comes too fast.
type Journal struct {
	log     *slog.Logger
	limiter *rate.Limiter
	skipped int
}

// NewJournal returns a Journal, for one goroutine.
func NewJournal(log *slog.Logger) *Journal {
	return &Journal{log: log, limiter: rate.NewLimiter(1, 100)}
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
		if d.Clash != "" {
			j.note(e, "two clusters use one broker name", append(brokerAttrs(d.Broker), slog.String("other_cluster", d.Clash))...)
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
	case *event.Configured:
		j.note(e, "switches changed", slog.Any("set", d.Set))
	}
}

func brokerAttrs(b event.Broker) []slog.Attr {
	return []slog.Attr{slog.String("cluster", b.Cluster), slog.String("broker", b.Name), slog.Int64("id", b.ID), slog.String("addr", b.Addr)}
}

func (j *Journal) note(e event.Event, message string, attrs ...slog.Attr) {
	if !j.limiter.Allow() {
		j.skipped++
		return
	}
	attrs = append(attrs, slog.String("event", string(e.Kind())))
	if e.Caller.Addr != "" {
		attrs = append(attrs, slog.String("caller", e.Caller.Addr))
	}
	if j.skipped > 0 {
		attrs, j.skipped = append(attrs, slog.Int("lines_skipped", j.skipped)), 0
	}
	j.log.LogAttrs(context.Background(), slog.LevelInfo, message, attrs...)
}
