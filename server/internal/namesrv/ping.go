package namesrv

import (
	"context"
	"math"
	"sync"

	"github.com/routelog/routelog/server/internal/transport"
	"github.com/routelog/routelog/server/remoting"
)

// pingCode is a request that no broker knows. Its answer, "not supported", shows that the broker runs.
const pingCode remoting.Code = 29904

// pinger asks a broker down its own connection. Never use it on a client's: some take any frame for a reply.
type pinger struct {
	conn *transport.Conn

	mu      sync.Mutex    // guards replied
	replied chan struct{} // nil unless a ping is unanswered; the reply closes it
}

// ping reports whether the broker replies before ctx ends.
func (p *pinger) ping(ctx context.Context) bool {
	p.mu.Lock()
	if p.replied == nil {
		p.replied = make(chan struct{})
	}
	replied := p.replied
	p.mu.Unlock()

	req := remoting.NewRequest(pingCode)
	req.Opaque = math.MaxInt32 // far from the numbers of the broker's own requests
	p.conn.Send(req)
	select {
	case <-replied:
		return true
	case <-ctx.Done():
		return false
	}
}

func (p *pinger) noteReply() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.replied != nil {
		close(p.replied)
		p.replied = nil
	}
}
