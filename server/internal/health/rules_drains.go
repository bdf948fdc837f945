package health

import (
	"fmt"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/words"
)

// The rules in this file are about groups that an operator has taken out of writes.

// A wipe that a registration undid is reported for this long.
const liftedFor = 10 * time.Minute

func (c *checker) isDrained(group string) bool {
	_, drained := c.State.Drain(group)
	return drained
}

// offerDrain leaves the drain command in a remedy only where it would help: for a master that is not drained yet.
func (c *checker) offerDrain(d draft) draft {
	if d.Broker.ID != event.MasterID || c.isDrained(d.Group) {
		return d.with("NAME", "")
	}
	return d
}

func (c *checker) checkDrains() {
	for drain := range c.State.Drains() {
		if _, inRoute := c.State.Entries(c.Topic).Find(drain.Group); c.Topic != "" && !inRoute {
			continue
		}
		if c.overflows(Drained, Info) {
			continue
		}
		text := drain.Group + " is drained"
		if drain.By != "" {
			text += " by " + words.Clip(drain.By)
		}
		if drain.Reason != "" {
			text += fmt.Sprintf(": %q", words.Clip(drain.Reason))
		}
		text += "."
		if c.State.Group(drain.Group) == nil {
			text += " It is not registered now, and will be drained when it registers."
		}
		c.add(aboutGroup(Drained, Info, drain.Group).since(drain.Since), "%s%s", text, c.sendsDespiteWipe(drain.Group))
	}
}

func (c *checker) checkWipe(g *projections.Group) {
	if g.WipedTopics() == 0 || c.isDrained(g.Name) {
		return
	}
	if c.Topic != "" {
		if e, _ := c.State.Entries(c.Topic).Find(g.Name); !e.Wiped {
			return
		}
	}
	if c.overflows(Wiped, Info) {
		return
	}
	c.add(aboutGroup(Wiped, Info, g.Name).since(c.Memory.peek(g.Name).wiped),
		"%s has its write permission wiped on %d of %s.%s",
		g.Name, g.WipedTopics(), words.Count(g.TopicCount(), "topic"), c.sendsDespiteWipe(g.Name))
}

// sendsDespiteWipe names the topics whose ORDER_TOPIC_CONFIG keeps sending to a wiped group. Java ignores the write
// bit when it is given that value.
func (c *checker) sendsDespiteWipe(group string) string {
	if !c.State.Switches().OrderMessageEnable {
		return ""
	}
	var topics []string
	pairs, _ := c.State.Namespace(projections.OrderNamespace)
	for _, p := range pairs {
		if c.Topic != "" && p.Key != c.Topic || !strings.Contains(";"+p.Value, ";"+group+":") {
			continue
		}
		if e, _ := c.State.Entries(p.Key).Find(group); e.Wiped {
			topics = append(topics, p.Key)
		}
	}
	if len(topics) == 0 {
		return ""
	}
	return fmt.Sprintf(" Java producers of %s still send to it, because ORDER_TOPIC_CONFIG names it.",
		words.Some(topics))
}

func (c *checker) checkLifted(g *projections.Group) {
	lifted := c.Memory.peek(g.Name).lifted
	if c.Topic == "" && c.within(liftedFor, lifted) {
		c.add(aboutGroup(WipeLifted, Info, g.Name).since(lifted),
			"A registration undid the wipe of %s, so producers send to it again.", g.Name)
	}
}
