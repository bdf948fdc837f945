package feed_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/remoting"
)

func ExampleToken() {
	fmt.Println(feed.RouteSubject("ns-1", "%RETRY%billing"))
	fmt.Println(feed.RouteSubject("ns-1", "mq-1.prod.local"))
	// Output:
	// routelog.ns-1.route.%RETRY%billing
	// routelog.ns-1.route.mq-1=2Eprod=2Elocal
}

// A gateway keeps its own copy of every route.
func ExampleWatch() {
	url, broker, stop := nodeWithABroker()
	defer stop()
	ctx, done := context.WithCancel(context.Background())
	defer done()

	routes := map[string]*remoting.Route{}
	err := feed.Watch(ctx, feed.Options{URL: url}, func(b feed.Batch) error {
		for _, u := range b.Updates {
			fmt.Println(u.Topic, u.Change)
			if routes[u.Topic] = u.Route; u.Change == feed.Deleted {
				delete(routes, u.Topic)
			}
		}
		if len(routes) > 0 {
			broker.Close() // the broker dies
		} else if len(b.Updates) > 0 {
			fmt.Println("cause:", b.Updates[0].Cause.Kind, b.Updates[0].Cause.Broker)
			done()
		}
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
	// Output:
	// orders created
	// refunds created
	// orders deleted
	// refunds deleted
	// cause: channel.closed broker-a
}

// nodeWithABroker stands in for `routelog serve` and a RocketMQ broker.
func nodeWithABroker() (natsURL string, broker *remoting.Client, stop func()) {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "routelog")
	check(err)
	node, err := server.Start(ctx, server.Config{DataDir: dir, Listen: "127.0.0.1:0", NATS: server.NATSConfig{Listen: "127.0.0.1:0"}})
	check(err)
	broker, err = remoting.Dial(ctx, node.Info().Addr, remoting.Options{})
	check(err)
	self := remoting.Broker{Cluster: "prod", Name: "broker-a", Addr: "127.0.0.2:10911"}
	_, err = broker.Do(ctx, self.Register(&remoting.Registration{Topics: remoting.Topics(4, "orders", "refunds")}))
	check(err)
	return node.Info().NATSURL, broker, func() { check(errors.Join(node.Close(), os.RemoveAll(dir))) }
}
