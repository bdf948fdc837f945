package access

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode/utf8"
)

const maxName = 128 // bytes

// Names says which application runs at an address. A nil Names names none.
type Names struct {
	byNetwork map[netip.Prefix]string
	lengths   []int // of those networks, longest first
}

// ReadNames reads lines of one or more networks, and then a name.
func ReadNames(path string) (*Names, error) {
	lines, err := readLines(path)
	if err != nil {
		return nil, err
	}

	names := &Names{byNetwork: map[netip.Prefix]string{}}
	for i, line := range lines {
		if err := names.add(line); err != nil {
			return nil, fmt.Errorf("%s: line %d %w", path, i+1, err)
		}
	}
	if len(names.byNetwork) == 0 { // as a failed export leaves it
		return nil, fmt.Errorf("%s holds no NETWORK NAME line", path)
	}
	slices.Sort(names.lengths)
	slices.Reverse(names.lengths)
	return names, nil
}

func (n *Names) add(line string) error {
	networks, name, err := splitNamesLine(line)
	switch {
	case err != nil:
		return err
	case !utf8.ValidString(name) || strings.ContainsRune(name, utf8.RuneError):
		return errors.New("is not UTF-8: save the file as UTF-8")
	case len(name) > maxName:
		return fmt.Errorf("has a name of %d bytes, over the limit of %d", len(name), maxName)
	}
	for _, network := range networks {
		if earlier, ok := n.byNetwork[network]; ok && earlier != name {
			return fmt.Errorf("names %s %q, and an earlier line names it %q", network, name, earlier)
		}
		n.byNetwork[network] = name
		if !slices.Contains(n.lengths, network.Bits()) {
			n.lengths = append(n.lengths, network.Bits())
		}
	}
	return nil
}

// Of returns the name of the narrowest network that holds an address, or "".
func (n *Names) Of(addr netip.Addr) string {
	if n == nil {
		return ""
	}
	for _, length := range n.lengths {
		network, _ := addr.Prefix(length) // the zero value, if the length is of the other family
		if name, ok := n.byNetwork[network]; ok {
			return name
		}
	}
	return ""
}
