package publisher_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/routelog/routelog/server/feed"
	. "github.com/routelog/routelog/server/internal/e2e/feedtest"
	"github.com/routelog/routelog/server/internal/publisher"
	"github.com/routelog/routelog/server/internal/servertest"
)

func wantUnused(t *testing.T, n *Node) {
	t.Helper()
	servertest.Equal(t, n.Status(), publisher.Status{State: publisher.Unused, Connected: true})
	if _, err := os.Stat(n.Dir); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("the feed has a store: %v", err)
	}
}

func TestAFirstSubscriberFindsAShortHistoryWhole(t *testing.T) {
	t.Parallel()
	n := NewNode(t, publisher.Config{})
	n.StartAsItIs()
	n.Register("a", "orders", "refunds")
	n.Stop()
	n.StartAsItIs()
	n.Register("b", "orders", "audit")
	wantUnused(t, n)

	live := Subscribe(t, n.URL(), "routelog.n1.route.orders")
	n.Do(Hangup("a"))
	update, _ := Next[feed.Update](t, live)
	servertest.Equal(t, update.Seq, 3)
	n.Settle()
	servertest.Equal(t, Outline(Changes(t, n.URL(), "n1")), "broker.registered@1 broker.registered@2 channel.closed@3")
}

func TestAfterALongHistoryTheStreamBeginsWithAResetAndThenHasAll(t *testing.T) {
	t.Parallel()
	n := NewNode(t, publisher.Config{})
	n.StartAsItIs()
	n.Register("large", Names("topic", 100_001)...)
	n.Do(Hangup("large"))
	n.Register("a", "orders", "refunds")
	wantUnused(t, n)

	first := Watch(t, feed.Options{URL: n.URL()}, nil)
	first.Await(n.Routes())
	n.Settle()
	first.Stop()

	n.Stop()
	n.StartAsItIs()
	n.Register("b", "orders", "audit")
	n.Settle() // with nobody connected
	servertest.Equal(t, Outline(Changes(t, n.URL(), "n1")), "reset@3 broker.registered@4")
}

func TestPublishedEventsNeedNoSubscriber(t *testing.T) {
	t.Parallel()
	n := NewNode(t, publisher.Config{PublishEvents: true})
	n.StartAsItIs()
	n.Settle()
	servertest.Equal(t, n.Status().State, publisher.Publishing)
}

func TestARefusedSubscriberDoesNotStartTheFeed(t *testing.T) {
	t.Parallel()
	n := NewNode(t, publisher.Config{Credentials: feed.Credentials{Token: "right"}})
	n.StartAsItIs()
	if _, err := nats.Connect(n.URL(), nats.Token("wrong")); !errors.Is(err, nats.ErrAuthorization) {
		t.Fatalf("a wrong token got %v", err)
	}
	wantUnused(t, n)
}
