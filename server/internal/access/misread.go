package access

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/routelog/routelog/server/usertext"
)

// The checks in this file refuse what would parse, and then mean something that its writer did not intend.
// Each error continues a sentence that begins with a place, such as "line 3".

// checkNotMask refuses a single address that no caller can have, and that is a mask.
// earlier are the networks before it.
func checkNotMask(network netip.Prefix, earlier []netip.Prefix) error {
	if !network.IsSingleIP() {
		return nil
	}
	addr := network.Addr()
	if addr.IsUnspecified() {
		return fmt.Errorf("has %s, which is no caller's address: for all addresses, write %[1]s/0", addr)
	}

	mask := net.IPMask(addr.AsSlice())
	isWildcard := addr.Is4() && mask[0] == 0 // as in a router's access list: 0.0.255.255
	if isWildcard {
		for i := range mask {
			mask[i] = ^mask[i]
		}
	}
	ones, bits := mask.Size()
	if bits == 0 && mask[0] != 0xff {
		return nil
	}
	example := "10.1.0.0/16"
	if last := len(earlier) - 1; bits != 0 && last >= 0 && earlier[last].Bits() == bits {
		example = netip.PrefixFrom(earlier[last].Addr(), ones).Masked().String()
	}
	return fmt.Errorf("has the mask %s as an address of its own: write the network as %s", addr, example)
}

// checkLineStart refuses what may be a comment in the style of an INI file. It must not count as an entry.
func checkLineStart(line string) error {
	line = strings.TrimLeftFunc(line, usertext.Blank)
	if strings.HasPrefix(line, ";") && !isBlankOrComment(line) {
		return errors.New("begins with a semicolon: remove it, or begin a comment with #")
	}
	return nil
}

// checkCertName refuses a name that is more than the name in a certificate, and so would match none.
func checkCertName(name string) error {
	words := strings.FieldsFunc(name, usertext.Blank)
	for _, word := range words[1:] {
		_, isNetwork := parseNetwork(word)
		if kind, rest := splitEntry(word); isNetwork || rest != "" && (kind == "cert" || kind == "key" || kind == "file") {
			return errors.New("has another entry after cert:NAME: put a comma between them")
		}
	}
	switch {
	case strings.Contains(name, "\t") || strings.Contains(name, " //"):
		return errors.New("has a column after cert:NAME: remove it, or begin it with #")
	case strings.ContainsAny(name, `"“”`) || strings.HasPrefix(name, "'"):
		return errors.New("has quotes in cert:NAME: leave them out")
	case strings.HasPrefix(strings.ToUpper(strings.TrimPrefix(name, "/")), "CN="):
		return errors.New("has a certificate's subject: give only the name after CN=")
	}
	return nil
}
