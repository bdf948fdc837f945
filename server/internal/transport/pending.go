package transport

import (
	"sync"
	"sync/atomic"
)

// pendingWrites counts the memory that unanswered writes hold, on all connections.
type pendingWrites struct {
	cost atomic.Int64

	mu   sync.Mutex    // guards room
	room chan struct{} // closed when cost stops being overfull; nil if nobody waits
}

// full means that a connection must wait for its own answers.
func (p *pendingWrites) full() bool { return p.cost.Load() > maxPendingCost }

// overfull means that nobody may start a large request.
func (p *pendingWrites) overfull() bool { return p.cost.Load() > overfullCost }

const overfullCost = 2 * maxPendingCost

func (p *pendingWrites) add(cost int64) { p.cost.Add(cost) }

func (p *pendingWrites) remove(cost int64) {
	after := p.cost.Add(-cost)
	if after > overfullCost || after+cost <= overfullCost {
		return
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.room != nil {
		close(p.room)
		p.room = nil
	}
}

// awaitRoom waits until the cost is not overfull, or until stop.
func (p *pendingWrites) awaitRoom(stop <-chan struct{}) {
	for {
		room := p.roomSignal() // before the check, so that no signal is missed
		if !p.overfull() {
			return
		}
		select {
		case <-room:
		case <-stop:
			return
		}
	}
}

func (p *pendingWrites) roomSignal() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.room == nil {
		p.room = make(chan struct{})
	}
	return p.room
}
