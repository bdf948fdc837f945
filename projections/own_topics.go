package projections

import (
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
)

// The topics that RocketMQ makes for itself. Applications do not send to them by a route.
var (
	systemTopics = []string{
		"TBW102", "BenchmarkTest", "SELF_TEST_TOPIC", "OFFSET_MOVED_EVENT", "SCHEDULE_TOPIC_XXXX",
		"TRANS_CHECK_MAX_TIME_TOPIC", "CHECKPOINT_TOPIC",
	}
	systemPrefixes = []string{"rmq_sys_", "RMQ_SYS_", "%RETRY%", "%DLQ%"}
)

// OwnTopic reports whether a group has the topic without any operator having asked for it.
func OwnTopic(topic string, g *event.Group) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(topic, prefix) }
	return topic == g.Name ||
		slices.Contains(g.Clusters, strings.TrimSuffix(topic, "_REPLY_TOPIC")) ||
		slices.Contains(systemTopics, topic) ||
		slices.ContainsFunc(systemPrefixes, hasPrefix)
}
