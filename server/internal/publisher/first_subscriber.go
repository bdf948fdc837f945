package publisher

import (
	"sync"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/snapshots"
)

// A first subscriber finds the whole history in the stream, if that takes only a moment to store.
const (
	mostEarlierChanges = 1000
	mostEarlierTopics  = 200_000 // that those changes name or remove
)

// beginning returns where a new stream begins: before the first event, or else with a reset at the last.
func beginning(store *snapshots.Store) snapshots.Image {
	head := store.Head()
	var changes, topics int
	for e, err := range store.Log().Changes(1, head.Position.Seq) {
		changes++
		for range e.Topics() {
			topics++
		}
		for _, removal := range e.Removals() {
			topics += int(removal.Topics)
		}
		if err != nil || changes > mostEarlierChanges || topics > mostEarlierTopics {
			return head
		}
	}
	return snapshots.Image{State: projections.Empty()}
}

// doorPatience is under the 2 s after which a NATS client gives up on its connection.
const doorPatience = 1500 * time.Millisecond

// door tells the publisher that a subscriber has come, and keeps that subscriber waiting until the feed has caught up.
type door struct {
	knocked, opened chan struct{}
	knock, open     func()
}

func newDoor() *door {
	d := &door{knocked: make(chan struct{}), opened: make(chan struct{})}
	d.knock = sync.OnceFunc(func() { close(d.knocked) })
	d.open = sync.OnceFunc(func() { close(d.opened) })
	return d
}

func (d *door) enter() {
	d.knock()
	select {
	case <-d.opened:
	case <-time.After(doorPatience):
	}
}
