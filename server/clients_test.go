package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// application connects with an access key, which tells it apart, and looks its topics up.
func application(t *testing.T, n *servertest.Node, key string, version int32, topics ...string) *servertest.Conn {
	c := servertest.Dial(t, n.Addr, remoting.Options{AccessKey: key, Secret: "secret", Version: version})
	for _, topic := range topics {
		c.Lookup(topic)
	}
	return c
}

func askClients(t *testing.T, h history.History, q history.ClientQuery) *history.Clients {
	t.Helper()
	found, err := h.Clients(t.Context(), q)
	servertest.Check(t, err)
	return found
}

// clientsOf writes each client as "identity version topics groups".
func clientsOf(t *testing.T, h history.History, q history.ClientQuery) (lines []string) {
	t.Helper()
	for _, c := range askClients(t, h, q).Clients {
		lines = append(lines, fmt.Sprint(c.Identity, " ", c.Version, " ", c.Topics, " ", c.ConsumerGroups))
	}
	return lines
}

func askMisses(t *testing.T, h history.History, q history.MissQuery) *history.Misses {
	t.Helper()
	found, err := h.Misses(t.Context(), q)
	servertest.Check(t, err)
	return found
}

// momentBetween returns a position with no lookup and no event in its millisecond.
func momentBetween() history.Position {
	time.Sleep(25 * time.Millisecond)
	defer time.Sleep(25 * time.Millisecond)
	return history.Position(time.Now().Format("2006-01-02T15:04:05.000Z07:00"))
}

func TestClientsOfTopicsAndBrokers(t *testing.T) {
	t.Parallel()
	names := filepath.Join(t.TempDir(), "names")
	servertest.Check(t, os.WriteFile(names, []byte("127.0.0.0/8 shop\n"), 0o600))
	n := servertest.Start(t, func(c *server.Config) { c.Clients.NamesFile = names })
	a := n.Dial()
	a.Register(servertest.Broker("a", 0, 1), 1, "orders", "TBW102")
	n.Dial().Register(servertest.Broker("b", 0, 2), 1, "refunds", "%RETRY%billing")
	application(t, n, "producer", remoting.Version550, "orders", "TBW102")
	application(t, n, "consumer", remoting.Version497, "refunds", "%RETRY%billing", "TBW102")
	tool := application(t, n, "tool", 0)
	tool.Must(remoting.NewRequest(remoting.GetAllTopics))
	tool.Lookup("orders")

	const producer = "key:producer 5.5.0 [orders] []"
	const consumer = "key:consumer 4.9.7 [refunds] [billing]"
	check := func(h history.History) {
		t.Helper()
		servertest.Equal(t, clientsOf(t, h, history.ClientQuery{}), []string{consumer, producer})
		servertest.Equal(t, clientsOf(t, h, history.ClientQuery{Topic: " refunds "}), []string{consumer})
		servertest.Equal(t, clientsOf(t, h, history.ClientQuery{Broker: "a"}), []string{producer})
		servertest.Equal(t, clientsOf(t, h, history.ClientQuery{Search: "BILL"}), []string{consumer})
		first := askClients(t, h, history.ClientQuery{Limit: 1})
		servertest.Equal(t, first.Omitted, 1)
		servertest.Equal(t, first.Clients[0].Application, "shop")
		servertest.Equal(t, first.Clients[0].Connections, 1)
		servertest.Equal(t, first.Tools[0].Identity, "key:tool")

		_, err := h.Clients(t.Context(), history.ClientQuery{Broker: "c"})
		servertest.Contains(t, fmt.Sprint(err), `no broker named "c"`)
	}
	check(n.History())
	a.Must(servertest.Broker("a", 0, 1).Unregister())
	check(n.History())

	n.Stop()
	stopped, err := history.Open(n.Config.DataDir)
	servertest.Check(t, err)
	defer stopped.Close()
	check(stopped)
}

