package server_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func withOutside(c *server.Config) {
	c.Outside = server.OutsideConfig{
		Listen:    servertest.AnyPort(),
		Addresses: []string{"127.0.1.1:10911=127.0.9.1:30911", "127.0.1.2=127.0.9.2"},
	}
}

func TestTheOutsidePortChangesOnlyTheAddresses(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, withOutside)
	inside := node.Dial()
	inside.Register(servertest.Broker("a", 0, 1), 1, "orders", "refunds")
	inside.Register(servertest.Broker("a", 1, 2), 1, "orders", "refunds")
	inside.Register(servertest.Broker("b", 0, 3), 1, "orders", "refunds")
	outside := servertest.Dial(t, node.OutsideAddr, remoting.Options{})
	rewrite := strings.NewReplacer("127.0.1.1:10911", "127.0.9.1:30911", "127.0.1.2:", "127.0.9.2:")

	for range 2 { // the second time, routes are cached
		for _, version := range []int32{317, 513} {
			for _, req := range []*remoting.Frame{
				remoting.NewRequest(remoting.GetRoute, "topic", "orders"),
				remoting.NewRequest(remoting.GetClusterInfo),
			} {
				req.Version = version
				body := string(inside.Must(req).Body)
				servertest.Contains(t, body, "127.0.1.1:10911", "127.0.1.2:10911", "127.0.1.3:10911")
				servertest.Equal(t, string(outside.Must(req).Body), rewrite.Replace(body))
			}
		}
	}
}

func TestTheOutsidePortTakesOnlyClientRequests(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, withOutside)
	broker := servertest.Broker("a", 0, 1)
	node.Dial().Register(broker, 1, "orders", "refunds")
	outside := servertest.Dial(t, node.OutsideAddr, remoting.Options{})
	for _, req := range []*remoting.Frame{
		servertest.Broker("b", 0, 3).Register(servertest.Body(1, "orders", "refunds")),
		remoting.NewRequest(remoting.DeleteTopic, "topic", "orders"),
		remoting.NewRequest(remoting.WipeWritePerm, "brokerName", "a"),
		remoting.NewRequest(remoting.GetConfig),
		remoting.NewRequest(remoting.PeerExchange),
	} {
		servertest.WantReply(t, outside.Ask(req), remoting.NoPermission, "--outside-listen")
	}
	node.Dial().WantRoute("orders", "a q4 p6 0=127.0.1.1")
}

func TestDoctorNamesBrokersThatShareAnOutsideAddress(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, withOutside, func(c *server.Config) {
		c.Outside.Addresses = []string{"127.0.1.1=127.0.9.1", "127.0.1.2:10911=127.0.9.1:10911", "127.0.1.3=127.0.1.4"}
	})
	for i, name := range []string{"a", "b", "c", "d"} {
		node.Dial().Register(servertest.Broker(name, 0, i+1), 1, "orders", "refunds")
	}
	awaitFinding(t, node, "outside_address_shared",
		"Outside clients are given 127.0.9.1:10911 for each of a/0 (127.0.1.1:10911) and b/0 (127.0.1.2:10911).")
	awaitFinding(t, node, "outside_address_shared", "Outside clients are given 127.0.1.4:10911 for each of c/0")
}

func TestEachOutsideFlagNeedsTheOther(t *testing.T) {
	t.Parallel()
	for want, outside := range map[string]server.OutsideConfig{
		"needs an --outside-address": {Listen: servertest.AnyPort()},
		"--outside-listen opens":     {Addresses: []string{"a=b"}},
		"--outside-listen wants":     {Listen: "9877", Addresses: []string{"a=b"}},
	} {
		_, err := server.Start(t.Context(), server.Config{Listen: servertest.AnyPort(), DataDir: t.TempDir(), Outside: outside})
		if !errors.Is(err, server.ErrConfig) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", outside, err, want)
		}
	}
}
