package feed_test

import (
	"context"
	"fmt"
	"log"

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

// A gateway keeps its own copy of every route, from a routelog on this machine.
func ExampleWatch() {
	routes := map[string]*remoting.Route{}
	err := feed.Watch(context.Background(), feed.Options{}, func(b feed.Batch) error {
		for _, u := range b.Updates {
			if u.Change == feed.Deleted {
				delete(routes, u.Topic)
			} else {
				routes[u.Topic] = u.Route
			}
			fmt.Println(u.Topic, u.Change, "by", u.Cause.Kind, u.Cause.Broker)
		}
		fmt.Println(len(routes), "routes at", b.Position.Seq)
		return nil
	})
	log.Fatal(err)
}
