package httpapi

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// maxUnread bounds the bytes of the answers that callers have yet to read. A single answer may be larger.
	maxUnread = 64 << 20
	// An answer up to this size always has room. The limit on connections bounds how many there are.
	smallAnswer = 64 << 10
	// A caller is slow while it takes longer than slowAfter over one piece of its answer.
	pieceSize = 1 << 20
	slowAfter = time.Second
)

// outbox holds the answers that are being sent. When it is full, it cuts off the slowest callers.
type outbox struct {
	mu      sync.Mutex // guards parcels, and the fields of each
	parcels []*parcel
}

// parcel is one answer in the outbox.
type parcel struct {
	outbox  *outbox
	size    int
	control *http.ResponseController // nil until sending begins
	since   time.Time                // when the piece that is being written began
	cutOff  bool
}

// admit waits until there is room for an answer. The caller must remove the parcel.
func (o *outbox) admit(ctx context.Context, size int) (*parcel, error) {
	p := &parcel{outbox: o, size: size}
	tooLate := time.After(queueTimeout)
	for !o.add(p) {
		select {
		case <-time.After(slowAfter / 50):
		case <-tooLate:
			return nil, busy("too many large answers are waiting to be read; try again")
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return p, nil
}

// add reports whether there was room. If there was not, it cuts off the slowest caller.
func (o *outbox) add(p *parcel) bool {
	if p.size <= smallAnswer {
		return true
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	unread := 0
	var slowest *parcel
	for _, other := range o.parcels {
		unread += other.size
		if other.control != nil && (slowest == nil || other.since.Before(slowest.since)) {
			slowest = other
		}
	}
	if unread == 0 || unread+p.size <= maxUnread {
		o.parcels = append(o.parcels, p)
		return true
	}
	if slowest != nil && time.Since(slowest.since) >= slowAfter {
		slowest.cutOff = true
		_ = slowest.control.SetWriteDeadline(time.Now()) // not every writer has deadlines
	}
	return false
}

func (o *outbox) remove(p *parcel) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.parcels = slices.DeleteFunc(o.parcels, func(other *parcel) bool { return other == p })
}

// send stops early if the caller leaves or is cut off. The reply's length then shows that it is not whole.
func (p *parcel) send(w http.ResponseWriter, body []byte) {
	control := http.NewResponseController(w)
	for piece := range slices.Chunk(body, pieceSize) {
		if !p.beginPiece(control) {
			return
		}
		if _, err := w.Write(piece); err != nil {
			return
		}
	}
}

// beginPiece reports false if the caller has been cut off.
func (p *parcel) beginPiece(control *http.ResponseController) bool {
	p.outbox.mu.Lock()
	defer p.outbox.mu.Unlock()
	if p.cutOff {
		return false
	}
	p.control = control
	p.since = time.Now()
	_ = control.SetWriteDeadline(p.since.Add(writeTimeout)) // not every writer has deadlines
	return true
}
