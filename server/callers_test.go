package server_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server"
	st "github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func TestPiecesOfASplitRegistrationOnlyAdd(t *testing.T) {
	t.Parallel()
	c := st.Start(t).Dial()
	for version, queues := range []int32{4, 8} {
		third := st.Body(int64(version), "E", "F")
		third.Topics[0].Write = queues
		c.Register(masterA, int64(version), "A", "B")
		c.Register(masterA, int64(version), "C", "D")
		c.Must(masterA.Register(third))
		c.Register(masterA, int64(version))
	}
	c.WantRoute("E", "a q8 p6 0=127.0.1.1")
	for _, topic := range []string{"A", "B", "C", "D", "F"} {
		c.WantRoute(topic, onlyA)
	}
}

func TestCompressedRegistrations(t *testing.T) {
	t.Parallel()
	for _, version := range []int32{409, 479} {
		n := st.Start(t, func(c *server.Config) { c.MaxFrame = 16 << 10 })
		c, b := n.Dial(), masterA
		b.Version, b.Compress = version, true
		req := b.Register(st.Body(1, "T", "U"))
		st.Equal(t, req.Fields.Get("compressed"), fmt.Sprint(version < remoting.Version500))
		c.Must(req)
		c.WantRoute("T", onlyA)

		before := digest(t, &n.Endpoint)
		wrongCRC, short := b.Register(st.Body(2, "V", "W")), b.Register(st.Body(2, "V", "W"))
		wrongCRC.Fields.Set("bodyCrc32", "1")
		short.Body = short.Body[:len(short.Body)-9]
		short.Fields.Set("bodyCrc32", "0")
		st.WantReply(t, c.Ask(wrongCRC), remoting.SystemError, "bodyCrc32")
		st.WantReply(t, c.Ask(short), remoting.SystemError, "compressed")
		st.WantReply(t, c.Ask(b.Register(st.Body(2, slices.Repeat([]string{"V"}, 2000)...))), remoting.SystemError, "inflate")
		st.Equal(t, digest(t, &n.Endpoint), before)
	}
}

func TestKeysAreQuotedOnlyForCallersThatReadThem(t *testing.T) {
	t.Parallel()
	c := st.Start(t).Dial()
	c.Register(masterA, 1, "T", "U")
	c.Register(slaveA, 1, "T", "U")
	const bare, quoted = `{0:"127.0.1.1:10911",1:"127.0.1.2:10911"}`, `{"0":"127.0.1.1:10911","1":"127.0.1.2:10911"}`
	route := func(version int32, fields ...string) string {
		req := remoting.NewRequest(remoting.GetRoute, append(fields, "topic", "T")...)
		req.Version = version
		return string(c.Must(req).Body)
	}
	st.Contains(t, route(317), bare)
	st.Contains(t, route(400), bare)
	st.Contains(t, route(401), quoted)
	st.Contains(t, route(317, "acceptStandardJsonOnly", "true"), quoted)
	st.Contains(t, clusterInfo(c), bare)
}

func TestRouteOrderDoesNotDependOnArrival(t *testing.T) {
	t.Parallel()
	var brokers []remoting.Broker
	for i, name := range []string{"a", "b", "c", "q"} { // a and q share a slot
		brokers = append(brokers, st.Broker("broker-"+name, 0, i+1))
	}
	routes := map[string]bool{}
	for range 2 {
		n := st.Start(t)
		c := n.Dial()
		for _, b := range brokers {
			c.Register(b, 1, "T", "U")
		}
		for range 50 {
			routes[c.Lookup("T")] = true
		}
		n.Restart()
		routes[n.Dial().Lookup("T")] = true
		slices.Reverse(brokers)
	}
	st.Equal(t, len(routes), 1)
	for body := range routes {
		route, err := remoting.ParseRoute([]byte(body))
		st.Check(t, err)
		var order string
		for _, q := range route.QueueDatas {
			order += strings.TrimPrefix(q.BrokerName, "broker-")
		}
		st.Equal(t, order, "bcaq")
	}
}

