package publisher_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/feed"
	. "github.com/routelog/routelog/server/internal/e2e/feedtest"
	"github.com/routelog/routelog/server/internal/publisher"
	"github.com/routelog/routelog/server/internal/servertest"
)

// deafSubscriber subscribes to everything and never reads again.
func deafSubscriber(t *testing.T, url string) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "nats://"))
	servertest.Check(t, err)
	t.Cleanup(func() { conn.Close() })
	_, err = fmt.Fprint(conn, "CONNECT {\"verbose\":false}\r\nSUB routelog.*.route.* 1\r\nPING\r\n")
	servertest.Check(t, err)
	for seen, buf := "", make([]byte, 1024); !strings.Contains(seen, "PONG"); {
		size, err := conn.Read(buf)
		servertest.Check(t, err)
		seen += string(buf[:size])
	}
}

func TestSubscribersThatDoNotReadAreDropped(t *testing.T) {
	t.Parallel()
	n := StartNode(t, publisher.Config{})
	topics := Names("topic", 3000)
	for _, group := range Names("broker", 15) {
		n.Register(group, topics...)
	}
	n.Settle()
	for range 12 {
		deafSubscriber(t, n.URL())
	}
	m := Watch(t, feed.Options{URL: n.URL(), Topics: topics[:1]}, nil)
	n.Register("last", topics...) // 11 MB to each: too little to be dropped alone
	m.Tells("whole +topic-00000", "~topic-00000")
	servertest.Eventually(t, func() error { return Unless(n.Shed() > 0, "none was dropped") })
}
