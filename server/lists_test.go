package server_test

import (
	"strings"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server"
	st "github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func TestTopicLists(t *testing.T) {
	t.Parallel()
	c := st.Start(t).Dial()
	body := st.Body(1, "plain", "unit", "sub", "both")
	for i := range body.Topics {
		body.Topics[i].SysFlag = int32(i)
	}
	c.Must(masterA.Register(body))
	c.Register(inCluster(masterB, "other"), 1, "plain", "theirs")
	lists := map[remoting.Code]string{
		remoting.GetAllTopics: "both plain sub theirs unit", remoting.GetClusterTopics: "plain theirs", remoting.GetSystemTopics: "a b other prod",
		remoting.GetUnitTopics: "both unit", remoting.GetUnitSubTopics: "both sub", remoting.GetUnitSubOnly: "sub",
	}
	for code, want := range lists {
		topics, err := remoting.ParseTopicList(c.Must(remoting.NewRequest(code, "cluster", "other")).Body)
		st.Check(t, err)
		st.Equal(t, strings.Join(topics, " "), want)
	}
	c.Must(updateConfig("enableAllTopicList=false\nenableTopicList=false"))
	delete(lists, remoting.GetSystemTopics)
	for code := range lists {
		st.WantReply(t, c.Ask(remoting.NewRequest(code, "cluster", "other")), remoting.SystemError, "disable")
	}
}

func TestOrderedTopicConfigReachesBrokersAndRoutes(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	kv := func(code remoting.Code) *remoting.Frame {
		return n.Dial().Ask(remoting.NewRequest(code, "namespace", "ORDER_TOPIC_CONFIG", "key", "T", "value", "a:4"))
	}
	st.WantReply(t, kv(remoting.GetKVList), remoting.NotFound)
	st.WantReply(t, kv(remoting.PutKV), remoting.Success)
	n.Dial().Must(updateConfig("orderMessageEnable=true"))
	n.Restart()

	c := n.Dial()
	st.Equal(t, kv(remoting.GetKV).Fields.Get("value"), "a:4")
	st.Equal(t, string(c.Register(masterA, 1, "T", "U").Body), `{"table":{"T":"a:4"}}`)
	st.Contains(t, c.Lookup("T"), `"orderTopicConf":"a:4"`)
	st.WantReply(t, kv(remoting.DeleteKV), remoting.Success)
	st.WantReply(t, kv(remoting.GetKV), remoting.NotFound)
	st.Equal(t, string(kv(remoting.GetKVList).Body), `{"table":{}}`)
}

func TestZoneModeKeepsItsZoneAndTheMasterless(t *testing.T) {
	t.Parallel()
	c := st.Start(t).Dial()
	for zone, b := range map[string]remoting.Broker{"East": masterA, "west": masterB, "north": st.Broker("c", 1, 4)} {
		b.Zone = zone
		c.Register(b, 1, "T", "U")
	}
	route, err := remoting.ParseRoute(c.Must(remoting.NewRequest(remoting.GetRoute, "topic", "T", "__ZONE_MODE", "true", "__ZONE_NAME", "east")).Body)
	st.Check(t, err)
	var names string
	for i, b := range route.BrokerDatas {
		names += b.Name + route.QueueDatas[i].BrokerName
	}
	st.Equal(t, names, "aacc")
}

func TestWhoeverAsksForTheWaitGetsIt(t *testing.T) {
	t.Parallel()
	c := st.Start(t, func(c *server.Config) {
		c.Switches = &event.Switches{NeedWaitForService: true, WaitSecondsForService: 3600}
	}).Dial()
	c.Register(masterA, 1, "T", "U")
	st.WantReply(t, c.Ask(remoting.NewRequest(remoting.GetRoute, "topic", "T")), remoting.SystemError, "name server not ready")
	c.Must(updateConfig("waitSecondsForService=0"))
	c.WantRoute("T", onlyA)
}
