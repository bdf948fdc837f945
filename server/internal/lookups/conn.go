package lookups

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/routes"
)

// Conn records one connection's lookups. Its methods belong to the connection's goroutine.
type Conn struct {
	recorder *Recorder
	key      clientKey
	client   *client // nil until the first lookup
	joined   instant // when it got that client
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
	if c.client == nil || c.client.overflow && now.since(c.joined) > PollInterval {
		c.leave(now)
		c.client = r.join(c.key, a.Topic, now)
		c.joined = now
	}
	if c.key.tool {
		return
	}

	c.client.told(r, &a, now)
	if len(a.Body) == 0 {
		c.client.host.missed(r, c.key.Caller, a.Topic, now)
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
	if c.client != nil {
		c.recorder.leave(c.client, now)
		c.client = nil
	}
}
