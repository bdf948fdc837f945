package server_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// explained returns the texts of an explanation's findings, one a line.
func explained(t *testing.T, n *servertest.Node, topic string, at history.Position) string {
	t.Helper()
	why, err := n.History().Explain(t.Context(), topic, at)
	servertest.Check(t, err)
	var text strings.Builder
	for _, f := range why.Findings {
		fmt.Fprintf(&text, "%s: %s\n", f.Code, f.Text)
	}
	return text.String()
}

func TestABrokerRenamedWhileItRunsIsNotSaidToHang(t *testing.T) {
	t.Parallel()
	n := servertest.Start(t)
	old := servertest.Broker("old", 0, 1)
	old.Timeout = time.Second
	conn := n.Dial()
	conn.Register(old, 1, "orders", "refunds")
	conn.Register(servertest.Broker("new", 0, 2), 2, "orders", "audit")
	conn.Register(servertest.Broker("new", 0, 2), 2, "orders", "audit")
	n.Dial().AwaitRoute("refunds", "")
	n.Restart()

	servertest.Contains(t, explained(t, n, "refunds", ""), "registered as new/0")
	servertest.Contains(t, strings.Join(n.Status().Problems, "\n"), "it registered as new/0")
	list, err := n.History().Incidents(t.Context(), history.IncidentQuery{})
	servertest.Check(t, err)
	servertest.Equal(t, len(list.Incidents), 1)
	servertest.Equal(t, list.Incidents[0].Cause, "masterless")
}

func TestExplainSaysWhereATopicIsAndIsNot(t *testing.T) {
	t.Parallel()
	n := servertest.Start(t)
	test := servertest.Broker("t", 0, 4)
	test.Cluster = "prod-test"
	n.Dial().Register(servertest.Broker("a", 0, 1), 1, "orders", "audit")
	n.Dial().Register(servertest.Broker("b", 0, 2), 1, "orders", "TBW102")
	n.Dial().Register(servertest.Broker("c", 0, 3), 1, "c", "TBW102")
	n.Dial().Register(test, 1, "orders", "TBW102")
	n.Dial().Register(servertest.Broker("a-slave", 1, 5), 1, "drafts", "TBW102")
	past := momentBetween()
	n.Dial().Must(remoting.NewRequest(remoting.PutKV, "namespace", "n", "key", "k", "value", "v"))

	for _, at := range []history.Position{"", past} {
		servertest.Contains(t, explained(t, n, "audit", at), "not_on: ", "do not have it: b and c.")
		servertest.Contains(t, explained(t, n, "orders", at), "topic_spans_clusters: ", "prod-test")
		servertest.Contains(t, explained(t, n, "drafts", at), "never had one", "which is probably a.")
	}
}

func TestAProxyWithAWrongClusterNameIsNotToldToCreateTopics(t *testing.T) {
	t.Parallel()
	n := servertest.Start(t)
	n.Dial().Register(servertest.Broker("a", 0, 1), 1, "orders", "refunds")
	wrong := []string{"DefaultCluster", "DefaultHeartBeatSyncerTopic", "warehouse"}
	application(t, n, "proxy", 0, append(wrong, "ordres")...)
	momentBetween()
	n.Restart()

	missed := askMisses(t, n.History(), history.MissQuery{}).Topics
	servertest.Equal(t, len(missed), 4)
	for _, m := range missed {
		servertest.Equal(t, m.Cause == "proxy", slices.Contains(wrong, m.Topic))
	}
	for _, topic := range wrong {
		text := explained(t, n, topic, "")
		servertest.Contains(t, text, "proxy: ", "rocketMQClusterName")
		servertest.Equal(t, strings.Contains(text, "auto_create"), false)
	}
}

func TestATopicThatItsBrokerOmitsIsNotCalledDeleted(t *testing.T) {
	t.Parallel()
	n := servertest.Start(t, func(c *server.Config) { c.SweepAfter = time.Millisecond })
	a := servertest.Broker("a", 0, 1)
	n.Dial().Register(a, 1, "orders", "refunds", "audit")
	again := n.Dial()
	servertest.Eventually(t, func() error {
		again.Register(a, 2, "orders", "audit")
		if route := application(t, n, "app", 0).Lookup("refunds"); route != "" {
			return fmt.Errorf("refunds still has the route %s", route)
		}
		return nil
	})
	momentBetween()
	n.Restart()
	servertest.Equal(t, askMisses(t, n.History(), history.MissQuery{}).Topics[0].Cause, "unnamed")
}
