package subject

import (
	"context"
	"errors"
	"fmt"
)

// Fleet is routelog nodes that are each other's peers.
type Fleet struct {
	Nodes  []*Server
	relays map[[2]int]*Relay // by the indexes of the calling and the called node
}

// FleetOptions say which Fleet to start.
type FleetOptions struct {
	Size    int
	Relayed bool // each node reaches each peer through a Relay of its own
	Flags   []string
}

// WithFleet starts nodes, waits until they are ready, and removes them after use.
func WithFleet(ctx context.Context, binary string, options FleetOptions, use func(*Fleet) error) error {
	f := &Fleet{relays: map[[2]int]*Relay{}}
	err := f.start(ctx, binary, options)
	if err == nil {
		err = use(f)
	}
	for _, node := range f.Nodes {
		err = errors.Join(err, node.Close())
	}
	for _, relay := range f.relays {
		err = errors.Join(err, relay.Close())
	}
	return err
}

// Between returns the two relays between two nodes, one for each direction.
func (f *Fleet) Between(i, j int) [2]*Relay {
	return [2]*Relay{f.relays[[2]int{i, j}], f.relays[[2]int{j, i}]}
}

func (f *Fleet) start(ctx context.Context, binary string, options FleetOptions) error {
	for range options.Size {
		node, err := Routelog(binary, options.Flags...)
		if err != nil {
			return err
		}
		f.Nodes = append(f.Nodes, node)
	}
	for i, node := range f.Nodes {
		peers, err := f.peersOf(i, options.Relayed)
		if err != nil {
			return err
		}
		if len(peers) > 0 {
			node.SetPeers(fmt.Sprint("node-", i), peers...)
		}
		if err := node.StartReady(ctx); err != nil {
			return err
		}
	}
	return nil
}

// peersOf returns the addresses at which a node reaches the others.
func (f *Fleet) peersOf(i int, relayed bool) ([]string, error) {
	var addrs []string
	for j, peer := range f.Nodes {
		switch {
		case j == i:
		case relayed:
			relay, err := NewRelay(peer.Addr)
			if err != nil {
				return nil, err
			}
			f.relays[[2]int{i, j}] = relay
			addrs = append(addrs, relay.Addr)
		default:
			addrs = append(addrs, peer.Addr)
		}
	}
	return addrs, nil
}
