package access

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"
)

// entryPrivate stands, in a list, for every address that is not public.
const entryPrivate = "private"

// sharedSpace is for carriers' NATs (RFC 6598). Clouds and overlay networks use it for their own hosts.
var sharedSpace = netip.MustParsePrefix("100.64.0.0/10")

// isPrivate reports whether an address is loopback, private, link-local, in 100.64.0.0/10, or in a network of one of
// this machine's interfaces.
func isPrivate(addr netip.Addr, own *ownNetworks) bool {
	addr = addr.Unmap()
	return addr.IsLoopback() || addr.IsPrivate() || addr.IsLinkLocalUnicast() || sharedSpace.Contains(addr) ||
		own.get().Contains(addr)
}

// ownNetworksLast is how long a reading of the interfaces is used. An interface may come up after the node has started.
const ownNetworksLast = 10 * time.Second

// ownNetworks holds the networks of this machine's interfaces.
type ownNetworks struct {
	list func() ([]net.Addr, error)
	last atomic.Pointer[ownReading]
}

type ownReading struct {
	networks Networks
	at       time.Time
}

func newOwnNetworks(list func() ([]net.Addr, error)) *ownNetworks {
	own := &ownNetworks{list: list}
	own.last.Store(new(ownReading))
	own.get()
	return own
}

// get lets one caller read the interfaces again, while the others go on with the last reading.
func (o *ownNetworks) get() Networks {
	last := o.last.Load()
	if time.Since(last.at) < ownNetworksLast {
		return last.networks
	}
	if !o.last.CompareAndSwap(last, &ownReading{networks: last.networks, at: time.Now()}) {
		return last.networks
	}
	addrs, err := o.list()
	if err != nil {
		return last.networks
	}
	var networks Networks
	for _, addr := range addrs {
		if network, ok := parseNetwork(addr.String()); ok {
			networks = append(networks, network)
		}
	}
	o.last.Store(&ownReading{networks: networks, at: time.Now()})
	return networks
}

const publicMark = " is a public address, which may only look up routes"

// IsPublicRefusal reports whether a refusal's reason says that no list is set, and that the caller's address is public.
func IsPublicRefusal(reason string) bool { return strings.Contains(reason, publicMark) }

// publicRefusal names the flags that admit the caller, and that shut out nobody who is admitted now.
func (r *rules) publicRefusal(c *caller, asked class) error {
	source := c.addr.Unmap().WithZone("")
	proxyFlag := ""
	if c.claimed.IsValid() && isPrivate(c.addr, r.own) {
		proxyFlag = fmt.Sprintf("--trusted-proxies %s ", source)
		source = c.claimed
	}
	flagFor := func(list class) string {
		if r.lists[list] == nil {
			return fmt.Sprintf("%s%s %s,%s", proxyFlag, flags[list], entryPrivate, source)
		}
		return fmt.Sprintf("%s%s %s", proxyFlag, flags[list], source)
	}

	text := source.String() + publicMark
	if asked != clients {
		return errors.New(text + "; to allow it, start the NameServer with " + flagFor(asked))
	}
	// A first --allow-clients would shut out the lookups of every other public client.
	return fmt.Errorf("%s; start the NameServer with %s if it is a broker, or else with %s",
		text, flagFor(brokers), flagFor(admin))
}
