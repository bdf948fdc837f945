package server_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/remoting"
)

// A NameServer for a program's own tests, with one made-up broker.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "routelog")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	node, err := server.Start(ctx, server.Config{Listen: "127.0.0.1:0", DataDir: dir, NATS: server.NATSConfig{Off: true}})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	client, err := remoting.Dial(ctx, node.Info().Addr, remoting.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	broker := remoting.Broker{Cluster: "prod", Name: "broker-a", Addr: "127.0.0.2:10911"}
	if _, err := client.Do(ctx, broker.Register(&remoting.Registration{Topics: remoting.Topics(8, "orders", "refunds")})); err != nil {
		log.Fatal(err)
	}
	route, err := client.Route(ctx, "orders")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(route.BrokerDatas[0].Addrs, route.QueueDatas[0].Write)
	// Output: map[0:127.0.0.2:10911] 8
}
