package server_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/drainwire"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func askAboutDrain(t *testing.T, c *servertest.Conn) (answer drainwire.Answer, topics []string) {
	t.Helper()
	reply := c.Must(remoting.NewRequest(drainwire.Ask, "brokerName", "a", "clients", "true"))
	servertest.Check(t, json.Unmarshal(reply.Body, &answer))
	for _, holder := range answer.Holders {
		topics = append(topics, holder.Topic)
	}
	return answer, topics
}

func TestANodeNamesWhoHoldsARouteToADrainedBroker(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	admin := node.Dial()
	a := servertest.Broker("a", 0, 1)
	admin.Register(a, 1, "orders", "refunds", "solo", "fixed")
	admin.Register(servertest.Broker("b", 0, 2), 1, "orders", "refunds", "other", "fixed")
	admin.Must(&remoting.Frame{Code: remoting.UpdateConfig, Body: []byte("orderMessageEnable=true")})
	admin.Must(remoting.NewRequest(remoting.PutKV, "namespace", "ORDER_TOPIC_CONFIG", "key", "fixed", "value", "b:4;a:4"))
	clients := map[string]*servertest.Conn{}
	for _, topic := range []string{"orders", "refunds", "solo", "other", "misspelt"} {
		clients[topic] = node.Dial()
		clients[topic].Lookup(topic)
	}
	fromJava := remoting.NewRequest(remoting.GetRoute, "topic", "fixed")
	fromJava.Language = "JAVA"
	clients["fixed"] = node.Dial()
	clients["fixed"].Must(fromJava)
	wantHolders := func(want ...string) {
		t.Helper()
		_, topics := askAboutDrain(t, admin)
		slices.Sort(topics)
		servertest.Equal(t, topics, want)
	}

	admin.Must(remoting.NewRequest(remoting.WipeWritePerm, "brokerName", "a", "drain", "true", "force", "true"))
	answer, _ := askAboutDrain(t, admin)
	servertest.Contains(t, answer.Unsure, "just started")
	wantHolders("fixed", "orders", "refunds", "solo")

	// One that hangs up may only be moving to another node. An orderTopicConf writes to the broker whatever the perm.
	clients["orders"].Lookup("orders")
	clients["fixed"].Must(fromJava)
	servertest.Check(t, clients["refunds"].Close())
	wantHolders("fixed", "refunds", "solo")

	// One that is told "no route" keeps the route that it had.
	admin.Must(a.Unregister())
	for _, topic := range []string{"orders", "solo", "other", "misspelt"} {
		clients[topic].Lookup(topic)
	}
	wantHolders("fixed", "refunds", "solo")
}

func TestGoClientMayFollowAnOrderTopicConf(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	admin := node.Dial()
	admin.Register(servertest.Broker("a", 0, 1), 1, "orders", "fixed")
	admin.Must(&remoting.Frame{Code: remoting.UpdateConfig, Body: []byte("orderMessageEnable=true")})
	admin.Must(remoting.NewRequest(remoting.PutKV, "namespace", "ORDER_TOPIC_CONFIG", "key", "fixed", "value", "a:4"))
	admin.Must(remoting.NewRequest(remoting.WipeWritePerm, "brokerName", "a", "drain", "true", "force", "true"))
	client := node.Dial()
	client.Lookup("fixed")
	answer, topics := askAboutDrain(t, admin)
	servertest.Equal(t, topics, []string{"fixed"})
	servertest.Equal(t, answer.Holders[0].Language, "GO")
	servertest.Equal(t, answer.Holders[0].Why, drainwire.FixedRoute)

	admin.Must(remoting.NewRequest(remoting.PutKV, "namespace", "ORDER_TOPIC_CONFIG", "key", "fixed", "value", "b:4"))
	client.Lookup("fixed")
	answer, _ = askAboutDrain(t, admin)
	servertest.Equal(t, len(answer.Holders), 0)
}

func TestANodeWithoutClientsDoesNotVouchForThem(t *testing.T) {
	t.Parallel()
	admin := servertest.Start(t, func(c *server.Config) { c.Clients.Off = true }).Dial()
	admin.Must(remoting.NewRequest(remoting.WipeWritePerm, "brokerName", "a", "drain", "true", "force", "true"))
	answer, _ := askAboutDrain(t, admin)
	servertest.Contains(t, answer.Blind, "--no-clients")
}
