package server_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/servertest"
)

// awaitAlarms waits until a node has just these warnings and worse.
func awaitAlarms(t *testing.T, node *servertest.Node, want ...string) (d *history.Diagnosis) {
	t.Helper()
	h := node.History()
	servertest.Eventually(t, func() error {
		d = diagnose(t, h, "")
		if got := alarms(d); !slices.Equal(got, want) {
			return fmt.Errorf("the alarms are %q, want %q", got, want)
		}
		return nil
	})
	return d
}

func TestASuspectMasterIsReportedNowAndInThePast(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, withFailover(server.FailoverOn))
	_, a := threeMasters(t, node)
	awaitAlarms(t, node)

	a.Freeze()
	d := awaitAlarms(t, node, "suspect_writable a/0", "suspect a/0")
	servertest.Contains(t, d.Findings[0].Text, "fifo (ordered); pay-eu (in --failover-exempt)")
	servertest.Eventually(t, func() error {
		if !strings.Contains(node.Log.String(), `msg="finding began" code=suspect severity=warning subject=a/0`) {
			return errors.New("the process log does not have the finding")
		}
		return nil
	})
	node.AwaitMetric(`routelog_masters_suspect{action="withhold"}`, 1)
	node.AwaitMetric("routelog_masters_failing", 1)
	seq := node.Status().Seq

	a.Thaw()
	awaitAlarms(t, node)
	past := diagnose(t, node.History(), history.Position(strconv.FormatUint(seq, 10)))
	servertest.Equal(t, past.Findings[:2], d.Findings[:2])
	servertest.Equal(t, node.Status().Live.Failover, "on")
}

func TestANodeThatReachesNoMasterBlamesItselfOnce(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, withFailover(server.FailoverOn))
	c := node.Dial()
	for _, name := range []string{"a", "b", "c"} {
		master := servertest.StartMaster(t, name, nil)
		master.Freeze()
		t.Cleanup(master.Thaw)
		c.Register(master.Broker, 1, "T", "U")
	}
	servertest.Eventually(t, func() error {
		findings := diagnose(t, node.History(), "").Findings
		const want = "3 of the 3 masters of prod fail their probes: a, b and c (no answer). " +
			"The fault is probably this node's, so it changes no route."
		if len(findings) != 1 || findings[0].Text != want {
			return fmt.Errorf("the findings are %+v", findings)
		}
		return nil
	})
	node.AwaitMetric("routelog_masters_unprobed", 3)
}
