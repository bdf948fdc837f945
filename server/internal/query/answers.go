package query

import (
	"encoding/json"

	"github.com/routelog/routelog/eventlog/event"
)

// Role is what a broker is, or was for a while.
type Role string

// The roles. Only a timeline uses the last two.
const (
	RoleMaster Role = "master"
	RoleSlave  Role = "slave"
	RoleWiped  Role = "wiped" // a master whose write permission was wiped
	RoleGone   Role = "gone"
)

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
	Suspicions                 []event.Suspicion            `json:"suspicions,omitempty"`
	Drains                     []event.Drain                `json:"drains,omitempty"`
	Next                       string                       `json:"next,omitempty"`
}

// QueueData is one group's part in a topic, as clients see it.
type QueueData struct {
	BrokerName string `json:"brokerName"`
	event.Queues
	Wiped    bool `json:"wiped,omitempty"`
	Unnamed  bool `json:"unnamed,omitempty"`  // the group's registrations have stopped naming the topic
	Withheld bool `json:"withheld,omitempty"` // suspicion of the master took the write bit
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
	// Notes says, by group, what the reply does not show: that it is suspect, drained or borrowed. The wording may
	// change.
	Notes map[string]string `json:"notes,omitempty"`
}

// Diff is what differs between two moments. Signs of life and data versions are left out.
type Diff struct {
	From    Moment   `json:"from"`
	To      Moment   `json:"to"`
	Changes []Change `json:"changes"` // all of them, on every page
	// Skipped is how many of each change's topics the earlier pages held.
	Skipped int    `json:"skipped,omitempty"`
	Next    string `json:"next,omitempty"` // it keeps later pages to the same two events

	Uncovered []Uncovered `json:"uncovered,omitempty"` // between the two moments; only on the first page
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

func RoleOf(b event.Broker) Role {
	if b.ID == event.MasterID {
		return RoleMaster
	}
	return RoleSlave
}
