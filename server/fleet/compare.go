package fleet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/peers"
	"github.com/routelog/routelog/server/usertext"
)

// Defaults of Options.
const (
	DefaultTimeout = peers.DefaultTimeout
	DefaultRecheck = peers.DefaultRecheck
)

// ErrAddresses is what Compare's error wraps when its list of addresses is unusable.
var ErrAddresses = errors.New("need two or more different addresses, as HOST:PORT")

// The parts of a comparison. A node compares itself with its peers in the same terms.
type (
	Options    = peers.Options     // the zero value compares everything, in plain text and unsigned
	Node       = peers.Node        // one NameServer
	Difference = health.Difference // one cause of disagreement, with all that it touches
	Side       = health.Side       // the nodes that agree with each other within a Difference
)

// Report is the outcome of Compare.
type Report struct {
	Nodes       []Node       `json:"nodes"`       // in the order given
	Differences []Difference `json:"differences"` // among the nodes that were read; the most serious first
	InFlight    int          `json:"inFlight"`    // differences left out, because a recheck did not confirm them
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
	nodes, differences, passing, err := peers.Compare(ctx, addrs, o)
	if errors.Is(err, peers.ErrOneNode) {
		return nil, fmt.Errorf("%w: %s means only one node", ErrAddresses, strings.Join(addrs, ","))
	}
	if err != nil {
		return nil, err
	}
	return &Report{Nodes: nodes, Differences: differences, InFlight: passing}, nil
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