func TestStaleClientsAreThoseWhoseOwnRouteChanged(t *testing.T) {
	t.Parallel()
	n := servertest.Start(t)
	n.Dial().Register(servertest.Broker("a", 0, 1), 1, "orders", "audit")
	n.Dial().Register(servertest.Broker("b", 0, 2), 1, "refunds", "audit")
	quick := application(t, n, "quick", remoting.Version452, "orders", "refunds")
	slow := application(t, n, "slow", 0, "orders", "refunds")
	application(t, n, "spared", 0, "refunds")
	servertest.Check(t, application(t, n, "gone", 0, "orders").Close())
	stale := history.ClientQuery{Stale: true}
	servertest.Eventually(t, func() error {
		if askClients(t, n.History(), history.ClientQuery{Search: "gone"}).Clients[0].Connections > 0 {
			return fmt.Errorf("the client that hung up is still connected")
		}
		return nil
	})
	servertest.Equal(t, clientsOf(t, n.History(), stale), nil)

	before := momentBetween()
	n.Dial().Must(remoting.NewRequest(remoting.WipeWritePerm, "brokerName", "a"))
	wiped := n.Events("perm.wiped")[0].Time
	quick.Lookup("orders")
	during := momentBetween()
	onlySlow := []string{"key:slow 5.5.0 [orders] []"}
	servertest.Equal(t, clientsOf(t, n.History(), stale), onlySlow)
	servertest.Equal(t, askClients(t, n.History(), stale).Clients[0].StaleSince.UnixMilli(), wiped.UnixMilli())

	slow.Lookup("orders")
	servertest.Equal(t, clientsOf(t, n.History(), stale), nil)
	n.Restart()
	servertest.Equal(t, clientsOf(t, n.History(), history.ClientQuery{Stale: true, At: before}), nil)
	servertest.Equal(t, clientsOf(t, n.History(), history.ClientQuery{Stale: true, At: during}), onlySlow)
}

func TestAClientIsStaleSinceTheFirstChangeAfterItsOwnLastPoll(t *testing.T) {
	t.Parallel()
	n := servertest.Start(t)
	groups := []string{"a", "b", "c"}
	for i, group := range groups {
		n.Dial().Register(servertest.Broker(group, 0, i+1), 1, "orders", "refunds")
	}
	for _, group := range groups {
		application(t, n, "before-"+group, 0, "orders")
		momentBetween()
		n.Dial().Must(remoting.NewRequest(remoting.WipeWritePerm, "brokerName", group))
	}

	var got, want []int64
	for _, client := range askClients(t, n.History(), history.ClientQuery{Stale: true}).Clients {
		got = append(got, client.StaleSince.UnixMilli())
	}
	for _, wipe := range n.Events("perm.wiped") {
		want = append(want, wipe.Time.UnixMilli())
	}
	servertest.Equal(t, got, want)
}

func TestBriefUsageNamesThreeGroupsAndCountsAll(t *testing.T) {
	t.Parallel()
	n := servertest.Start(t)
	for i, group := range []string{"d", "b", "a", "c"} {
		n.Dial().Register(servertest.Broker(group, 0, i+1), 1, "orders", "refunds")
	}
	for brief, want := range map[bool][]string{true: {"a", "b", "c"}, false: {"a", "b", "c", "d"}} {
		usage, err := n.History().Usage(t.Context(), history.UsageQuery{Broker: "d", Brief: brief})
		servertest.Check(t, err)
		servertest.Equal(t, usage.Topics[0].Groups, want)
		servertest.Equal(t, usage.Topics[0].GroupCount, 4)
	}
}

