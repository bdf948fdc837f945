package access

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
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
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	lines, err := textLines(raw)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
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

// between reports whether a character may stand between the networks and the name, as in a spreadsheet's file.
func between(r rune) bool { return blank(r) || strings.ContainsRune(`,;="'，；“”`, r) }

func (n *Names) add(line string) error {
	line, _, _ = strings.Cut(line, "#")
	line = strings.TrimFunc(line, between)
	if line == "" {
		return nil
	}

	var networks []netip.Prefix
	name := line
	for word := range strings.FieldsFuncSeq(line, between) {
		network, ok := parseNetwork(word)
		if !ok && len(networks) == 0 || !ok && looksLikeNetwork(word) {
			return fmt.Errorf("has %.60q where a network such as 10.0.0.0/8 or an address belongs: write NETWORK NAME, or begin a comment with #", word)
		}
		if !ok {
			break
		}
		networks = append(networks, network)
		name = strings.TrimLeftFunc(name[len(word):], between)
	}
	name = strings.Join(strings.Fields(name), " ")

	switch {
	case name == "":
		return errors.New("has no name after its networks")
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

// looksLikeNetwork keeps a mistyped second network from passing for the start of a name.
func looksLikeNetwork(word string) bool {
	return strings.Trim(word, "0123456789./*-") == "" && strings.ContainsAny(word, "./")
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
