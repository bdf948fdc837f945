package peers

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/routelog/routelog/server/remoting"
)

// DefaultPeriod is how often a broker registers, unless it is told otherwise.
const DefaultPeriod = 30 * time.Second

// Config says who a node's peers are, and how to read them.
type Config struct {
	Addrs   []string         // may include this node, so that a whole fleet can share one list
	Self    string           // the address that this node listens on
	Client  remoting.Options // TLS and signing
	Timeout time.Duration    // for one request; 0: DefaultTimeout
	Period  time.Duration    // a difference must last this long to be reported; 0: DefaultPeriod
	Logger  *slog.Logger     // nil: silent
}

// others returns Addrs without repeats, and without this node.
func (c Config) others(ctx context.Context) []string {
	// A name that is slow to resolve is taken for a peer, whose own timeout is still to come.
	ctx, cancel := context.WithTimeout(ctx, min(time.Second, cmp.Or(c.Timeout, DefaultTimeout)))
	defer cancel()
	self := make([]bool, len(c.Addrs))
	var wg sync.WaitGroup
	for i, addr := range c.Addrs {
		wg.Go(func() { self[i] = reaches(ctx, addr, c.Self) })
	}
	wg.Wait()
	var others []string
	for i, addr := range c.Addrs {
		if !self[i] && !slices.Contains(others, addr) {
			others = append(others, addr)
		}
	}
	return others
}

// fleet returns the address of every node, for an operator's commands.
func (c Config) fleet(others []string) []string {
	all := merged(c.Addrs)
	if len(all) > len(others) {
		return all
	}
	host, port, _ := net.SplitHostPort(c.Self) // it came from a listener
	if net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname() // an empty host means this machine too
	}
	return merged(all, []string{net.JoinHostPort(host, port)})
}

// reaches reports whether dialling addr would reach a listener on this machine at listen.
func reaches(ctx context.Context, addr, listen string) bool {
	host, port, err := net.SplitHostPort(addr)
	listenHost, listenPort, listenErr := net.SplitHostPort(listen)
	if err != nil || listenErr != nil || port != listenPort {
		return false
	}
	bound := net.ParseIP(listenHost)
	ips, _ := net.DefaultResolver.LookupIP(ctx, "ip", cmp.Or(host, "127.0.0.1"))
	if listenHost != "" && !bound.IsUnspecified() {
		return slices.ContainsFunc(ips, bound.Equal)
	}
	interfaces, _ := net.InterfaceAddrs()
	for _, own := range interfaces {
		if network, ok := own.(*net.IPNet); ok && slices.ContainsFunc(ips, network.IP.Equal) {
			return true
		}
	}
	return slices.ContainsFunc(ips, net.IP.IsLoopback)
}
