package lookups

import (
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/routes"
)

// Conn records one connection's lookups. The methods in this file belong to the connection's goroutine.
type Conn struct {
	recorder *Recorder
	key      clientKey
	client   atomic.Pointer[client] // nil until the first lookup
	joined   instant                // when it got that client
	agent    bool
}

// clientKey is what two connections must have in common for one to take the other's place.
type clientKey struct {
	Caller
	options routes.Options
	tool    bool
}

// Open returns the record of a connection. It counts from its first lookup.
func (r *Recorder) Open(caller Caller, options routes.Options) *Conn {
	caller.Host = caller.Host.Unmap().WithZone("")
	for _, text := range []*string{&caller.Language, &caller.Identity, &caller.Zone, &caller.Namespace, &options.Zone} {
		*text = strings.Clone(clip(*text)) // the original holds on to a whole header
	}
	options.Outside = nil
	return &Conn{recorder: r, key: clientKey{Caller: caller, options: options}}
}

// cutMark ends a text that was too long to keep.
const cutMark = "…"

func clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText-len(cutMark)], "") + cutMark
}

// MayBeCut reports whether a recorded name may be only the start of the real one. Older records have no mark.
func MayBeCut(name string) bool { return len(name) > maxText-utf8.UTFMax }

// Answer is a reply to a lookup.
type Answer struct {
	Topic   string
	Options routes.Options
	State   *projections.State // the tables that gave it
	Body    []byte             // empty: no route
}

// Told records an answer.
func (c *Conn) Told(a Answer, at time.Time) {
	r := c.recorder
	now := r.instantOf(at)
	if len(a.Body) == 0 {
		a.Topic = clip(a.Topic)
	}
	client := c.client.Load()
	if client == nil || client.overflow && now.since(c.joined) > PollInterval {
		c.leave(now)
		client = r.join(c.key, a.Topic, now)
		c.client.Store(client)
		c.joined = now
		if c.agent {
			c.MarkAgent()
		}
	}
	if c.key.tool {
		return
	}

	client.told(r, &a, now)
	if len(a.Body) == 0 {
		client.host.missed(r, c.key.Caller, a.Topic, now)
	}
}

// MarkAgent says that the connection has the Java agent.
func (c *Conn) MarkAgent() {
	c.agent = true
	if client := c.client.Load(); client != nil && !client.overflow {
		client.mu.Lock()
		defer client.mu.Unlock()
		if client.agentFrom == 0 || client.agentUntil < client.closed { // the connection before had none
			client.agentFrom = client.opened
		}
		client.agentUntil = 0
		client.changed = true
	}
}

// MarkTool says that the connection is no application's. Its later lookups are not kept.
func (c *Conn) MarkTool(at time.Time) {
	if !c.key.tool {
		c.Close(at)
		c.key.tool = true
	}
}

// Close says that the connection has ended.
func (c *Conn) Close(at time.Time) { c.leave(c.recorder.instantOf(at)) }

// CloseByUs is Close for a connection that the node ended. At a shutdown the client has not gone, so it counts
// as connected for as long as the record runs.
func (c *Conn) CloseByUs(at time.Time) {
	if c.recorder.config.Serving() {
		c.Close(at)
	}
}

func (c *Conn) leave(now instant) {
	if client := c.client.Swap(nil); client != nil {
		c.recorder.leave(client, now)
	}
}
