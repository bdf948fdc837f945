package servertest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/remoting"
)

// Conn is a connection to a NameServer. It closes when the test ends.
type Conn struct {
	*remoting.Client
	t testing.TB
}

// Dial connects to any NameServer.
func Dial(t testing.TB, addr string, options remoting.Options) *Conn {
	t.Helper()
	client, err := remoting.Dial(Context(t), addr, options)
	Check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return &Conn{Client: client, t: t}
}

// Broker makes up a 5.5.0 broker of the cluster "prod", at 127.0.1.host:10911.
func Broker(name string, id int64, host int) remoting.Broker {
	return remoting.Broker{Cluster: "prod", Name: name, ID: id, Addr: fmt.Sprintf("127.0.%d.%d:10911", 1+host/256, host%256)}
}

// Body is a registration of topics with four queues each. A broker's first must name at least two.
func Body(version int64, topics ...string) *remoting.Registration {
	return &remoting.Registration{DataVersion: remoting.DataVersion{Counter: version}, Topics: remoting.Topics(4, topics...)}
}

// Ask returns the reply to a request, whatever its code.
func (c *Conn) Ask(req *remoting.Frame) *remoting.Frame {
	c.t.Helper()
	reply, err := c.Call(Context(c.t), req)
	Check(c.t, err)
	return reply
}

// Must returns the reply to a request that must succeed.
func (c *Conn) Must(req *remoting.Frame) *remoting.Frame {
	c.t.Helper()
	reply := c.Ask(req)
	Check(c.t, reply.Err())
	return reply
}

// Register registers a broker with Body(version, topics...).
func (c *Conn) Register(b remoting.Broker, version int64, topics ...string) *remoting.Frame {
	c.t.Helper()
	return c.Must(b.Register(Body(version, topics...)))
}

// Lookup returns the bytes of a topic's route, or "" if it has none.
func (c *Conn) Lookup(topic string) string {
	c.t.Helper()
	reply := c.Ask(remoting.NewRequest(remoting.GetRoute, "topic", topic))
	if reply.Code != remoting.NoTopic {
		Check(c.t, reply.Err())
	}
	return string(reply.Body)
}

// Sketch returns a topic's route in short, by group name, or "" if it has none. A group is its name,
// write queues, perm and addresses: "a q4 p6 0=127.0.1.1 1=127.0.1.2; b q8 p4 0=127.0.1.3".
func (c *Conn) Sketch(topic string) string {
	c.t.Helper()
	body := c.Lookup(topic)
	if body == "" {
		return ""
	}
	route, err := remoting.ParseRoute([]byte(body))
	Check(c.t, err)
	addrs := map[string]string{}
	for _, b := range route.BrokerDatas {
		for _, id := range slices.Sorted(maps.Keys(b.Addrs)) {
			addrs[b.Name] += fmt.Sprintf(" %d=%s", id, strings.TrimSuffix(b.Addrs[id], ":10911"))
		}
	}
	var groups []string
	for _, q := range route.QueueDatas {
		groups = append(groups, fmt.Sprintf("%s q%d p%d%s", q.BrokerName, q.Write, q.Perm, addrs[q.BrokerName]))
	}
	slices.Sort(groups)
	return strings.Join(groups, "; ")
}

func (c *Conn) check(topic, want string) error {
	c.t.Helper()
	if got := c.Sketch(topic); got != want {
		return fmt.Errorf("the route of %s is %q, want %q", topic, got, want)
	}
	return nil
}

// WantRoute checks a topic's Sketch.
func (c *Conn) WantRoute(topic, want string) {
	c.t.Helper()
	Check(c.t, c.check(topic, want))
}

// AwaitRoute waits until a topic has a Sketch.
func (c *Conn) AwaitRoute(topic, want string) {
	c.t.Helper()
	Eventually(c.t, func() error { return c.check(topic, want) })
}
