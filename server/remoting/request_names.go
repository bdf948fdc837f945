package remoting

import "fmt"

var requestNames = map[Code]string{
	PutKV:             "put KV config",
	GetKV:             "get KV config",
	DeleteKV:          "delete KV config",
	RegisterBroker:    "register broker",
	UnregisterBroker:  "unregister broker",
	GetRoute:          "get route",
	GetClusterInfo:    "get cluster info",
	WipeWritePerm:     "wipe write permission",
	GetAllTopics:      "list all topics",
	DeleteTopic:       "delete topic",
	RegisterTopic:     "register topic",
	GetKVList:         "list KV config",
	GetClusterTopics:  "list a cluster's topics",
	GetSystemTopics:   "list system topics",
	GetUnitTopics:     "list unit topics",
	GetUnitSubTopics:  "list topics with unit subscriptions",
	GetUnitSubOnly:    "list non-unit topics with unit subscriptions",
	UpdateConfig:      "update config",
	GetConfig:         "get config",
	QueryDataVersion:  "query data version",
	AddWritePerm:      "add write permission",
	GetMemberGroup:    "get group members",
	BrokerHeartbeat:   "heartbeat",
	NotifyMinBrokerID: "notify lowest broker id",
	AwaitChange:       "wait for a route change",
	29205:             "ask about a drain",
	PeerExchange:      "exchange between peers",
}

// RequestName describes a request code for people, as in "delete topic (request 216)".
func RequestName(code Code) string {
	name, known := requestNames[code]
	if !known {
		name = "unknown"
	}
	return fmt.Sprintf("%s (request %d)", name, code)
}
