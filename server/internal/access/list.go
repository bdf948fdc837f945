package access

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/routelog/routelog/server/usertext"
)

// Networks is a set of address ranges.
type Networks []netip.Prefix

// ParseNetworks reads networks and single addresses. An item may hold several, split by commas or semicolons.
func ParseNetworks(items []string) (Networks, error) {
	var networks Networks
	for _, item := range usertext.Split(items...) {
		network, ok := parseNetwork(item)
		if !ok {
			return nil, fmt.Errorf("%q is not a network such as 10.0.0.0/8, nor an address", item)
		}
		if err := checkNotMask(network, networks); err != nil {
			return nil, fmt.Errorf("the list %w", err)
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
	private  bool // see entryPrivate
	certs    []string
	keys     []string
}

func parseList(items []string, secrets map[string]string) (*list, error) {
	if len(items) == 0 {
		return nil, nil
	}
	all := usertext.Split(items...)
	if len(all) == 0 { // most likely a shell variable that is not set, which must not open the door
		return nil, errors.New("has no entry: leave it out to allow every private address")
	}
	l := new(list)
	for i, entry := range all {
		var err error
		if kind, path := splitEntry(entry); kind == "file" && path != "" {
			err = l.addFile(path, secrets)
		} else {
			err = l.add(fmt.Sprintf("entry %d", i+1), entry, secrets)
		}
		if err != nil {
			return nil, err
		}
	}
	return l, nil
}

func splitEntry(entry string) (kind, name string) {
	kind, name, _ = strings.Cut(entry, ":")
	return strings.ToLower(kind), usertext.Trim(name)
}

// comment leaves a # inside a name alone.
var comment = regexp.MustCompile(`(^|[\s\p{Z}\p{Cf},;，；])#.*`)

// addFile adds the entries of a file. An empty file is an error, since it may be one that is being written.
func (l *list) addFile(path string, secrets map[string]string) error {
	lines, err := readLines(path)
	if err != nil {
		return err
	}

	empty := true
	for i, line := range lines {
		place := fmt.Sprintf("line %d", i+1)
		if err := checkLineStart(line); err != nil {
			return fmt.Errorf("%s: %s %w", path, place, err)
		}
		for _, entry := range usertext.Split(comment.ReplaceAllString(line, "")) {
			if err := l.add(place, entry, secrets); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			empty = false
		}
	}
	if empty {
		return fmt.Errorf("%s: holds no entry", path)
	}
	return nil
}

// add adds one entry. Its errors cut the entry short where a secret may follow.
func (l *list) add(place, entry string, secrets map[string]string) error {
	kind, name := splitEntry(entry)
	network, isNetwork := parseNetwork(entry)
	switch {
	case isNetwork:
		if err := checkNotMask(network, l.networks); err != nil {
			return fmt.Errorf("%s %w", place, err)
		}
		l.networks = append(l.networks, network)
	case strings.EqualFold(entry, entryPrivate):
		l.private = true
	case !utf8.ValidString(entry):
		return fmt.Errorf("%s is not UTF-8 text", place)
	case kind == "cert" && name != "":
		if err := checkCertName(name); err != nil {
			return fmt.Errorf("%s %w", place, err)
		}
		l.certs = append(l.certs, name)
	case kind == "key" && secrets[name] != "":
		l.keys = append(l.keys, name)
	case kind == "key" && name != "":
		if j := strings.IndexAny(name, ":= "); j >= 0 {
			name = name[:j+1] + "..."
		}
		return fmt.Errorf("key:%s has no secret: put the key and its secret in the file that --access-keys names", name)
	default:
		if strings.ContainsAny(entry, ":=") && strings.Trim(entry, "0123456789abcdefABCDEF.:/[]") != "" {
			entry = entry[:strings.IndexAny(entry, ":=")+1] + "..."
		}
		return fmt.Errorf("%s, %q, is not a network such as 10.0.0.0/8, an address, private, cert:NAME or key:ACCESSKEY",
			place, entry)
	}
	return nil
}
