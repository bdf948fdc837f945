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
	mu      sync.Mutex // guards replies, and the fields of each
	replies []*pendingReply
}

// pendingReply is one answer in the outbox.
type pendingReply struct {
	outbox  *outbox
	size    int
	control *http.ResponseController // nil until sending begins
	since   time.Time                // when the piece that is being written began
	cutOff  bool
}

// admit waits until there is room for an answer. The caller must remove the pendingReply.
func (o *outbox) admit(ctx context.Context, size int) (*pendingReply, error) {
	p := &pendingReply{outbox: o, size: size}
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
func (o *outbox) add(p *pendingReply) bool {
	if p.size <= smallAnswer {
		return true
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	unread := 0
	var slowest *pendingReply
	for _, other := range o.replies {
		unread += other.size
		if other.control != nil && (slowest == nil || other.since.Before(slowest.since)) {
			slowest = other
		}
	}
	if unread == 0 || unread+p.size <= maxUnread {
		o.replies = append(o.replies, p)
		return true
	}
	if slowest != nil && time.Since(slowest.since) >= slowAfter {
		slowest.cutOff = true
		_ = slowest.control.SetWriteDeadline(time.Now()) // not every writer has deadlines
	}
	return false
}

func (o *outbox) remove(p *pendingReply) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.replies = slices.DeleteFunc(o.replies, func(other *pendingReply) bool { return other == p })
}

// send stops early if the caller leaves or is cut off. The reply's length then shows that it is not whole.
func (p *pendingReply) send(w http.ResponseWriter, body []byte) {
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
func (p *pendingReply) beginPiece(control *http.ResponseController) bool {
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