func TestMissesHaveCauses(t *testing.T) {
	t.Parallel()
	n := servertest.Start(t)
	a := n.Dial()
	a.Register(servertest.Broker("a", 0, 1), 1, "orders", "tenant%invoices", "newsletter")
	b := n.Dial()
	b.Register(servertest.Broker("b", 0, 2), 1, "refunds", "audit")
	b.Must(servertest.Broker("b", 0, 2).Unregister())
	n.Dial().Must(remoting.NewRequest(remoting.DeleteTopic, "topic", "newsletter"))
	application(t, n, "app", 0, "ordres", "ordres", "invoices", "newsletter", "refunds", "audit", "telemetry", "shipments", "TBW102", "%RETRY%new")
	momentBetween()
	n.Dial().Register(servertest.Broker("c", 0, 3), 1, "shipments", "audit")
	n.Restart()

	found := askMisses(t, n.History(), history.MissQuery{Since: "1h"})
	var got []string
	for _, m := range found.Topics {
		got = append(got, fmt.Sprint(m.Topic, " ", m.Count, " ", m.Cause, " ", m.Near, " ", m.Routed))
	}
	servertest.Equal(t, got, []string{
		"ordres 2 typo [orders] false",
		"audit 1 lost_broker [] true",
		"invoices 1 namespace [tenant%invoices] false",
		"newsletter 1 deleted [] false",
		"refunds 1 lost_broker [] false",
		"shipments 1 created_later [] true",
		"telemetry 1 never_created [] false",
	})
	servertest.Equal(t, found.Routine, 2)
	servertest.Equal(t, found.Topics[0].Callers[0].Identity, "key:app")
	servertest.Equal(t, askMisses(t, n.History(), history.MissQuery{Topic: "TBW102"}).Topics[0].Cause, "routine")
	servertest.Equal(t, len(askMisses(t, n.History(), history.MissQuery{Since: momentBetween()}).Topics), 0)
}

func TestANodeWithoutClientsSaysSo(t *testing.T) {
	t.Parallel()
	n := servertest.Start(t, func(c *server.Config) { c.Clients.Off = true })
	application(t, n, "app", 0, "ordres")
	servertest.Contains(t, askClients(t, n.History(), history.ClientQuery{}).Uncovered[0].Reason, "--no-clients")
	servertest.Contains(t, askMisses(t, n.History(), history.MissQuery{}).Uncovered[0].Reason, "--no-clients")
	n.Stop()
	_, err := os.Stat(filepath.Join(n.Config.DataDir, "clients"))
	servertest.Equal(t, os.IsNotExist(err), true)
}

func TestRoutingDoesNotNeedTheRecordOfClients(t *testing.T) {
	t.Parallel()
	n := servertest.Start(t)
	n.Dial().Register(servertest.Broker("a", 0, 1), 1, "orders", "audit")
	n.Stop()
	folder := filepath.Join(n.Config.DataDir, "clients")
	servertest.Check(t, os.RemoveAll(folder))
	servertest.Check(t, os.WriteFile(folder, []byte("not a folder"), 0o600))
	n.Start()

	application(t, n, "app", 0).WantRoute("orders", "a q4 p6 0=127.0.1.1")
	servertest.Equal(t, clientsOf(t, n.History(), history.ClientQuery{}), []string{"key:app 5.5.0 [orders] []"})
	servertest.Equal(t, n.Status().Live.Recording, true)
	servertest.Contains(t, askMisses(t, n.History(), history.MissQuery{}).Uncovered[0].Reason, "cannot be read")
	servertest.Eventually(t, func() error {
		if !strings.Contains(n.Log.String(), "cannot save the record of clients") {
			return fmt.Errorf("the process log does not name the trouble")
		}
		return nil
	})
}

func TestAClientThatAskedJustBeforeARestartIsStillListed(t *testing.T) {
	t.Parallel()
	n := servertest.Start(t)
	n.Dial().Register(servertest.Broker("a", 0, 1), 1, "orders", "TBW102")
	application(t, n, "producer", remoting.Version550, "orders")
	listed := []string{"key:producer 5.5.0 [orders] []"}
	servertest.Equal(t, clientsOf(t, n.History(), history.ClientQuery{}), listed)

	n.Restart()
	servertest.Equal(t, clientsOf(t, n.History(), history.ClientQuery{Topic: "orders"}), listed)
	servertest.Equal(t, askClients(t, n.History(), history.ClientQuery{}).Clients[0].Connections, 0)
}
