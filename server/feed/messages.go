package feed

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/remoting"
)

// Header starts every message. It names one event of one node's log.
type Header struct {
	Node string    `json:"node"`
	Log  string    `json:"log"` // the log's identity
	Seq  uint64    `json:"seq"`
	ID   ulid.ULID `json:"id"`
	Time time.Time `json:"time"`
}

// Verb says what happened to a route.
type Verb string

// What can happen to a route.
const (
	Created Verb = "created"
	Updated Verb = "updated"
	Deleted Verb = "deleted"
)

// Reset is the kind of a Change that follows none: whatever was known before it must be fetched again.
// It is also the cause of each Update that Watch finds by fetching.
const Reset event.Kind = "reset"

// Cause is why a route changed.
type Cause struct {
	Kind   event.Kind `json:"kind"`
	Broker string     `json:"broker,omitempty"` // the group's name
	Addr   string     `json:"addr,omitempty"`   // the broker's address
}

// Update is one event's effect on one topic. It is the message of a route subject, and what Watch
// hands its caller.
type Update struct {
	Header
	Topic  string   `json:"topic"`
	Change Verb     `json:"change"`
	Cause  Cause    `json:"cause"`
	Groups []string `json:"groups"` // those whose brokers or queues changed in this route, sorted

	Caller event.Caller `json:"caller,omitzero"` // who sent it, if the event is an admin write

	// Route is the whole new route, and nil once deleted. A message also leaves out a route of more
	// than MaxRouteGroups groups; Watch never does.
	Route *remoting.Route `json:"route,omitempty"`
}

// MaxRouteGroups is how many groups a route may have for a route message to carry it.
const MaxRouteGroups = 16

// Change is one part of one event's effect on all routes and marks.
type Change struct {
	Header
	Kind   event.Kind `json:"kind"`
	Hash   event.Hash `json:"hash"`             // the event's
	Prev   uint64     `json:"prev"`             // the Seq of the change before; 0 for the first, and for a Reset
	PrevID ulid.ULID  `json:"prevId"`           // and its ID
	Reason string     `json:"reason,omitempty"` // for a Reset
	Part   int        `json:"part"`             // from 1
	Parts  int        `json:"parts"`
	Delta
}

// CauseOf returns the cause for a topic in which the given groups changed. The change must hold the
// Causes of all its parts.
func (c *Change) CauseOf(groups []string) Cause {
	for _, cause := range c.Causes {
		if len(c.Causes) == 1 || slices.Contains(groups, cause.Broker) {
			return cause
		}
	}
	return Cause{Kind: c.Kind}
}

// Delta is a difference between two sets of routes and marks. All routes are the difference from none. Only all
// the parts of a Change, or all the Pages of a reply, lead from one true state to another.
type Delta struct {
	Caller event.Caller `json:"caller,omitzero"`  // who sent it, if the event is an admin write
	Causes []Cause      `json:"causes,omitempty"` // one for each broker that the event is about
	Groups []Group      `json:"groups,omitempty"`
	Marks  []Mark       `json:"marks,omitempty"`
	Queues []Queues     `json:"queues,omitempty"`
	Extras []Extras     `json:"extras,omitempty"`

	// Chunk carries what is too large for any one message. The chunks of all parts, joined, are the
	// JSON of one more Delta.
	Chunk []byte `json:"chunk,omitempty"`
}

// Group replaces what is known of a group's brokers. One without addresses is gone.
type Group struct {
	remoting.BrokerData
	FilterServers map[string][]string `json:"filterServerTable,omitempty"`

	// Acting means that a route shows the lowest id as 0 if the group's queues in it are not writable,
	// unless the topic's name starts with rmq_sys_SYNC_BROKER_MEMBER_.
	Acting bool `json:"acting,omitempty"`
}

// Queues makes the same change to the queue entries of several topics. A topic has a route while it has
// an entry.
type Queues struct {
	Topics  []string             `json:"topics"`
	Set     []remoting.QueueData `json:"set,omitempty"`
	Removed []string             `json:"removed,omitempty"` // groups
}

// Extras replaces the rarer fields of one topic's route.
type Extras struct {
	Topic          string                      `json:"topic"`
	OrderTopicConf string                      `json:"orderTopicConf,omitempty"`
	Mappings       map[string]remoting.Mapping `json:"topicQueueMappingByBroker,omitempty"`
}

// Event is one part of an event of the log.
type Event struct {
	Header
	Kind  event.Kind `json:"kind"`
	Part  int        `json:"part"`
	Parts int        `json:"parts"`

	// Event is the JSON of an event.Event. If that is too large for one message, it is the chunks of
	// all parts, joined.
	Event json.RawMessage `json:"event,omitempty"`
	Chunk []byte          `json:"chunk,omitempty"`
}

// Position is a place among a node's stored changes: just after the one that Header names. Seq 0 is the
// start of a log, where there are no routes. Save it as JSON.
type Position struct {
	Header
	Offset uint64 `json:"offset"` // the stream sequence number of that change's last part
}

// Query is the body of a GetRoutes or GetStatus request. An empty body is the zero Query.
type Query struct {
	Seq    uint64    `json:"seq,omitempty"` // with ID, the position asked about; 0: the newest
	ID     ulid.ULID `json:"id,omitzero"`
	Topics []string  `json:"topics,omitempty"` // empty: all
	Part   int       `json:"part,omitempty"`   // 0: the first
}

// Page is one part of the reply to GetRoutes. Offset is 0 unless the position is the newest.
type Page struct {
	Position
	Part  int `json:"part"`
	Parts int `json:"parts"`
	Delta
	Error string `json:"error,omitempty"`
}

// RouteReply is the reply to GetRoute: the route after the newest event of the log.
type RouteReply struct {
	Header
	Topic string          `json:"topic"`
	Route *remoting.Route `json:"route,omitempty"` // nil: the topic has none
	Error string          `json:"error,omitempty"`
}

// Status is the reply to GetStatus. Its Position is the newest stored change.
type Status struct {
	Position
	Stream string `json:"stream"`
	Lag    uint64 `json:"lag"`    // events of the log that the feed has yet to pass
	Paused bool   `json:"paused"` // routes may be changing without the feed saying so
	Known  bool   `json:"known"`  // the log holds the event that the Query named
	Error  string `json:"error,omitempty"`
}
