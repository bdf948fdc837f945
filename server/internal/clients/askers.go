package clients

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/routelog/routelog/server/internal/lookups"
)

// AskersFunc returns, for each of some topics, the applications that are connected and poll it.
// An application that has no name goes by its host.
type AskersFunc = func(topics map[string]bool) map[string][]string

const (
	// A node that stops closes its connections at most this long before its record ends.
	closingTakes = 5 * time.Second
	// Findings wait this long, once, for the record of the run before.
	readPatience = 3 * time.Second
)

// Askers tells of a running node's present. It is nil if the node keeps no record. A client may poll only minutes
// after our restart, so until then those that asked before it count too.
func (h *Record) Askers() AskersFunc {
	if h.recorder == nil {
		return nil
	}
	return func(topics map[string]bool) map[string][]string {
		askers := map[string][]string{}
		if h.recorder.PollsAny(topics) {
			wanted := func(topic string) bool { return topics[topic] }
			reading, _ := h.recorder.Uses(context.Background(), lookups.Period{}, wanted) // memory cannot fail
			askers = askersIn(reading, func(use *lookups.Use) bool { return use.Until == 0 })
		}
		if time.Since(h.recorder.Since()) < lookups.Lapse {
			for topic := range topics {
				if earlier := h.askersAtStop()[topic]; len(earlier) > 0 && len(askers[topic]) == 0 {
					askers[topic] = slices.Clone(earlier)
				}
			}
		}
		return askers
	}
}

// readAskersAtStop returns those that asked when the run before this one ended, if that was lately.
func (h *Record) readAskersAtStop() map[string][]string {
	started := lookups.MillisOf(h.recorder.Since())
	period := lookups.Period{From: started.Add(-lookups.Lapse), To: started}
	ctx, cancel := context.WithTimeout(context.Background(), readPatience)
	defer cancel()
	reading, err := h.recorder.Uses(ctx, period, func(string) bool { return true })
	if err != nil {
		return nil
	}
	stopped := started
	for _, gap := range reading.Gaps {
		if gap.To == 0 || gap.To >= started {
			stopped = min(stopped, max(gap.From, period.From))
		}
	}
	askers := askersIn(reading, func(use *lookups.Use) bool {
		return use.First < started && (use.Until == 0 || use.Until >= stopped.Add(-closingTakes))
	})
	for topic, names := range askers {
		slices.Sort(names)
		askers[topic] = slices.Clone(slices.Compact(names))
	}
	return askers
}

// AskersAt tells of a past moment. It is nil if the node keeps no record. What cannot be read has no askers.
func (c *Reader) AskersAt(at time.Time) AskersFunc {
	if c.record.lookups == nil {
		return nil
	}
	return func(topics map[string]bool) map[string][]string {
		reading, err := c.ReadUses(at, at, func(topic string) bool { return topics[topic] })
		if err != nil {
			return map[string][]string{}
		}
		return askersIn(reading, func(use *lookups.Use) bool { return use.HeldAt(lookups.MillisOf(at)) })
	}
}

// AskersNow tells of the present, of a running node or of a data directory. It is never nil.
func (c *Reader) AskersNow() AskersFunc {
	if askers := c.record.Askers(); askers != nil {
		return askers
	}
	if askers := c.AskersAt(c.Present().AsOf); askers != nil {
		return askers
	}
	return func(map[string]bool) map[string][]string { return nil }
}

func askersIn(reading *lookups.Reading, asks func(*lookups.Use) bool) map[string][]string {
	askers := map[string][]string{}
	for topic, uses := range reading.Topics() {
		for i := range uses {
			if client := uses[i].Client; asks(&uses[i]) && !client.Tool {
				askers[topic] = append(askers[topic], cmp.Or(client.Application, client.Host.String()))
			}
		}
	}
	return askers
}
