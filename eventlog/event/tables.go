package event

import "time"

// Tables is an image of everything that the log projects to, as a snapshot or a Rebased event holds
// it. Most topics have the same entries, so topics point into a list of distinct rows.
type Tables struct {
	Groups     []Group
	Brokers    []Live
	Entries    []Entry
	Rows       []Row
	Topics     []Topic
	Mappings   []Mapping
	Namespaces []Namespace
	Switches   Switches // in force
	Configured Switches // as the configuration had them at the last start
	Suspicions []Suspicion
	Drains     []Drain
	Contests   []Contest
}

// Live is a broker's row of brokerLiveTable and filterServerTable.
type Live struct {
	Broker
	Lease
	LastSeen  time.Time `json:"lastSeen"`            // its last logged sign of life
	Recovered bool      `json:"recovered,omitempty"` // not heard from since the node started
}

// Row is a set of queue entries, as indexes into Tables.Entries.
type Row []uint32

// Topic names a topic and its index into Tables.Rows.
type Topic struct {
	Name string
	Row  uint32
}

// Namespace is one namespace of the KV config. It may be empty.
type Namespace struct {
	Name  string
	Pairs []Pair
}
