package fleet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/server/internal/peers"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/usertext"
)

// Defaults of Options.
const (
	DefaultTimeout = peers.DefaultTimeout
	DefaultRecheck = peers.DefaultRecheck
)

// ErrAddresses is what Compare's error wraps when its list of addresses is unusable.
var ErrAddresses = errors.New("need two or more different addresses, as HOST:PORT")

// Options for Compare. The zero value compares everything, in plain text and unsigned.
type Options struct {
	Topics  []string         // compare the brokers and only these topics; empty: all topics
	Timeout time.Duration    // for one request; 0: DefaultTimeout
	Recheck time.Duration    // the wait before a difference is looked at again; 0: DefaultRecheck
	Client  remoting.Options // TLS and signing
}

// Report is the outcome of Compare.
type Report struct {
	Nodes       []Node       `json:"nodes"`       // in the order given
	Differences []Difference `json:"differences"` // among the nodes that were read; the gravest first
	InFlight    int          `json:"inFlight"`    // differences left out, because a recheck did not confirm them
}

// Node is one NameServer.
type Node struct {
	Addr    string `json:"addr"`            // as given, or IP:PORT if the name means several nodes
	Error   string `json:"error,omitempty"` // why it could not be read
	Groups  int    `json:"groups"`
	Brokers int    `json:"brokers"`
	Topics  int    `json:"topics"` // how many of those compared have a route there
	// Unlisted says that its topic lists are switched off. It was asked about the topics that other
	// nodes list, so a topic that only such nodes have is not seen.
	Unlisted bool `json:"unlisted,omitempty"`
	// Unread says which of the things that operators set could not be read, and why.
	Unread string `json:"unread,omitempty"`
}

// Difference is one cause of disagreement, with all that it touches.
type Difference struct {
	Kind    string   `json:"kind"`    // such as "broker" or "perm"; docs/fleet.md lists them, and more may come
	Summary string   `json:"summary"` // for people
	Effect  string   `json:"effect"`  // on producers and consumers
	Sides   []Side   `json:"sides"`
	Groups  []string `json:"groups"` // sorted
	Topics  []string `json:"topics"` // sorted

	Harmless bool   `json:"harmless,omitempty"` // it costs producers and consumers nothing, or not yet
	Repair   string `json:"repair"`             // a line of sentences; each further line is a command
}

// Side is the nodes that agree with each other within a Difference.
type Side struct {
	Nodes []string `json:"nodes"`
	Value string   `json:"value"` // "present" or "missing", or else what they say, for people
}

// Agree reports whether every node was read, and no difference was found but harmless ones.
func (r *Report) Agree() bool {
	return !slices.ContainsFunc(r.Differences, func(d Difference) bool { return !d.Harmless }) &&
		!slices.ContainsFunc(r.Nodes, func(n Node) bool { return n.Error != "" })
}

// Compare reads the nodes, and reports only the differences that it sees twice in a row. An address
// may be a list, with ';' or ','. A name means all of its addresses. A node that cannot be read is no
// error: the report names it, and the rest are compared.
func Compare(ctx context.Context, addrs []string, o Options) (*Report, error) {
	addrs, err := splitAddresses(addrs)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrAddresses, err)
	}
	for i, addr := range addrs {
		if slices.Contains(addrs[:i], addr) {
			return nil, fmt.Errorf("%w: %s is given twice", ErrAddresses, addr)
		}
	}
	if len(addrs) == 0 {
		return nil, ErrAddresses
	}
	nodes, differences, passing, err := peers.Compare(ctx, addrs, peers.Options(o))
	if errors.Is(err, peers.ErrOneNode) {
		return nil, fmt.Errorf("%w: %s means only one node", ErrAddresses, strings.Join(addrs, ","))
	}
	if err != nil {
		return nil, err
	}
	report := &Report{Differences: []Difference{}, InFlight: passing}
	for _, n := range nodes {
		report.Nodes = append(report.Nodes, Node(n))
	}
	for _, d := range differences {
		var sides []Side
		for _, side := range d.Sides {
			sides = append(sides, Side(side))
		}
		report.Differences = append(report.Differences, Difference{
			Kind:     d.Kind,
			Summary:  d.Summary,
			Effect:   d.Effect,
			Sides:    sides,
			Groups:   d.Groups,
			Topics:   d.Topics,
			Harmless: d.Harmless,
			Repair:   d.Repair,
		})
	}
	return report, nil
}

// splitAddresses reads lists of NameServers.
func splitAddresses(lists []string) ([]string, error) {
	addrs := usertext.Fields(lists...)
	for _, addr := range addrs {
		if _, port, err := net.SplitHostPort(addr); err != nil || port == "" || strings.Contains(addr, "/") {
			return nil, fmt.Errorf("cannot read %q: it is not HOST:PORT, as in namesrvAddr", addr)
		}
	}
	return addrs, nil
}
