package health

// Code names a kind of finding. Scripts and alerts match on codes, so a code never changes.
type Code string

// The codes. Catalog describes each.
const (
	NoBrokers       Code = "no_brokers"
	TopicUnrouted   Code = "topic_unrouted"
	TopicUnwritable Code = "topic_unwritable"
	BrokerLost      Code = "broker_lost"
	BrokerStopped   Code = "broker_stopped"
	Silent          Code = "silent"
	Recovered       Code = "recovered"
	Flapping        Code = "flapping"
	Refused         Code = "refused"
	Masterless      Code = "masterless"
	Wiped           Code = "wiped"

	Clash           Code = "clash"
	IDContested     Code = "id_contested"
	AddressShared   Code = "address_shared"
	BadAddress      Code = "bad_address"
	BadHAAddress    Code = "bad_ha_address"
	BadFilterServer Code = "bad_filter_server"
	BadName         Code = "bad_name"
	BadID           Code = "bad_id"
	LongLease       Code = "long_lease"
	GroupDisagrees  Code = "group_disagrees"
	ActingMasterOff Code = "acting_master_off"

	Unnamed        Code = "unnamed"
	UnreadQueues   Code = "unread_queues"
	BadQueues      Code = "bad_queues"
	Perm           Code = "perm"
	BadTopicName   Code = "bad_topic_name"
	BadOrderConfig Code = "bad_order_config"
	BadStaticTopic Code = "bad_static_topic"

	NotRecording       Code = "not_recording"
	NotReady           Code = "not_ready"
	LogUnreadable      Code = "log_unreadable"
	DamagedFile        Code = "damaged_file"
	MaintenanceFailing Code = "maintenance_failing"
	ClockJumped        Code = "clock_jumped"
	FeedBehind         Code = "feed_behind"
	PeerDiffers        Code = "peer_differs"
	PeerUnreachable    Code = "peer_unreachable"
)
