package access

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/routelog/routelog/server/usertext"
)

// This file splits one line of a names file. What could be read in two ways is an error.

const (
	columnMarks = ",;=，；\t"
	rangeMarks  = "-–—~～"
)

// closingQuote gives the quotation mark that ends what each of its keys begins.
var closingQuote = map[string]string{`"`: `"`, `'`: `'`, "“": "”"}

// between reports whether a character may stand between the networks and the name, as in a spreadsheet's file.
func between(r rune) bool {
	return usertext.Blank(r) || strings.ContainsRune(columnMarks+`"'“”`, r)
}

func isBlankOrComment(text string) bool {
	text = strings.TrimLeftFunc(text, between)
	return text == "" || text[0] == '#'
}

// splitNamesLine returns no network for a line that holds only a comment.
func splitNamesLine(line string) (networks []netip.Prefix, name string, err error) {
	if isBlankOrComment(line) {
		return nil, "", nil
	}
	if err := checkLineStart(line); err != nil {
		return nil, "", err
	}

	rest := line
	for word := range strings.FieldsFuncSeq(line, between) {
		network, ok := parseNetwork(word)
		if !ok && len(networks) == 0 || !ok && looksLikeNetwork(word) {
			return nil, "", fmt.Errorf("has %.60q where a network such as 10.0.0.0/8 or an address belongs: "+
				"write NETWORK NAME, or begin a comment with #", word)
		}
		if !ok {
			break
		}
		if err := checkNotMask(network, networks); err != nil {
			return nil, "", err
		}
		networks = append(networks, network)
		rest = strings.TrimLeftFunc(rest, between)[len(word):]
	}

	start := strings.TrimLeftFunc(rest, between)
	name, err = cutName(rest[:len(rest)-len(start)], start)
	if err == nil {
		err = checkName(name, networks[len(networks)-1])
	}
	return networks, name, err
}

// looksLikeNetwork keeps a mistyped second network from passing for the start of a name.
func looksLikeNetwork(word string) bool {
	return strings.Trim(word, "0123456789./*-") == "" && strings.ContainsAny(word, "./")
}

var (
	errThirdColumn = errors.New("has a column after the name: remove it, begin it with #, " +
		"or put quotes around the whole name")
	wideGap = regexp.MustCompile(`[\s\p{Z}]{2}`)
)

// cutName returns the name with which text begins. gap is what stands between the networks and text.
func cutName(gap, text string) (string, error) {
	for opening, closing := range closingQuote {
		if strings.HasSuffix(gap, opening) && text != "" {
			return cutQuotedName(text, closing)
		}
	}

	name := strings.TrimRightFunc(comment.ReplaceAllString(text, ""), between)
	alignedWithSpaces := !strings.ContainsAny(gap, columnMarks)
	if strings.ContainsAny(name, columnMarks+`|"`) || alignedWithSpaces && wideGap.MatchString(name) {
		return "", errThirdColumn
	}
	return strings.Join(strings.Fields(name), " "), nil
}

// cutQuotedName reads a doubled quotation mark as one, as a spreadsheet does.
func cutQuotedName(text, closing string) (string, error) {
	var parts []string
	for doubled := true; doubled; {
		part, rest, found := strings.Cut(text, closing)
		if !found {
			return "", errors.New("has a name whose quotes are not closed")
		}
		parts = append(parts, part)
		text, doubled = strings.CutPrefix(rest, closing)
	}
	if !isBlankOrComment(text) {
		return "", errThirdColumn
	}
	return strings.Join(strings.Fields(strings.Join(parts, closing)), " "), nil
}

// checkName finds the rest of a range or of a network that would pass for a name. last is the network before it.
func checkName(name string, last netip.Prefix) error {
	if name == "" {
		return errors.New("has no name after its networks")
	}
	const advice = "write a range as networks, such as 10.0.0.8/30, and then the name"
	endsWord := func(r rune) bool { return between(r) || strings.ContainsRune(rangeMarks, r) }
	for word := range strings.FieldsFuncSeq(name, endsWord) {
		if _, ok := parseNetwork(word); ok {
			return fmt.Errorf("has the address %s in its name: %s", word, advice)
		}
	}

	first, _, _ := strings.Cut(name, " ")
	bits, err := strconv.Atoi(first)
	switch {
	case err == nil && last.IsSingleIP() && 0 <= bits && bits <= last.Bits():
		return fmt.Errorf("has a name that begins with %s: if that is the network's length, write %s/%s",
			first, last.Addr(), first)
	case err == nil && bits < 0, strings.Trim(first, rangeMarks+">→:.…/") == "":
		return fmt.Errorf("has %.60q before its name: %s", first, advice)
	}
	return nil
}
