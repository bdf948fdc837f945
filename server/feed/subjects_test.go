package feed_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/routelog/routelog/server/feed"
	. "github.com/routelog/routelog/server/internal/e2e/feedtest"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func TestToken(t *testing.T) {
	for name, want := range map[string]string{
		"%RETRY%g|a+b_c-d":       "%RETRY%g|a+b_c-d",
		"mq-1.prod":              "mq-1=2Eprod",
		"*> =\t\x7f":             "=2A=3E=20=3D=09=7F",
		"订":                      "=E8=AE=A2",
		"":                       "=",
		strings.Repeat("x", 255): strings.Repeat("x", 255),
		strings.Repeat("x", 256): strings.Repeat("x", 237) + "==85E62ACD750C4EB5",
	} {
		if got := feed.Token(name); got != want {
			t.Errorf("Token(%q) = %q, want %q", name, got, want)
		}
	}
}

// A token is one token whatever the name, and unless it was shortened gives the name back.
func FuzzToken(f *testing.F) {
	for _, name := range []string{"orders", "a.b", ">", "=2E", "a\r\nPUB b", "\xff", strings.Repeat("订", 40)} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		token := feed.Token(name)
		if len(token) > 255 || strings.ContainsAny(token, ". \t\r\n") || !server.IsValidPublishSubject(token) {
			t.Fatalf("%q gives %q", name, token)
		}
		if stream := feed.Stream(name); len(stream) > 255 || strings.ContainsAny(stream, ".*> \t\r\n/\\") {
			t.Fatalf("%q gives the stream %q", name, stream)
		}
		if name == "" || strings.Contains(token, "==") {
			return
		}
		back, err := strconv.Unquote(`"` + strings.NewReplacer("=", `\x`, `\`, `\\`, `"`, `\"`).Replace(token) + `"`)
		if err != nil || back != name {
			t.Fatalf("%q gives %q, which reads %q: %v", name, token, back, err)
		}
	})
}

func TestAPlainSubscriberSeesEveryName(t *testing.T) {
	t.Parallel()
	n := start(t, "ns-1.prod.local", "")
	live := Subscribe(t, n.NATSURL, "routelog.*.route.*")
	topics := []string{"%RETRY%g", "a|b", "订单", "mq-1.prod.local", "* >", strings.Repeat("长", 80) + "a", strings.Repeat("长", 80) + "b"}
	for _, addr := range []string{"localhost:10911", "[::1]:10911", "0:0:0:0:0:0:0:1:10911"} {
		conn := n.Dial()
		conn.Register(remoting.Broker{Cluster: "prod", Name: "mq-1.prod.local", Addr: addr}, 1, topics...)
		told, heard, subjects := Told(t, &n.Endpoint), Routes{}, map[string]bool{}
		for range topics {
			u, subject := Next[feed.Update](t, live)
			heard[u.Topic], subjects[subject] = u.Route, true
			if subject != feed.RouteSubject("ns-1.prod.local", u.Topic) || u.Node != "ns-1.prod.local" || u.Route.BrokerDatas[0].Addrs[0] != addr {
				t.Errorf("%s has %+v", subject, u)
			}
		}
		if servertest.Check(t, heard.Equal(told)); len(subjects) != len(topics) {
			t.Errorf("topics share subjects: %v", subjects)
		}
		Watch(t, feed.Options{URL: n.NATSURL, Topics: topics}, nil).Await(told)
		conn.Close()
		for range topics {
			Next[feed.Update](t, live)
		}
	}
}

func TestAStoppedBrokerReachesAPlainSubscriberWithTheCause(t *testing.T) {
	t.Parallel()
	n := start(t, "n1", "")
	join(n, "stays", "orders", "refunds")
	live := Subscribe(t, n.NATSURL, "routelog.*.route.orders")
	for kind, stop := range map[string]func(*servertest.Conn, remoting.Broker){
		"channel.closed":      func(c *servertest.Conn, _ remoting.Broker) { c.Close() },
		"broker.unregistered": func(c *servertest.Conn, b remoting.Broker) { c.Must(b.Unregister()) },
		"broker.expired": func(c *servertest.Conn, b remoting.Broker) {
			b.Timeout = time.Millisecond
			c.Register(b, 1, "orders", "refunds")
		},
	} {
		stop(join(n, "goes", "orders", "refunds"), broker("goes"))
		u, _ := Next[feed.Update](t, live)
		for u.Cause.Kind == "broker.registered" {
			u, _ = Next[feed.Update](t, live)
		}
		if string(u.Cause.Kind) != kind || u.Cause.Broker != "goes" || u.Cause.Addr != broker("goes").Addr || u.Change != feed.Updated {
			t.Errorf("got %+v, want %s", u, kind)
		}
		// An event is published once it is durable, which is a moment before lookups see it.
		servertest.Eventually(t, func() error {
			return Routes{"orders": u.Route}.Equal(Routes{"orders": Told(t, &n.Endpoint)["orders"]})
		})
	}
}
