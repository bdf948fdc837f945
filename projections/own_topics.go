package projections

import (
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
)

// The names of the topics that RocketMQ makes for itself.
const (
	TemplateTopic = "TBW102" // a producer creates a new topic by its route, and every Java producer asks for it
	TraceTopic    = "RMQ_SYS_TRACE_TOPIC"

	RetryPrefix      = "%RETRY%" // before a consumer group; each of its consumers asks for the topic
	DeadLetterPrefix = "%DLQ%"   // before a consumer group
	SystemPrefix     = "rmq_sys_"
	MemberPrefix     = SystemPrefix + "SYNC_BROKER_MEMBER_" // before a broker group
	ReplySuffix      = "_REPLY_TOPIC"                       // after a cluster
)

// fixedTopics are RocketMQ's own topics that have none of ownPrefixes.
var fixedTopics = []string{
	TemplateTopic, "BenchmarkTest", "SELF_TEST_TOPIC", "OFFSET_MOVED_EVENT", "SCHEDULE_TOPIC_XXXX",
	"TRANS_CHECK_MAX_TIME_TOPIC", "CHECKPOINT_TOPIC",
}

var ownPrefixes = []string{SystemPrefix, "RMQ_SYS_", RetryPrefix, DeadLetterPrefix}

// OwnTopic reports whether a group has the topic without any operator having asked for it.
func OwnTopic(topic string, g *event.Group) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(topic, prefix) }
	return topic == g.Name ||
		slices.Contains(g.Clusters, strings.TrimSuffix(topic, ReplySuffix)) ||
		slices.Contains(fixedTopics, topic) ||
		slices.ContainsFunc(ownPrefixes, hasPrefix)
}

// ClientsAskFor reports whether a topic is one of RocketMQ's own that clients look up by themselves.
func ClientsAskFor(topic string) bool {
	return topic == TemplateTopic || topic == TraceTopic ||
		strings.HasPrefix(topic, RetryPrefix) || strings.HasPrefix(topic, DeadLetterPrefix)
}

// RoutineMiss reports whether healthy clients ask for a topic although it has no route.
func RoutineMiss(topic string) bool {
	return ClientsAskFor(topic) || strings.HasPrefix(topic, SystemPrefix)
}
