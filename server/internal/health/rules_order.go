package health

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/words"
)

// restartTime is how long a clean stop excuses a hole in an ordered or a static topic. Sends fail
// meanwhile, and no way of restarting a broker avoids that.
const restartTime = 15 * time.Minute

// restarting reports whether a group's master has lately stopped cleanly, or is otherwise expected back.
func (c *checker) restarting(group string) bool {
	master, known := c.awayMaster(group)
	return known && c.severityOf(master) == Info && c.within(restartTime, master.At)
}

// checkOrderConfig judges ORDER_TOPIC_CONFIG. Given a value, Java's producers take their queues from it
// and not from the route.
func (c *checker) checkOrderConfig() {
	if c.Topic != "" {
		value, _ := c.State.Value(projections.OrderNamespace, c.Topic)
		c.checkOrderValue(c.Topic, value)
		return
	}
	pairs, _ := c.State.Namespace(projections.OrderNamespace)
	for _, p := range pairs {
		c.checkOrderValue(p.Key, p.Value)
	}
}

func (c *checker) checkOrderValue(topic, value string) {
	row := c.State.Entries(topic)
	if value == "" || row.Len() == 0 { // no client is given it
		return
	}
	fault, excused := c.orderFault(row, value)
	inUse := c.State.Switches().OrderMessageEnable
	if fault == "" || excused && !inUse {
		return
	}
	severity := Critical
	if excused || !inUse {
		severity = Info
	}
	if c.overflows(BadOrderConfig, severity) {
		return
	}

	var right []string
	for e := range row.All() {
		queues := min(e.Reported.Read, e.Reported.Write)
		if queues > 0 && e.Reported.Perm&event.PermWrite != 0 && c.State.Group(e.Group).HasMaster() {
			right = append(right, fmt.Sprintf("%s:%d", e.Group, queues))
		}
	}
	slices.Sort(right)
	d := aboutTopic(BadOrderConfig, severity, topic)
	if !excused {
		d = d.with("VALUE", strings.Join(right, ";"))
	}
	if !inUse {
		d.Cost = "None while orderMessageEnable is false. When it is set, Java producers will fail."
	}
	c.add(d, "The ORDER_TOPIC_CONFIG of %s is %q, %s.", topic, words.Clip(value), fault)
}

// orderFault reads a value as Java does: items divided by ";", each NAME:COUNT, with nothing trimmed.
// A fault is excused if the only trouble is a broker that is being restarted.
func (c *checker) orderFault(row projections.Row, value string) (fault string, excused bool) {
	total := int64(0)
	for item := range strings.SplitSeq(strings.TrimRight(value, ";"), ";") {
		name, rest, _ := strings.Cut(item, ":")
		number, _, _ := strings.Cut(rest, ":")
		count, err := strconv.ParseInt(number, 10, 32)
		if err != nil {
			return fmt.Sprintf("in which %q is not NAME:COUNT; items are divided by semicolons",
				words.Clip(item)), false
		}
		if count <= 0 {
			continue
		}
		total += count

		e, held := row.Find(name)
		switch {
		case c.restarting(name) && !c.State.Group(name).HasMaster():
			fault = fmt.Sprintf("and the master of %s has stopped", name)
		case !held:
			return fmt.Sprintf("but no broker named %q has the topic", words.Clip(name)), false
		case !c.State.Group(name).HasMaster():
			return fmt.Sprintf("but %s has no master", name), false
		case count > int64(e.Reported.Read):
			return fmt.Sprintf("but consumers read only %s on %s", words.Count(e.Reported.Read, "queue"), name), false
		case e.Reported.Perm&event.PermWrite == 0:
			return fmt.Sprintf("but %s has the topic read-only", name), false
		}
	}
	if total == 0 {
		return "which gives no queue", false
	}
	return fault, fault != ""
}
