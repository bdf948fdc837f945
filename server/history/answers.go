package history

import (
	"encoding/json"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/eventlog/event"
)

// Status is a node's health at its newest event.
type Status struct {
	Moment
	Node      string    `json:"node"`
	Log       ulid.ULID `json:"log"`   // the event log's identity
	First     Moment    `json:"first"` // the oldest event kept
	Bytes     int64     `json:"bytes"` // of the event log
	Brokers   int       `json:"brokers"`
	Groups    int       `json:"groups"`
	Topics    int       `json:"topics"`
	Wiped     []Broker  `json:"wiped"`
	Silent    []Broker  `json:"silent"`
	Recovered []Broker  `json:"recovered"`
	Damaged   []string  `json:"damaged"`        // files kept aside
	Live      *Live     `json:"live,omitempty"` // nil from a data directory

	Findings []HealthFinding `json:"findings"` // as in a Diagnosis
	Omitted  []Omission      `json:"omitted"`
	Problems []string        `json:"problems"` // the warnings and worse, in sentences; empty if the node is well
}

// Live is what only a running server knows.
type Live struct {
	Recording bool      `json:"recording"`
	Reason    string    `json:"reason,omitempty"` // why it is not recording
	Since     time.Time `json:"since,omitzero"`   // when recording stopped
	Feed      *Feed     `json:"feed,omitempty"`   // nil without NATS
	Peers     []Peer    `json:"peers,omitempty"`
}

// Feed is the state of the NATS publisher.
type Feed struct {
	URL       string `json:"url"` // without credentials
	Connected bool   `json:"connected"`
	Lag       uint64 `json:"lag"` // events not yet published
	Error     string `json:"error,omitempty"`
}

// Peer is the last comparison with another NameServer.
type Peer struct {
	Addr        string       `json:"addr"`
	Checked     time.Time    `json:"checked,omitzero"` // zero before the first comparison
	Error       string       `json:"error,omitempty"`  // why it could not be read
	Differences []Difference `json:"differences,omitempty"`
}

// Difference is one lasting disagreement with a peer.
type Difference struct {
	Summary string `json:"summary"`
	Effect  string `json:"effect,omitempty"` // on producers and consumers
}

// Role is what a broker is, or was for a while.
type Role string

// The roles. Only a timeline uses the last two.
const (
	RoleMaster Role = "master"
	RoleSlave  Role = "slave"
	RoleWiped  Role = "wiped" // a master whose write permission was wiped
	RoleGone   Role = "gone"
)

// Brokers lists the brokers at a moment, by name and id.
type Brokers struct {
	Moment
	Brokers []Broker     `json:"brokers"` // those in routes
	Lost    []LostBroker `json:"lost"`
}

// Broker is one broker process at a moment.
type Broker struct {
	event.Broker
	Role         Role      `json:"role"`
	Zone         string    `json:"zone,omitempty"`
	Topics       int       `json:"topics"`      // of its group
	WipedTopics  int       `json:"wipedTopics"` // of those, how many an operator made read-only
	LastSeen     time.Time `json:"lastSeen"`
	SilentMillis int64     `json:"silentMillis"`
	Wiped        bool      `json:"wiped"`
	Masterless   bool      `json:"masterless"` // its group has no id 0
	Silent       bool      `json:"silent"`     // for longer than a healthy broker ever is
	Recovered    bool      `json:"recovered"`  // from the event log, and not heard from since
}

// State is the tables at a moment, under RocketMQ's names. TopicQueueTable and TopicQueueMappingInfoTable
// are paged by topic; the rest is whole on every page.
type State struct {
	Moment
	Digest                     event.Hash                   `json:"digest"`
	TopicQueueTable            map[string][]QueueData       `json:"topicQueueTable"`
	BrokerAddrTable            map[string]BrokerData        `json:"brokerAddrTable"`
	ClusterAddrTable           map[string][]string          `json:"clusterAddrTable"`
	BrokerLiveTable            []event.Live                 `json:"brokerLiveTable"`
	FilterServerTable          map[string][]string          `json:"filterServerTable"`
	TopicQueueMappingInfoTable map[string][]event.Mapping   `json:"topicQueueMappingInfoTable"`
	KVConfigTable              map[string]map[string]string `json:"kvConfigTable"`
	Switches                   event.Switches               `json:"switches"`
	Next                       string                       `json:"next,omitempty"`
}

