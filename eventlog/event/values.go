package event

import "time"

// MasterID is the broker id of a group's master.
const MasterID = 0

// OrderNamespace is the KV namespace that holds the configuration of ordered topics.
const OrderNamespace = "ORDER_TOPIC_CONFIG"

// Permission bits of a queue entry.
const (
	PermWrite = 2
	PermRead  = 4
)

// Broker identifies one broker process. A lease belongs to its Cluster and Addr.
type Broker struct {
	Cluster string `json:"cluster"`
	Name    string `json:"name"`
	ID      int64  `json:"id"`
	Addr    string `json:"addr"`
}

// DataVersion is a broker's version of its topic table.
type DataVersion struct {
	Counter      int64 `json:"counter"`
	StateVersion int64 `json:"stateVersion"`
	Timestamp    int64 `json:"timestamp"`
}

// Lease is what a broker last said about itself.
type Lease struct {
	HAServerAddr  string      `json:"haServerAddr,omitempty"`
	DataVersion   DataVersion `json:"dataVersion"`
	TimeoutMillis int64       `json:"timeoutMillis,omitempty"` // 0: the node's own timeout
	FilterServers []string    `json:"filterServers,omitempty"`
	From          string      `json:"from,omitempty"` // the host that the registration came from
	// The peer that the broker is borrowed from; empty if we hear it ourselves.
	Lender string `json:"lender,omitempty"`
	// FirstSeen is when a master took its place. Of two masters with one name, all peers choose the earlier.
	FirstSeen time.Time `json:"firstSeen,omitzero"`
}

// Group describes the brokers that share a name.
type Group struct {
	Name         string   `json:"name"`
	Cluster      string   `json:"cluster"`  // the first to register the name
	Clusters     []string `json:"clusters"` // all that registered it, sorted
	Zone         string   `json:"zone,omitempty"`
	ActingMaster bool     `json:"actingMaster,omitempty"`
	// An operator took the write bit, and nothing has lifted that since.
	Wiped bool `json:"drained,omitempty"`
}

// Entry is one group's part in a topic's route.
type Entry struct {
	Group    string `json:"group"`
	Reported Queues `json:"reported"`           // as the broker sent it
	Perm     int32  `json:"perm"`               // as clients see it, after wipes, suspicion and the loss of a master
	Wiped    bool   `json:"wiped,omitempty"`    // an operator took the write bit
	Writer   string `json:"writer,omitempty"`   // the address whose registration wrote it; empty after request 217
	Unnamed  bool   `json:"unnamed,omitempty"`  // the group's registrations have stopped naming the topic
	Withheld bool   `json:"withheld,omitempty"` // suspicion of the master took the write bit
}

// Mapping places part of a static topic on a group.
type Mapping struct {
	Topic       string      `json:"topic"`
	Group       string      `json:"group"` // the group that registered it
	BName       string      `json:"bname"` // its key within the topic
	InfoTopic   string      `json:"infoTopic,omitempty"`
	Scope       string      `json:"scope,omitempty"`
	Epoch       int64       `json:"epoch"`
	TotalQueues int32       `json:"totalQueues"`
	Dirty       bool        `json:"dirty,omitempty"`
	Queues      []QueuePair `json:"queues,omitempty"` // by rising Logical
}

// QueuePair maps a static topic's queue to one on the broker.
type QueuePair struct {
	Logical  int32 `json:"logical"`
	Physical int32 `json:"physical"`
}

// Pair is a key and its value.
type Pair struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}
