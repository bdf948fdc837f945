package access

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Networks is a set of address ranges.
type Networks []netip.Prefix

// ParseNetworks reads networks and single addresses. An item may hold several, split by commas or semicolons.
func ParseNetworks(items []string) (Networks, error) {
	var networks Networks
	for _, item := range entries(items) {
		network, ok := parseNetwork(item)
		if !ok {
			return nil, fmt.Errorf("%q is not a network such as 10.0.0.0/8, nor an address", item)
		}
		networks = append(networks, network)
	}
	return networks, nil
}

// Contains reports whether one of the networks holds addr.
func (ns Networks) Contains(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	return slices.ContainsFunc(ns, func(n netip.Prefix) bool { return n.Contains(addr) })
}

func entries(items []string) []string {
	var all []string
	isSeparator := func(r rune) bool { return strings.ContainsRune(",;\r\n", r) }
	for entry := range strings.FieldsFuncSeq(strings.Join(items, ","), isSeparator) {
		entry = strings.TrimFunc(entry, blank)
		if entry != "" {
			all = append(all, entry)
		}
	}
	return all
}

func parseNetwork(text string) (netip.Prefix, bool) {
	if addr, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen()), true
	}
	network, err := netip.ParsePrefix(text)
	if err == nil && network.Addr().Is4In6() {
		network, err = network.Addr().Unmap().Prefix(network.Bits() - 96)
	}
	return network.Masked(), err == nil
}

// list is who may make one class of requests. A nil list is one that was not set.
type list struct {
	networks Networks
	certs    []string
	keys     []string
}

func parseList(items []string, secrets map[string]string) (*list, error) {
	if len(items) == 0 {
		return nil, nil
	}
	all := entries(items)
	if len(all) == 0 { // most likely a shell variable that is not set, which must not open the door
		return nil, errors.New("has no entry: leave it out to allow everybody")
	}
	l := new(list)
	for i, entry := range all {
		kind, name, _ := strings.Cut(entry, ":")
		name = strings.TrimFunc(name, blank)
		network, isNetwork := parseNetwork(entry)
		switch {
		case isNetwork:
			l.networks = append(l.networks, network)
		case strings.EqualFold(kind, "cert") && name != "":
			l.certs = append(l.certs, name)
		case strings.EqualFold(kind, "key") && secrets[name] != "":
			l.keys = append(l.keys, name)
		case strings.EqualFold(kind, "key") && name != "":
			if j := strings.IndexAny(name, ":= "); j >= 0 { // a secret may follow
				name = name[:j+1] + "..."
			}
			return nil, fmt.Errorf("key:%s has no secret: put the key and its secret in the file that --access-keys names", name)
		default:
			if strings.ContainsAny(entry, ":=") && strings.Trim(entry, "0123456789abcdefABCDEF.:/[]") != "" {
				entry = entry[:strings.IndexAny(entry, ":=")+1] + "..."
			}
			return nil, fmt.Errorf("entry %d, %q, is not a network such as 10.0.0.0/8, an address, cert:NAME or key:ACCESSKEY", i+1, entry)
		}
	}
	return l, nil
}
