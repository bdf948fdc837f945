package clients

import (
	"cmp"
	"context"
	"time"

	"github.com/routelog/routelog/server/internal/lookups"
)

// AskersFunc returns, for each of some topics, the applications that are connected and poll it.
// An application that has no name goes by its host.
type AskersFunc = func(topics map[string]bool) map[string][]string

// Askers tells of a running node's present, from memory alone. It is nil if the node keeps no record.
func (h *Record) Askers() AskersFunc {
	if h.recorder == nil {
		return nil
	}
	return func(topics map[string]bool) map[string][]string {
		if !h.recorder.PollsAny(topics) {
			return map[string][]string{}
		}
		wanted := func(topic string) bool { return topics[topic] }
		reading, _ := h.recorder.Uses(context.Background(), lookups.Period{}, wanted) // memory cannot fail
		return askersIn(reading, func(use *lookups.Use) bool { return use.Until == 0 })
	}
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
