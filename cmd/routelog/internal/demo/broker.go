package demo

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wait"
)

const heartbeatEvery = time.Second

// broker is a simulated broker process.
type broker struct {
	remoting.Broker
	port       *port
	nameServer string
	topics     []string
	version    int64

	conn    *remoting.Client // nil before it first starts
	silence context.CancelFunc
	beating sync.WaitGroup
}

// start connects, registers, and sends heartbeats until the broker freezes or dies.
func (b *broker) start(ctx context.Context) error {
	b.die()
	conn, err := remoting.Dial(ctx, b.nameServer, remoting.Options{})
	if err != nil {
		return fmt.Errorf("%s: %w", b.Name, err)
	}
	alive, silence := context.WithCancel(context.WithoutCancel(ctx))
	b.conn = conn
	b.silence = silence
	b.port.frozen.Store(false)
	if err := b.register(ctx); err != nil {
		return err
	}
	heartbeat := b.Heartbeat()
	b.beating.Go(func() {
		// Send's context is not alive: cancelling a write would close the connection of a frozen broker.
		for wait.For(alive, heartbeatEvery) == nil && conn.Send(context.Background(), heartbeat) == nil {
		}
	})
	return nil
}

// register sends the broker's topics under a new data version.
func (b *broker) register(ctx context.Context) error {
	b.version++
	_, err := b.conn.Do(ctx, b.Register(&remoting.Registration{
		DataVersion: remoting.DataVersion{Counter: b.version, Timestamp: time.Now().UnixMilli()},
		Topics:      remoting.Topics(8, b.topics...),
	}))
	if err != nil {
		return fmt.Errorf("%s: %w", b.Name, err)
	}
	return nil
}

// freeze makes the broker silent, also to probes, and leaves its connections open.
func (b *broker) freeze() {
	b.port.frozen.Store(true)
	b.silence()
	b.beating.Wait()
}

// die closes the connection without unregistering.
func (b *broker) die() {
	if b.conn != nil {
		_ = b.conn.Close() // the node may have closed it first
		b.freeze()
	}
}

type brokerSet struct{ masterA, slaveA, masterB, slaveB, masterC *broker }

// newBrokerSet opens the brokers' ports. It does not start the brokers.
func newBrokerSet(nameServer string) (brokerSet, error) {
	simulate := func(name string, id int64, own ...string) *broker {
		return &broker{
			Broker:     remoting.Broker{Cluster: "shop", Name: name, ID: id},
			nameServer: nameServer,
			topics:     append(own, "orders", "refunds", "shipments", "inventory", "notifications", deletedTopic),
		}
	}
	c := brokerSet{
		masterA: simulate("broker-a", 0),
		slaveA:  simulate("broker-a", 1),
		masterB: simulate("broker-b", 0),
		slaveB:  simulate("broker-b", 1),
		masterC: simulate("broker-c", 0, "payments"),
	}
	c.masterC.Timeout = frozenTimeout

	for i, b := range c.all() {
		port, err := openPort(loopbackHost(1, i+1))
		if err != nil {
			c.close()
			return brokerSet{}, fmt.Errorf("%s: %w", b.Name, err)
		}
		b.port = port
		b.Addr = port.listener.Addr().String()
	}
	return c, nil
}

func (c brokerSet) all() []*broker {
	return []*broker{c.masterA, c.slaveA, c.masterB, c.slaveB, c.masterC}
}

func (c brokerSet) close() {
	for _, b := range c.all() {
		if b.port != nil {
			b.die()
			b.port.close()
		}
	}
}
