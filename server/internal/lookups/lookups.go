// Package lookups remembers who asked for which route, and who got none.
//
// It stores changes, not polls. A repeated poll touches only its connection's own record. Every few seconds
// the changes are appended to files, by a goroutine that nothing waits for. The files may be damaged or
// deleted at any time: an answer then names the gap. They are plain files and never mapped, because a page
// fault on a hung disk would stop the garbage collector, and with it every lookup.
package lookups

import (
	"net/netip"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/routelog/routelog/server/internal/routes"
)

const (
	// PollInterval is how often a stock client asks for each of its topics.
	PollInterval = 30 * time.Second
	// Lapse is how long after its last poll a client no longer counts as using a topic. A Go client asks
	// each node in turn, so one node of five may hear of a topic only every 150 s.
	Lapse = 3 * time.Minute
	// MissLapse is the pause that ends a run of misses.
	MissLapse = 10 * time.Minute
)

// Folder is where the record lies in a data directory.
const Folder = "clients"

// Caller is what a lookup says about its sender. Processes on one host may be the same Caller.
type Caller struct {
	Host      netip.Addr
	Language  string
	Version   int32
	Identity  string // cert:NAME or key:ACCESSKEY; a key may be only claimed
	Zone      string
	Namespace string
}

// Client is one connection of a Caller, and the later connections that took its place.
type Client struct {
	Caller
	Application string         // from --client-names; may be empty
	Options     routes.Options // how it asks for routes
	// Tool marks a connection that listed the topics, or spoke as a broker or a peer. Its lookups are not
	// kept from then on.
	Tool bool
	// LeftOut counts its lookups that a limit kept out of the record.
	LeftOut uint64
	// First is when it first connected. Closed is when it last hung up, or 0 while it is connected.
	First, Closed Millis

	// These bound its latest run of connections that had the Java agent. They are 0 for never, and for no end.
	agentFrom, agentUntil Millis

	// Only a reading that has parts keeps the description before this one, and when this one replaced it.
	earlier   *Client
	described Millis
}

// HadAgent reports whether the client had the Java agent at a time, and so was told of route changes.
func (c *Client) HadAgent(at Millis) bool {
	return c.agentFrom != 0 && c.agentFrom <= at && (c.agentUntil == 0 || at < c.agentUntil)
}

// Use is an unbroken run of one client's polls of one topic. A restart of the node ends every Use.
type Use struct {
	Client *Client // the same pointer throughout one Reading
	First  Millis
	// Last is the last poll that is known. It is Exact for the present and for a Use that has ended.
	// Otherwise the client may have gone on polling since.
	Last  Millis
	Exact bool
	// Until is when the client was no longer known to hold a route: its connection closed, it stopped asking,
	// or the record ends. It is 0 if the client held one at the end of what was read.
	Until Millis
	// Told has the first answer of each route, oldest first. It is never empty, and begins no later than with
	// the answer that was in force at the start of the period.
	Told []Told
}

// Told is the first of a run of equal answers.
type Told struct {
	At Millis
	// Seq is an event after which the tables gave this answer. It is 0 if the event log was not level with
	// the tables, as when the disk has failed: go by At then.
	Seq   uint64
	Route Fingerprint
}

// Miss is a run of one host's lookups of one topic that had no route.
type Miss struct {
	Caller      // the last that missed
	Application string
	Topic       string
	// LeftOut marks the run that counts a host's misses of all the names that were over a limit. It has no Topic.
	LeftOut     bool
	Count       uint64
	First, Last Millis
}

// Millis is a time, in milliseconds since 1970.
type Millis int64

// MillisOf converts a time. The zero time gives 0.
func MillisOf(t time.Time) Millis {
	if t.IsZero() {
		return 0
	}
	return Millis(t.UnixMilli())
}

// Time returns the time in UTC. 0 gives the zero time.
func (m Millis) Time() time.Time {
	if m == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m)).UTC()
}

// Add returns a later time.
func (m Millis) Add(d time.Duration) Millis { return m + Millis(d.Milliseconds()) }

// Fingerprint stands for the bytes of a route.
type Fingerprint uint32

// NoRoute is the answer that the topic has no route. Java and Go clients then keep the route that they had.
const NoRoute Fingerprint = 0

// FingerprintOf returns the fingerprint of a reply's body, which is empty if there is no route.
func FingerprintOf(body []byte) Fingerprint {
	if len(body) == 0 {
		return NoRoute
	}
	return max(1, Fingerprint(xxhash.Sum64(body)))
}

// ToldAt returns the last answer at or before a time.
func (u *Use) ToldAt(at Millis) (Told, bool) {
	for i := len(u.Told) - 1; i >= 0; i-- {
		if u.Told[i].At <= at {
			return u.Told[i], true
		}
	}
	return Told{}, false
}

// HeldAt reports whether the client was connected and polling at a time.
func (u *Use) HeldAt(at Millis) bool { return u.First <= at && (u.Until == 0 || at < u.Until) }
