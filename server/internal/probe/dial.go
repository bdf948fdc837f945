package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"

	"github.com/routelog/routelog/server/internal/access"
	"github.com/routelog/routelog/server/remoting"
)

const maxReply = 256 << 10

// mayDial reports whether ip may be dialled for a broker whose registration came from the host from.
func mayDial(ip netip.Addr, from string, networks access.Networks) bool {
	host, err := netip.ParseAddr(from)
	return err == nil && host.Unmap().WithZone("") == ip.Unmap().WithZone("") || networks.Contains(ip)
}

// dial connects to a broker, or returns nil and why not. It resolves the address itself, so that what it checks is what
// it dials. A TLS handshake comes with the first request.
func dial(
	ctx context.Context, addr, from string, networks access.Networks, options remoting.Options,
) (*remoting.Client, outcome) {
	host, port, err := net.SplitHostPort(bracketed(addr))
	if err != nil {
		return nil, outcome{cause: "its address is not HOST:PORT", reason: Forbidden}
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return nil, outcome{cause: excerpt(err.Error())}
	}
	allowed := slices.IndexFunc(ips, func(ip netip.Addr) bool { return mayDial(ip, from, networks) })
	if allowed < 0 {
		return nil, outcome{cause: "it registered from " + from, reason: Forbidden}
	}

	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(ips[allowed].Unmap().String(), port))
	if err != nil {
		return nil, outcome{cause: excerpt(err.Error()), portClosed: errors.Is(err, syscall.ECONNREFUSED)}
	}
	options.MaxFrame = maxReply
	if options.TLS != nil {
		config := options.TLS.Clone()
		config.ServerName = host
		conn = tls.Client(conn, config)
	}
	return remoting.NewClient(conn, options), outcome{}
}

// bracketed corrects an IPv6 address as brokers write it, with the port after the last colon.
func bracketed(addr string) string {
	i := strings.LastIndexByte(addr, ':')
	if i < 0 || strings.HasPrefix(addr, "[") {
		return addr
	}
	return net.JoinHostPort(addr[:i], addr[i+1:])
}
