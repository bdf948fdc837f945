package chaos

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wait"
)

// This file holds doctor against what an application could really send.

const checkupEvery = 500 * time.Millisecond

// checkup is what an application could send at one moment, and what its node said then.
type checkup struct {
	at       time.Time
	starved  []int                   // the brokers whose sole topic took no writes
	answered bool                    // the rest is empty otherwise
	problems []history.HealthFinding // the warnings and worse
	open     string                  // an incident that was open while doctor was content
}

// consultDoctor plays an application that sends to every sole topic by this node's routes, and an operator who keeps
// running doctor. The shared topic always has a broker that takes writes.
func (n *node) consultDoctor(ctx context.Context, brokers []*broker) {
	conn := &connection{addr: n.Addr}
	defer conn.close()
	var routed [soleCount]bool // the last answer for the topic led to its broker
	for wait.For(ctx, checkupEvery) == nil {
		for i, b := range brokers[:soleCount] {
			reply, err := conn.call(ctx, remoting.NewRequest(remoting.GetRoute, "topic", b.sole))
			if err != nil {
				break
			}
			routed[i] = writableIn(reply.Body)[b.Name] == b.Addr
		}

		c := checkup{at: time.Now()}
		for i, b := range brokers[:soleCount] {
			if !routed[i] || !b.takes(b.sole) {
				c.starved = append(c.starved, i)
			}
		}
		c.answered = n.examine(ctx, &c) == nil

		n.mu.Lock()
		n.checkups = append(n.checkups, c)
		n.mu.Unlock()
	}
}

// examine asks for the incidents between two runs of doctor, so that a change in between is not taken for a
// contradiction.
func (n *node) examine(ctx context.Context, c *checkup) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	before, err := n.history.Diagnose(ctx, "")
	if err != nil {
		return err
	}
	isInfo := func(f history.HealthFinding) bool { return f.Severity == history.SeverityInfo }
	if !before.Well {
		c.problems = slices.DeleteFunc(before.Findings, isInfo)
		return nil
	}

	listed, err := n.history.Incidents(ctx, history.IncidentQuery{})
	if err != nil {
		return err
	}
	after, err := n.history.Diagnose(ctx, "")
	if err != nil {
		return err
	}
	for _, in := range listed.Incidents {
		if in.End.IsZero() && after.Well && after.Seq == before.Seq {
			c.open = in.Summary
		}
	}
	return nil
}

// tells reports whether doctor complains of a broker or of its sole topic. Faults overlap, so a complaint about
// something else proves nothing.
func (c checkup) tells(broker int) bool {
	return slices.ContainsFunc(c.problems, func(f history.HealthFinding) bool {
		if f.Code == "topic_missed" { // a stock client asks too rarely to raise it in time
			return false
		}
		group, _, _ := strings.Cut(f.Subject, "/")
		return group == brokerName(broker) || f.Subject == soleTopic(broker) ||
			slices.Contains(f.Topics, soleTopic(broker))
	})
}

// doctorVerdict is what the checkups of one node showed.
type doctorVerdict struct {
	wrong                       []string
	starved                     map[int]bool // the brokers whose sole topic took no writes for toldWithin
	slowestTold, slowestContent time.Duration
}

// addWrong keeps the first of each kind, since a fault shows in many checkups.
func (v *doctorVerdict) addWrong(kind, detail string) {
	if !slices.ContainsFunc(v.wrong, func(text string) bool { return strings.HasPrefix(text, kind) }) {
		v.wrong = append(v.wrong, kind+detail)
	}
}

func (t *truth) judgeDoctor(node int, checkups []checkup) doctorVerdict {
	v := doctorVerdict{starved: map[int]bool{}}
	for broker := range soleCount {
		if !t.neverKnew(node, broker) {
			v.judgeTelling(broker, checkups, t.began)
		}
	}

	askedAfterRepair := false
	for _, c := range checkups {
		if c.open != "" {
			v.addWrong("was content while an incident was open", fmt.Sprintf(" at %v: %s", c.since(t.began), c.open))
		}
		afterRepair := c.at.Sub(t.repaired)
		askedAfterRepair = askedAfterRepair || c.answered && afterRepair >= toldWithin
		for _, f := range c.problems {
			v.slowestContent = max(v.slowestContent, afterRepair)
			if afterRepair >= toldWithin {
				v.addWrong("still reported "+f.Code,
					fmt.Sprintf(" %v after the repairs: %s", afterRepair.Round(tick), f.Text))
			}
		}
	}
	if !askedAfterRepair {
		v.addWrong("did not answer doctor after the repairs", "")
	}
	return v
}

func (c checkup) since(began time.Time) time.Duration { return c.at.Sub(began).Round(tick) }

// neverKnew reports whether a node was emptied, and came back when a broker's topic had already left the routes or
// lost its write bit. Peers hand on their tables, and not their past.
func (t *truth) neverKnew(node, broker int) bool {
	i := slices.IndexFunc(t.faults, func(f done) bool { return f.Kind == NodeEmptied && f.Node == node })
	return i >= 0 && slices.ContainsFunc(t.faults, func(f done) bool {
		leavesNoTrace := f.Kind == Crash || f.Kind == Stop || slices.Contains(topicFaults, f.Kind)
		return f.Broker == broker && leavesNoTrace && t.began.Add(f.At).Before(t.faults[i].at)
	})
}

func (v *doctorVerdict) judgeTelling(broker int, checkups []checkup, began time.Time) {
	var lastWrite time.Time
	for i, c := range checkups {
		if i == 0 || !slices.Contains(c.starved, broker) {
			lastWrite = c.at
			continue
		}
		starved := c.at.Sub(lastWrite)
		if starved >= toldWithin {
			v.starved[broker] = true
		}
		// A repair may have come between this lookup and doctor's answer.
		stillStarved := i+1 < len(checkups) && slices.Contains(checkups[i+1].starved, broker)
		if !c.answered || !stillStarved || c.tells(broker) {
			continue
		}
		v.slowestTold = max(v.slowestTold, starved)
		if starved >= toldWithin {
			v.addWrong("said nothing of "+soleTopic(broker),
				fmt.Sprintf(" at %v, when it had taken no writes for %v", c.since(began), starved.Round(tick)))
		}
	}
}
