package feed_test

import (
	"hash/crc32"
	"testing"

	"github.com/routelog/routelog/server"
	. "github.com/routelog/routelog/server/internal/e2e/feedtest"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// start returns a node that is publishing: to outside servers, or with "" to its own.
func start(t *testing.T, name, url string, edits ...func(*server.Config)) *servertest.Node {
	n := servertest.Start(t, append([]func(*server.Config){func(c *server.Config) {
		if c.Node, c.NATS = name, (server.NATSConfig{URL: url}); url == "" {
			servertest.WithNATS(c)
		}
	}}, edits...)...)
	Settle(t, &n.Endpoint)
	return n
}

func broker(name string) remoting.Broker {
	return servertest.Broker(name, 0, int(crc32.ChecksumIEEE([]byte(name))%10_000))
}

// join registers a master, which stays until its connection is closed.
func join(n *servertest.Node, name string, topics ...string) *servertest.Conn {
	conn := n.Dial()
	conn.Register(broker(name), 1, topics...)
	return conn
}

// leave removes a master before it returns.
func leave(n *servertest.Node, name string) { n.Dial().Must(broker(name).Unregister()) }
