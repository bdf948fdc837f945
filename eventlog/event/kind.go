package event

import (
	"errors"
	"slices"
)

// Kind names a type of event. It appears in output and in NATS subjects.
type Kind string

// The kinds of event.
const (
	BrokerRegistered   Kind = "broker.registered"
	BrokerHeartbeat    Kind = "broker.heartbeat"
	BrokerUnregistered Kind = "broker.unregistered"
	BrokerExpired      Kind = "broker.expired"
	ChannelClosed      Kind = "channel.closed"
	RequestRefused     Kind = "request.refused"
	TopicRegistered    Kind = "topic.registered"
	TopicDeleted       Kind = "topic.deleted"
	TopicsRetracted    Kind = "topics.retracted"
	PermWiped          Kind = "perm.wiped"
	PermAdded          Kind = "perm.added"
	KVPut              Kind = "kv.put"
	KVDeleted          Kind = "kv.deleted"
	ConfigUpdated      Kind = "config.updated"
	NodeStarted        Kind = "node.started"
	NodeStopped        Kind = "node.stopped"
	NodeRebased        Kind = "node.rebased"
	BrokerSuspected    Kind = "broker.suspected"
	BrokerCleared      Kind = "broker.cleared"
	BrokerDrained      Kind = "broker.drained"
	BrokerUndrained    Kind = "broker.undrained"
	BrokerContested    Kind = "broker.contested"

	// These have a prefix because their payloads have the plain names.
	KindNodePaused     Kind = "node.paused"
	KindNodeRestored   Kind = "node.restored"
	KindNodeImported   Kind = "node.imported"
	KindNodeConfigured Kind = "node.configured"
	KindNodeFound      Kind = "node.found"
)

// ErrUnknownKind marks an event of a kind that only a newer routelog knows.
var ErrUnknownKind = errors.New("unknown event kind")

// Payload is what an event says. Only this package's types implement it, by pointer.
//
//sumtype:decl
type Payload interface {
	Kind() Kind
	message
}

type knownKind struct {
	name    Kind
	payload func() Payload
}

// kinds is part of the format: a record stores a kind as its index here, so only append.
var kinds = []knownKind{
	{BrokerRegistered, func() Payload { return new(Registered) }},
	{BrokerHeartbeat, func() Payload { return new(Heartbeat) }},
	{BrokerUnregistered, func() Payload { return new(Unregistered) }},
	{BrokerExpired, func() Payload { return new(Expired) }},
	{ChannelClosed, func() Payload { return new(Closed) }},
	{RequestRefused, func() Payload { return new(Refused) }},
	{TopicRegistered, func() Payload { return new(TopicAdded) }},
	{TopicDeleted, func() Payload { return new(TopicRemoved) }},
	{TopicsRetracted, func() Payload { return new(Retracted) }},
	{PermWiped, func() Payload { return new(WriteWiped) }},
	{PermAdded, func() Payload { return new(WriteAdded) }},
	{KVPut, func() Payload { return new(KeyPut) }},
	{KVDeleted, func() Payload { return new(KeyDeleted) }},
	{ConfigUpdated, func() Payload { return new(Configured) }},
	{NodeStarted, func() Payload { return new(Started) }},
	{NodeStopped, func() Payload { return new(Stopped) }},
	{NodeRebased, func() Payload { return new(Rebased) }},
	{BrokerSuspected, func() Payload { return new(Suspected) }},
	{BrokerCleared, func() Payload { return new(Cleared) }},
	{BrokerDrained, func() Payload { return new(Drained) }},
	{BrokerUndrained, func() Payload { return new(Undrained) }},
	{BrokerContested, func() Payload { return new(Contested) }},
	{KindNodePaused, func() Payload { return new(NodePaused) }},
	{KindNodeRestored, func() Payload { return new(NodeRestored) }},
	{KindNodeImported, func() Payload { return new(NodeImported) }},
	{KindNodeConfigured, func() Payload { return new(NodeConfigured) }},
	{KindNodeFound, func() Payload { return new(NodeFound) }},
}

// indexOf returns -1 for a kind that is not in kinds.
func indexOf(name Kind) int {
	return slices.IndexFunc(kinds, func(k knownKind) bool { return k.name == name })
}

// Kinds lists every kind of event.
func Kinds() []Kind {
	names := make([]Kind, len(kinds))
	for i, k := range kinds {
		names[i] = k.name
	}
	return names
}

// Kind returns BrokerRegistered.
func (*Registered) Kind() Kind { return BrokerRegistered }

// Kind returns BrokerHeartbeat.
func (*Heartbeat) Kind() Kind { return BrokerHeartbeat }

// Kind returns BrokerUnregistered.
func (*Unregistered) Kind() Kind { return BrokerUnregistered }

// Kind returns BrokerExpired.
func (*Expired) Kind() Kind { return BrokerExpired }

// Kind returns ChannelClosed.
func (*Closed) Kind() Kind { return ChannelClosed }

// Kind returns RequestRefused.
func (*Refused) Kind() Kind { return RequestRefused }

// Kind returns TopicRegistered.
func (*TopicAdded) Kind() Kind { return TopicRegistered }

// Kind returns TopicDeleted.
func (*TopicRemoved) Kind() Kind { return TopicDeleted }

// Kind returns TopicsRetracted.
func (*Retracted) Kind() Kind { return TopicsRetracted }

// Kind returns PermWiped.
func (*WriteWiped) Kind() Kind { return PermWiped }

// Kind returns PermAdded.
func (*WriteAdded) Kind() Kind { return PermAdded }

// Kind returns KVPut.
func (*KeyPut) Kind() Kind { return KVPut }

// Kind returns KVDeleted.
func (*KeyDeleted) Kind() Kind { return KVDeleted }

// Kind returns ConfigUpdated.
func (*Configured) Kind() Kind { return ConfigUpdated }

// Kind returns NodeStarted.
func (*Started) Kind() Kind { return NodeStarted }

// Kind returns NodeStopped.
func (*Stopped) Kind() Kind { return NodeStopped }

// Kind returns NodeRebased.
func (*Rebased) Kind() Kind { return NodeRebased }
