package server_test

import (
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/history"
	st "github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func withID(b remoting.Broker, id int64) remoting.Broker {
	b.ID = id
	return b
}

func inCluster(b remoting.Broker, cluster string) remoting.Broker {
	b.Cluster = cluster
	return b
}

func TestAPromotedSlaveOutlivesTheOldMastersGoodbye(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	a, b := n.Dial(), n.Dial()
	a.Register(masterA, 1, "T", "U")
	st.Equal(t, b.Register(slaveA, 1, "T", "U").Fields.Get("masterAddr"), masterA.Addr)
	b.Register(withID(slaveA, 0), 1, "T", "U")
	a.Must(masterA.Unregister())
	b.WantRoute("T", "a q4 p6 0=127.0.1.2")
}

func TestAStaleMasterIsRefusedAfterARestart(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	body := st.Body(1, "T", "U")
	body.DataVersion.StateVersion = 2
	n.Dial().Must(withID(slaveA, 0).Register(body))
	n.Restart()
	c := n.Dial()
	body.DataVersion.StateVersion = 1
	c.Must(masterA.Register(body))
	c.WantRoute("T", "a q4 p6 0=127.0.1.2")
	refused := logged[*event.Refused](&n.Endpoint)[0]
	st.Contains(t, refused.Reason+refused.Broker.Addr, "stateVersion 2", masterA.Addr)
}

func TestANegativeIDComesAndGoes(t *testing.T) {
	t.Parallel()
	c := st.Start(t).Dial()
	c.Register(masterA, 1, "T", "U")
	c.Register(withID(slaveA, -1), 1, "T", "U")
	c.WantRoute("T", "a q4 p6 -1=127.0.1.2 0=127.0.1.1")
	c.Register(withID(slaveA, 2), 1, "T", "U")
	c.WantRoute("T", "a q4 p6 0=127.0.1.1 2=127.0.1.2")
}

func clusterInfo(c *st.Conn) string {
	return string(c.Must(remoting.NewRequest(remoting.GetClusterInfo)).Body)
}

func TestTwoClustersShareABrokerName(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	c := n.Dial()
	c.Register(inCluster(masterA, "X"), 1, "T", "U")
	c.Register(inCluster(withID(slaveA, 0), "Y"), 1, "T", "U")
	st.Contains(t, clusterInfo(c), `"brokerAddrs":{0:"127.0.1.2:10911"},"brokerName":"a","cluster":"X"`, `"clusterAddrTable":{"X":["a"],"Y":["a"]}`)
	st.Equal(t, logged[*event.Registered](&n.Endpoint)[1].Clash, "X")
	n.AwaitMetric("routelog_name_clashes", 1)
}

func TestARenamedBrokerLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	broker, c := n.Dial(), n.Dial()
	broker.Register(masterA, 1, "T", "U")
	broker.Register(st.Broker("b", 0, 1), 1, "T", "U")
	c.WantRoute("T", "b q4 p6 0=127.0.1.1")
	st.Check(t, broker.Close())
	c.AwaitRoute("T", "")
	st.Equal(t, clusterInfo(c), `{"brokerAddrTable":{},"clusterAddrTable":{}}`)
}

func TestHistoryNamesWhoDeletedATopicAndWhoBroughtItBack(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	brokers, admin := n.Dial(), st.Dial(t, n.Addr, remoting.Options{Version: remoting.Version497})
	brokers.Register(inCluster(masterA, "X"), 1, "T", "U")
	brokers.Register(inCluster(masterB, "Y"), 1, "T", "U")
	admin.Must(remoting.NewRequest(remoting.DeleteTopic, "topic", "T", "clusterName", "X"))
	admin.WantRoute("T", onlyB)
	admin.Must(remoting.NewRequest(remoting.DeleteTopic, "topic", "T"))
	st.WantReply(t, admin.Ask(remoting.NewRequest(remoting.GetRoute, "topic", "T")), remoting.NoTopic, "No topic route info in name server for the topic: T")
	brokers.Register(inCluster(masterA, "X"), 1, "T", "U")
	admin.WantRoute("T", onlyA)

	found, err := n.History().Events(t.Context(), history.Filter{Topic: "T"}, history.Page{})
	st.Check(t, err)
	last := found.Events[len(found.Events)-2:]
	st.Equal(t, []event.Kind{last[0].Kind(), last[1].Kind()}, []event.Kind{event.TopicDeleted, event.BrokerRegistered})
	st.Equal(t, last[0].Caller.Version, remoting.Version497)
	st.Contains(t, last[0].Caller.Addr, "127.")
	st.Equal(t, last[1].Data.(*event.Registered).Broker.Addr, masterA.Addr)
}
