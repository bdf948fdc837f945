package health

// Code names a kind of finding. Scripts and alerts match on codes, so a code never changes.
type Code = string

// The codes. The catalog describes each.
const (
	NoBrokers       Code = "no_brokers"
	BrokerLost      Code = "broker_lost"
	TopicUnrouted   Code = "topic_unrouted"
	TopicUnwritable Code = "topic_unwritable"
	TopicsMissing   Code = "topics_missing"
	Masterless      Code = "masterless"
	Silent          Code = "silent"
	Flapping        Code = "flapping"
	Refused         Code = "refused"
	BrokerStopped   Code = "broker_stopped"
	Recovered       Code = "recovered"

	SendsFailing    Code = "sends_failing"
	DiskFilling     Code = "disk_filling"
	SuspectWritable Code = "suspect_writable"
	Suspect         Code = "suspect"
	ProbesFailing   Code = "probes_failing"
	Unprobed        Code = "unprobed"
	Drained         Code = "drained"
	Wiped           Code = "wiped"
	WipeLifted      Code = "wipe_lifted"

	Clash            Code = "clash"
	IDContested      Code = "id_contested"
	AddressShared    Code = "address_shared"
	BadAddress       Code = "bad_address"
	NoOutsideAddress Code = "no_outside_address"
	OutsideShared    Code = "outside_address_shared"
	BadHAAddress     Code = "bad_ha_address"
	BadFilterServer  Code = "bad_filter_server"
	BadName          Code = "bad_name"
	BadID            Code = "bad_id"
	LongLease        Code = "long_lease"
	GroupDisagrees   Code = "group_disagrees"
	ActingMasterOff  Code = "acting_master_off"

	BadOrderConfig Code = "bad_order_config"
	BadStaticTopic Code = "bad_static_topic"
	Unnamed        Code = "unnamed"
	UnreadQueues   Code = "unread_queues"
	BadQueues      Code = "bad_queues"
	BadTopicName   Code = "bad_topic_name"
	BlankTopic     Code = "blank_topic"
	TopicLeftOut   Code = "topic_left_out"
	OverLimit      Code = "over_limit"
	Perm           Code = "perm"

	TopicSpansClusters Code = "topic_spans_clusters"
	Idle               Code = "idle"

	TopicMissed       Code = "topic_missed"
	ClientsUnrecorded Code = "clients_unrecorded"

	Borrowed        Code = "borrowed"
	PeerDiffers     Code = "peer_differs"
	PeerUnreachable Code = "peer_unreachable"
	PeerCannotLend  Code = "peer_cannot_lend"
	PublicRefused   Code = "public_refused"

	NotRecording       Code = "not_recording"
	NodeDown           Code = "node_down"
	NotReady           Code = "not_ready"
	ReloadFailed       Code = "reload_failed"
	FeedBehind         Code = "feed_behind"
	DamagedFile        Code = "damaged_file"
	DamagedLog         Code = "damaged_log"
	DamagedCopy        Code = "damaged_copy"
	MaintenanceFailing Code = "maintenance_failing"
	HistoryShort       Code = "history_short"
	HistoryUnread      Code = "history_unread"
	ClockJumped        Code = "clock_jumped"
)
