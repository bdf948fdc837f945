// Package demo runs a throwaway node on loopback, and plays an incident against it with simulated
// brokers and applications that speak the real protocol.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/history"
)

const (
	localhost = "127.0.0.1"
	anyPort   = localhost + ":0"
)

// Demo is a running node with its brokers and applications.
type Demo struct {
	server.Info
	dir     string
	node    *server.Server
	history history.History
	brokers brokerSet

	applications []application
	polling      sync.WaitGroup
	running      context.Context // the applications poll until it ends
	stop         context.CancelFunc
}

// Start starts a node on free ports, with its data in a temporary directory.
func Start(ctx context.Context) (*Demo, error) {
	dir, err := os.MkdirTemp("", "routelog-demo-")
	if err != nil {
		return nil, fmt.Errorf("the demo needs a temporary directory; set TMPDIR to one that it can write: %w", err)
	}
	applications := newApplications()
	namesFile := filepath.Join(dir, "client-names")
	if err := os.WriteFile(namesFile, []byte(clientNames(applications)), 0o600); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	node, err := server.Start(ctx, server.Config{
		Node:    "demo",
		DataDir: filepath.Join(dir, "data"),
		Listen:  anyPort,
		HTTP:    anyPort,
		NATS:    server.NATSConfig{Listen: anyPort},
		Clients: server.ClientsConfig{NamesFile: namesFile},
		Failover: server.FailoverConfig{
			Mode:         server.FailoverOn,
			SuspectAfter: suspectAfter,
			Networks:     []string{"127.0.1.0/24"},
		},
	})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	d := &Demo{Info: node.Info(), dir: dir, node: node, applications: applications}
	if d.history, err = history.Dial(d.HTTPURL, history.DialOptions{}); err != nil {
		return nil, errors.Join(err, node.Close(), os.RemoveAll(dir))
	}
	if d.brokers, err = newBrokerSet(d.Addr); err != nil {
		return nil, errors.Join(err, d.history.Close(), node.Close(), os.RemoveAll(dir))
	}
	d.running, d.stop = context.WithCancel(context.Background())
	return d, nil
}

// Close stops the node, the brokers and the applications, and removes the directory. Play must have returned.
func (d *Demo) Close() error {
	err := errors.Join(d.history.Close(), d.node.Close())
	d.brokers.close()
	d.stop()
	d.polling.Wait()
	return errors.Join(err, os.RemoveAll(d.dir))
}