func TestABadRequestNamesItsFieldAndChangesNothing(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	c := n.Dial()
	c.Register(masterA, 1, "T", "U")
	before := digest(t, &n.Endpoint)
	with := func(key, value string) *remoting.Frame {
		req := masterB.Register(st.Body(1, "T", "U"))
		req.Fields.Set(key, value)
		return req
	}
	notJSON := with("bodyCrc32", "0")
	notJSON.Body = []byte(`{"topicConfigSerializeWrapper":[`)
	for want, req := range map[string]*remoting.Frame{
		"field key is missing":        remoting.NewRequest(remoting.PutKV, "namespace", "n", "value", "v"),
		"KV size limit":               remoting.NewRequest(remoting.PutKV, "namespace", "n", "key", "k", "value", strings.Repeat("v", 64<<10+1)),
		"field topic is missing":      remoting.NewRequest(remoting.GetRoute),
		"field brokerName is missing": remoting.NewRequest(remoting.WipeWritePerm),
		"field brokerId must be":      with("brokerId", "master"),
		"field brokerAddr is empty":   with("brokerAddr", ""),
		"name length limit":           with("brokerName", strings.Repeat("b", remoting.MaxName+1)),
		"field enableActingMaster":    with("enableActingMaster", "yes"),
		"topicConfigSerializeWrapper": notJSON,
		"the body is missing":         remoting.NewRequest(remoting.RegisterTopic, "topic", "T"),
		"must be true or false":       updateConfig("enableTopicList=false\norderMessageEnable=maybe"),
	} {
		st.WantReply(t, c.Ask(req), remoting.SystemError, want)
	}
	st.WantReply(t, c.Ask(remoting.NewRequest(4242)), remoting.NotSupported, "4242")
	st.Equal(t, digest(t, &n.Endpoint), before)
	st.Equal(t, string(c.Register(masterA, 1, "T", "U").Body), "")
	n.Restart()
	n.Dial().WantRoute("T", onlyA)
}

func TestUpdateConfigTakesOnlySwitches(t *testing.T) {
	t.Parallel()
	n := st.Start(t, func(c *server.Config) { c.LockedSwitches = []string{"enableTopicList"} })
	config := func() string { return string(n.Dial().Must(remoting.NewRequest(remoting.GetConfig)).Body) }
	for i, key := range []string{"configStorePath", "kvConfigPath", "bindAddress", "listenPort", "tls.server.certPath", "enableTopicList"} {
		st.WantReply(t, n.Dial().Ask(updateConfig("orderMessageEnable=true\n"+key+"=false")), remoting.NoPermission, key)
		st.Contains(t, logged[*event.Refused](&n.Endpoint)[i].Reason, key)
	}
	st.Contains(t, config(), "orderMessageEnable=false")

	// A value set this way lasts until the configured one changes.
	n.Dial().Must(updateConfig("orderMessageEnable=true\nwaitSecondsForService=7"))
	n.Config.Switches = new(event.DefaultSwitches())
	n.Config.Switches.WaitSecondsForService = 9
	n.Restart()
	st.Contains(t, config(), "orderMessageEnable=true", "waitSecondsForService=9")
}

func TestUnusualNamesComeBackUnchanged(t *testing.T) {
	t.Parallel()
	n := st.Start(t, st.WithNATS, withFailover(server.FailoverOff)) // what listens at localhost is not this test's
	next, c := subscribe(t, &n.Endpoint), n.Dial()
	master, slave := st.Broker("mq-1.prod.local", 0, 1), st.Broker("mq-1.prod.local", 1, 2)
	master.Addr, slave.Addr = "localhost:10911", "[::1]:10911"
	topics := []string{"%RETRY%g", "a|b", "mq-1.prod.local", "订单"}
	c.Register(master, 1, topics...)
	c.Register(slave, 1, topics...)
	for _, topic := range topics {
		st.Equal(t, next(), topic+" created broker.registered mq-1.prod.local")
	}
	n.Restart()
	for _, topic := range topics {
		n.Dial().WantRoute(topic, "mq-1.prod.local q4 p6 0=localhost 1=[::1]")
	}
}
