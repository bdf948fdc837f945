// Package nodeaddr turns a list of HOST:PORT into the nodes behind it.
//
// A name means all of its addresses, because one name often stands for a whole fleet. But several addresses can
// also lead to one node, and that node must count once.
package nodeaddr

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// MaxAddresses is how many addresses one name may have.
const MaxAddresses = 64

// Node is one node, and the way to reach it.
type Node struct {
	Label string // for people: the entry as it was given if it means one node, and else Addr
	Addr  string // what to dial
	Host  string // as it was given; a TLS certificate must be for this name
	ID    string // what the node called itself; empty if it was not asked, or did not say
	Err   error  // why the name has no address; Addr is then empty
}

// Identify asks the node at one address for a text that no other node gives. The text is empty if the node answers
// and has none. An error means that it does not answer.
type Identify func(context.Context, Node) (string, error)

// Finder looks names up. It remembers the last answers, so use one Finder for repeated looks, one look at a time.
type Finder struct {
	Timeout  time.Duration // for one lookup, and for one Identify
	Identify Identify      // used only for a name with several addresses

	entries map[string]*entry
}

// entry is what is known of one HOST:PORT.
type entry struct {
	given     string
	addresses []address // from the last lookup that gave any
	err       error     // of the last lookup
}

type address struct {
	ip      netip.Addr
	id      string // it is kept while the address does not answer
	answers bool
}

// Find returns each node once, in the order given. If a lookup fails, the name keeps the addresses that it had.
func (f *Finder) Find(ctx context.Context, list []string) []Node {
	entries := map[string]*entry{}
	var wg sync.WaitGroup
	for _, given := range list {
		if entries[given] != nil {
			continue
		}
		e := f.entries[given]
		if e == nil {
			e = &entry{given: given}
		}
		entries[given] = e
		wg.Go(func() { f.refresh(ctx, e) })
	}
	wg.Wait()
	f.entries = entries

	var nodes []Node
	for _, given := range list {
		for _, n := range entries[given].nodes() {
			if !slices.ContainsFunc(nodes, n.same) {
				nodes = append(nodes, n)
			}
		}
	}
	return nodes
}

func (n Node) same(other Node) bool {
	return n.Label == other.Label || n.Addr != "" && n.Addr == other.Addr || n.ID != "" && n.ID == other.ID
}

func (f *Finder) refresh(ctx context.Context, e *entry) {
	var ips []netip.Addr
	ips, e.err = f.lookUp(ctx, e.given)
	if e.err == nil {
		ids := map[netip.Addr]string{}
		for _, a := range e.addresses {
			ids[a.ip] = a.id
		}
		e.addresses = nil
		for _, ip := range ips {
			e.addresses = append(e.addresses, address{ip: ip, id: ids[ip]})
		}
	}
	if len(e.addresses) < 2 {
		return
	}

	ctx, cancel := context.WithTimeout(ctx, f.Timeout)
	defer cancel()
	var wg sync.WaitGroup
	for i := range e.addresses {
		a := &e.addresses[i]
		wg.Go(func() {
			id, err := f.Identify(ctx, e.node(*a))
			a.answers = err == nil
			if a.answers {
				a.id = id
			}
		})
	}
	wg.Wait()
}

// lookUp returns the addresses in order, those of IPv4 first.
func (f *Finder) lookUp(ctx context.Context, given string) ([]netip.Addr, error) {
	host, _, err := net.SplitHostPort(given)
	if err != nil {
		return nil, err
	}
	if host == "" { // as for net.Dial, it means this machine
		host = "127.0.0.1"
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip.Unmap()}, nil
	}

	ctx, cancel := context.WithTimeout(ctx, f.Timeout)
	defer cancel()
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	for i, ip := range ips {
		ips[i] = ip.Unmap()
	}
	slices.SortFunc(ips, netip.Addr.Compare)
	ips = slices.Compact(ips)
	if len(ips) > MaxAddresses {
		return nil, fmt.Errorf("%s has %d addresses, over the limit of %d", host, len(ips), MaxAddresses)
	}
	return ips, nil
}

func (e *entry) node(a address) Node {
	host, port, _ := net.SplitHostPort(e.given) // the lookup has checked it
	addr := net.JoinHostPort(a.ip.String(), port)
	return Node{Label: addr, Addr: addr, Host: host, ID: a.id}
}

func (e *entry) nodes() []Node {
	if len(e.addresses) == 0 {
		return []Node{{Label: e.given, Err: e.err}}
	}
	var nodes []Node
	for _, a := range onePerNode(e.addresses) {
		nodes = append(nodes, e.node(a))
	}
	if len(nodes) == 1 {
		nodes[0].Label = e.given
	}
	return nodes
}

// onePerNode leaves out the addresses of a name that lead to a node a second time.
//
// A name with both IPv4 and IPv6 usually lists each node in both, and one family may be out of reach, as ::1 often is
// for localhost. So the family in which more addresses answer is taken whole. An address of the other family counts
// only if its node has named itself, and is not among the rest.
func onePerNode(addresses []address) []address {
	ipv4Lead := 0
	for _, a := range addresses {
		if a.answers && a.ip.Is4() {
			ipv4Lead++
		} else if a.answers {
			ipv4Lead--
		}
	}
	takeIPv4 := ipv4Lead >= 0 && addresses[0].ip.Is4()

	var kept []address
	for _, a := range addresses {
		if a.ip.Is4() != takeIPv4 && a.id == "" {
			continue
		}
		twin := slices.IndexFunc(kept, func(k address) bool { return a.id != "" && k.id == a.id })
		switch {
		case twin < 0:
			kept = append(kept, a)
		case a.answers && !kept[twin].answers:
			kept[twin] = a
		}
	}
	return kept
}
