package health

import (
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

var (
	hostName = regexp.MustCompile(`^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*\.?$`)
	// No host name is all digits and dots.
	mistypedIP = regexp.MustCompile(`^[0-9.]+$`)
)

// addressFault says why nobody can connect to an address, or returns "". It splits the address at the
// last colon, as Java does, so an IPv6 host needs no brackets.
func addressFault(addr string) string {
	colon := strings.LastIndexByte(addr, ':')
	if colon < 0 {
		return "it has no port"
	}
	host := addr[:colon]
	port, err := strconv.ParseUint(addr[colon+1:], 10, 16)
	if err != nil || port == 0 {
		return "its port is not a number from 1 to 65535"
	}
	if host == "" {
		return "it has no host"
	}
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		host = host[1 : len(host)-1]
	}

	ip, err := netip.ParseAddr(host)
	switch {
	case err != nil && (!hostName.MatchString(host) || mistypedIP.MatchString(host)):
		return fmt.Sprintf("%q is neither a host name nor an IP address", host)
	case err != nil:
		return ""
	case ip.IsUnspecified():
		return host + " is an address to listen on, and names no host"
	case ip.IsMulticast() || ip == netip.AddrFrom4([4]byte{255, 255, 255, 255}):
		return host + " is not the address of one host"
	}
	return ""
}

// isHostLocal reports whether a host means something else on every machine.
func isHostLocal(host string) bool {
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return strings.EqualFold(host, "localhost")
	}
	return ip.Unmap().IsLoopback()
}

// isRemote reports whether a host is known, and is not host-local.
func isRemote(host string) bool { return host != "" && !isHostLocal(host) }
