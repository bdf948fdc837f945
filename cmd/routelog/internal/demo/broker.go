package demo

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/routelog/routelog/server/remoting"
)

const heartbeatEvery = time.Second

// broker is a simulated broker process. Nothing listens at its address.
type broker struct {
	remoting.Broker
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
	if err := b.register(ctx); err != nil {
		return err
	}
	heartbeat := b.Heartbeat()
	b.beating.Go(func() {
		// Send's context is not alive: cancelling a write would close the connection of a frozen broker.
		for sleep(alive, heartbeatEvery) == nil && conn.Send(context.Background(), heartbeat) == nil {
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

// freeze makes the broker silent, and leaves its connection open.
func (b *broker) freeze() {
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

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