// QueueData is one group's part in a topic, as clients see it.
type QueueData struct {
	BrokerName string `json:"brokerName"`
	event.Queues
	Wiped   bool `json:"wiped,omitempty"`
	Unnamed bool `json:"unnamed,omitempty"` // the group's registrations have stopped naming the topic
}

// BrokerData is one group's addresses.
type BrokerData struct {
	BrokerName         string           `json:"brokerName"`
	Cluster            string           `json:"cluster"`
	BrokerAddrs        map[int64]string `json:"brokerAddrs"`
	EnableActingMaster bool             `json:"enableActingMaster"`
	ZoneName           string           `json:"zoneName,omitempty"`
}

// Topics is one page of a topic search: an exact match, and then by name.
type Topics struct {
	Moment
	Topics []Topic `json:"topics"`
	Total  int     `json:"total"` // matches on all pages
	Next   string  `json:"next,omitempty"`
}

// Topic sums up a topic's route.
type Topic struct {
	Name        string `json:"name"`
	Groups      int    `json:"groups"`
	ReadQueues  int    `json:"readQueues"`  // that consumers can read
	WriteQueues int    `json:"writeQueues"` // that producers can write: writable, and with a master
}

// Route is what a client was told.
type Route struct {
	Moment
	Topic string          `json:"topic"`
	Found bool            `json:"found"`
	Route json.RawMessage `json:"route,omitempty"` // the reply's body, as standard JSON
	// Refusal is why clients were told nothing, whatever the tables held.
	Refusal string `json:"refusal,omitempty"`
}

// Explanation says why a topic had its route, or none.
type Explanation struct {
	Route
	Summary  string    `json:"summary"`
	Findings []Finding `json:"findings"`
	Events   []Event   `json:"events"` // oldest first, with their lists of topics cut down to this one
	Near     []string  `json:"near"`   // similar names, for a topic never seen
}

// Finding is one thing that explains a route.
type Finding struct {
	Code    string `json:"code"` // stable; docs/history.md and docs/findings.md list them
	Suspect bool   `json:"suspect"`
	Text    string `json:"text"`
	Event   *Event `json:"event,omitempty"` // that caused it, if it is still kept

	Severity Severity `json:"severity,omitempty"` // set if a Diagnosis would have it too
	Remedy   string   `json:"remedy,omitempty"`   // as in a HealthFinding; only for a warning or worse
}

// Diff is what differs between two moments. Signs of life and data versions are left out.
type Diff struct {
	From    Moment   `json:"from"`
	To      Moment   `json:"to"`
	Changes []Change `json:"changes"` // all of them, on every page
	// Skipped is how many of each change's topics the earlier pages held.
	Skipped int    `json:"skipped,omitempty"`
	Next    string `json:"next,omitempty"` // it keeps later pages to the same two events
}

// Change is one difference. Topics that changed in the same way share a Change.
type Change struct {
	Table   string   `json:"table"`   // as State names it in JSON
	Action  string   `json:"action"`  // added, removed or changed
	Subject string   `json:"subject"` // a broker, a group, a key, or "routes" for topics that gained or lost theirs
	Before  string   `json:"before,omitempty"`
	After   string   `json:"after,omitempty"`
	Count   int      `json:"count,omitempty"`  // of topics, on all pages
	Topics  []string `json:"topics,omitempty"` // this page's, sorted
}

// VerifyOptions adjusts Verify. The zero value checks everything that is kept.
type VerifyOptions struct {
	// Hash is an event's hash that was noted earlier. Whoever edits a log can recompute its chain, but
	// not so that it still passes through this hash.
	Hash     event.Hash
	Progress func(done, total uint64) // may be nil
}

// Verdict is the outcome of Verify.
type Verdict struct {
	OK        bool   `json:"ok"`
	Events    uint64 `json:"events"`            // checked and found good
	Snapshots int    `json:"snapshots"`         // likewise
	Last      Moment `json:"last"`              // the last good event
	HashSeq   uint64 `json:"hashSeq,omitempty"` // the event that has the noted hash
	Fault     *Fault `json:"fault,omitempty"`
}

// Fault is the first thing wrong with a history.
type Fault struct {
	Seq    uint64 `json:"seq,omitempty"`
	File   string `json:"file,omitempty"`
	Reason string `json:"reason"`
}
