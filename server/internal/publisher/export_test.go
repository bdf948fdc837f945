package publisher

import (
	"github.com/nats-io/nats-server/v2/server"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/snapshots"
)

// Shed counts the subscribers that we disconnected, as opposed to NATS.
func (p *Publisher) Shed() (n int) {
	closed, err := p.embedded.server.Connz(&server.ConnzOptions{State: server.ConnClosed})
	if err != nil {
		return 0
	}
	for _, c := range closed.Conns {
		if c.Reason == server.Kicked.String() {
			n++
		}
	}
	return n
}

// Follow returns the delta of each event between two images, and how many of them it found by a shortcut.
func Follow(log *eventlog.Log, from, head snapshots.Image) (deltas []feed.Delta, shortcuts int, err error) {
	f := newFollower(log, from, head)
	for e, err := range log.Events(from.Position.Seq+1, head.Position.Seq) {
		if err != nil {
			return nil, 0, err
		}
		d, err := f.next(e, nil)
		if err != nil {
			return nil, 0, err
		}
		deltas = append(deltas, d.Delta)
		if f.skipped && !isEmpty(&d.Delta) {
			shortcuts++
		}
	}
	return deltas, shortcuts, nil
}

// Compare returns the delta of an event by comparing the tables before and after it.
func Compare(before, after *projections.State, e event.Event) feed.Delta {
	return diffEvent(before, after, e).Delta
}
