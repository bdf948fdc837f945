package health

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// mqadmin updateTopic resets every setting that it is not given, so the commands here give them all.

// The bits of topicSysFlag that mqadmin can set.
const (
	unitFlag    = 1
	unitSubFlag = 2
)

// updateTopicCommand returns the command that gives a topic the settings in e.Reported, on the master at addr,
// which has the topic. It is empty if no command would keep all of them.
func (c *checker) updateTopicCommand(addr, topic string, e event.Entry) string {
	attributes, _ := attributesOf(e.Reported) // a broker keeps the attributes that the command does not name

	// A broker refuses these for a topic that exists, even with the values that they have.
	delete(attributes, "queue.type")
	delete(attributes, "cleanup.policy")
	return c.topicCommand(addr, topic, e, attributes)
}

// createTopicCommand is like updateTopicCommand, for a master that does not have the topic.
func (c *checker) createTopicCommand(addr, topic string, e event.Entry) string {
	attributes, known := attributesOf(e.Reported)
	if !known {
		return ""
	}
	return c.topicCommand(addr, topic, e, attributes)
}

// attributesOf returns a topic's attributes. They are not known if only their digest was recorded,
// or if an old record says that the topic is ordered, and not how.
func attributesOf(q event.Queues) (attributes map[string]string, known bool) {
	if q.Attributes == "" {
		return nil, !q.Ordered
	}
	if json.Unmarshal([]byte(q.Attributes), &attributes) != nil || attributes["sha256"] != "" {
		return nil, false
	}
	return attributes, true
}

func (c *checker) topicCommand(addr, topic string, e event.Entry, attributes map[string]string) string {
	q := e.Reported
	if q.SysFlag&^(unitFlag|unitSubFlag) != 0 {
		return ""
	}
	command := `mqadmin updateTopic -n "$NAMESRV_ADDR" -b ADDRESS -t TOPIC`
	command += " -r " + strconv.Itoa(int(q.Read))
	command += " -w " + strconv.Itoa(int(q.Write))
	command += " -p " + strconv.Itoa(int(q.Perm))

	// A compressed registration leaves the flag out. Brokers set it for the topics in ORDER_TOPIC_CONFIG.
	_, inOrderConfig := c.State.Value(projections.OrderNamespace, topic)
	if q.Order == event.OrderOn || q.Order == event.OrderNotKnown && inOrderConfig {
		if c.joinsOrderConfig(topic, e.Group) {
			return ""
		}
		command += " -o true"
	}
	if q.SysFlag&unitFlag != 0 {
		command += " -u true"
	}
	if q.SysFlag&unitSubFlag != 0 {
		command += " -s true"
	}

	var pairs []string
	for _, key := range sortedKeys(attributes) {
		if strings.ContainsAny(key+attributes[key], ",=") { // mqadmin has no way to quote these
			return ""
		}
		pairs = append(pairs, "+"+key+"="+attributes[key])
	}
	if len(pairs) > 0 {
		command += " -a VALUE"
	}
	return fill(command, map[string]string{"ADDRESS": addr, "TOPIC": topic, "VALUE": strings.Join(pairs, ",")})
}

// joinsOrderConfig reports whether "-o true" would move sharding keys. With it, mqadmin also adds the group to
// the topic's ORDER_TOPIC_CONFIG, and Java producers send only to the groups that are named there.
func (c *checker) joinsOrderConfig(topic, group string) bool {
	if !c.State.Switches().OrderMessageEnable {
		return false
	}
	value, _ := c.State.Value(projections.OrderNamespace, topic)
	if value == "" {
		return c.State.Entries(topic).Len() > 1
	}
	return !strings.Contains(";"+value, ";"+group+":")
}
