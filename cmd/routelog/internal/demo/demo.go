// Package demo runs a throwaway node on loopback, and plays an incident against it with simulated
// brokers that speak the real protocol.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/history"
)

const anyPort = "127.0.0.1:0"

// Demo is a running node with its brokers.
type Demo struct {
	server.Info
	dir     string
	node    *server.Server
	history history.History
	brokers brokerSet
}

// Start starts a node on free ports, with its data in a temporary directory.
func Start(ctx context.Context) (*Demo, error) {
	dir, err := os.MkdirTemp("", "routelog-demo-")
	if err != nil {
		return nil, fmt.Errorf("the demo needs a temporary directory; set TMPDIR to one that it can write: %w", err)
	}
	node, err := server.Start(ctx, server.Config{
		Node:    "demo",
		DataDir: filepath.Join(dir, "data"),
		Listen:  anyPort,
		HTTP:    anyPort,
		NATS:    server.NATSConfig{Listen: anyPort},
	})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	d := &Demo{Info: node.Info(), dir: dir, node: node, brokers: newBrokerSet(node.Info().Addr)}
	if d.history, err = history.Dial(d.HTTPURL, history.DialOptions{}); err != nil {
		return nil, errors.Join(err, node.Close(), os.RemoveAll(dir))
	}
	return d, nil
}

// Close stops the node and the brokers, and removes the directory. Play must have returned.
func (d *Demo) Close() error {
	err := errors.Join(d.history.Close(), d.node.Close())
	for _, b := range d.brokers.all() {
		b.die()
	}
	return errors.Join(err, os.RemoveAll(d.dir))
}
