package peers

import (
	"context"
	"log/slog"
	"net"
	"os"
	"slices"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/nodeaddr"
	"github.com/routelog/routelog/server/remoting"
)

// DefaultPeriod is how often a broker registers, unless it is told otherwise.
const DefaultPeriod = 30 * time.Second

// identifyWithin keeps a hung peer from holding up a start. An address that is slower is taken for a peer of its own.
const identifyWithin = time.Second

// Config says who a node's peers are, and how to read them.
type Config struct {
	Addrs  []string         // may include this node, so that a whole fleet can share one list
	Self   string           // the address that this node listens on
	ID     string           // what this node answers to nodeaddr.AskID
	Client remoting.Options // TLS and signing

	Period time.Duration // a difference must last this long to be reported; 0: DefaultPeriod
	Logger *slog.Logger  // nil: silent

	AskAlerts bool // ask routelog peers for their alerts
}

// finder returns a Finder that never dials this node, whose port may be closed.
func (c Config) finder() *nodeaddr.Finder {
	askID := nodeaddr.NameServerID(c.Client)
	identify := func(ctx context.Context, n nodeaddr.Node) (string, error) {
		if reaches(n.Addr, c.Self) {
			return c.ID, nil
		}
		ctx, cancel := context.WithTimeout(ctx, identifyWithin)
		defer cancel()
		return askID(ctx, n)
	}
	return &nodeaddr.Finder{Timeout: DefaultTimeout, Identify: identify}
}

func (c Config) isSelf(n nodeaddr.Node) bool {
	return n.ID != "" && n.ID == c.ID || reaches(n.Addr, c.Self)
}

// others returns the nodes that Addrs means now, without this node.
func (c Config) others(ctx context.Context) []nodeaddr.Node {
	return slices.DeleteFunc(c.finder().Find(ctx, c.Addrs), c.isSelf)
}

// fleet returns the address of every node, for an operator's commands. nodes is what Addrs means.
func (c Config) fleet(nodes []nodeaddr.Node) []string {
	all := projections.Union(c.Addrs)
	if slices.ContainsFunc(nodes, c.isSelf) {
		return all
	}
	host, port, _ := net.SplitHostPort(c.Self) // it came from a listener
	if net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname() // an empty host means this machine too
	}
	return projections.Union(all, []string{net.JoinHostPort(host, port)})
}

// reaches reports whether dialling addr, which is IP:PORT, would reach a listener on this machine at listen.
func reaches(addr, listen string) bool {
	host, port, err := net.SplitHostPort(addr)
	listenHost, listenPort, listenErr := net.SplitHostPort(listen)
	if err != nil || listenErr != nil || port != listenPort {
		return false
	}
	ip := net.ParseIP(host)
	bound := net.ParseIP(listenHost)
	if listenHost != "" && !bound.IsUnspecified() {
		return bound.Equal(ip)
	}
	interfaces, _ := net.InterfaceAddrs()
	for _, own := range interfaces {
		if network, ok := own.(*net.IPNet); ok && network.IP.Equal(ip) {
			return true
		}
	}
	return ip.IsLoopback()
}
