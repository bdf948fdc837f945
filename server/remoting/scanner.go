package remoting

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"
)

// scanner reads RocketMQ's JSON, which may have bare keys such as {0:1}. As in Java, a number may be
// quoted, text may be a bare number or boolean, and null stands for any value.
//
// The first error sticks and ends every loop, so callers check once, with finish.
type scanner struct {
	in      string
	at      int
	depth   int
	decoded int // bytes of memory that the caller has made of the input
	err     error
	path    string // the fields that lead to err
}

// scanBody reads body in place. What key and text return points into it: copy what is kept, as name does.
func scanBody(body []byte) *scanner { return &scanner{in: view(body)} }

func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

var (
	errNesting = fmt.Errorf("over the nesting limit of %d", maxDepth)
	errDecoded = fmt.Errorf("over the decoded size limit of %d MiB", maxDecoded>>20)
	errMissing = errors.New("is missing")
)

func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.at = len(s.in)
}

func (s *scanner) unexpected(want string) {
	if s.at == len(s.in) {
		s.fail(fmt.Errorf("ends at byte %d, where %s should be", s.at, want))
	} else {
		s.fail(fmt.Errorf("has %q at byte %d, where %s should be", s.in[s.at:s.at+1], s.at, want))
	}
}

// missing fails for a field that the object just read should have had.
func (s *scanner) missing(field string) {
	if s.err == nil {
		s.fail(errMissing)
		s.path = "." + field
	}
}

// finish checks that nothing follows the value, and returns the first error with its place in what.
func (s *scanner) finish(what string) error {
	s.peek()
	if s.at < len(s.in) {
		s.unexpected("the end")
	}
	switch {
	case s.err == nil:
		return nil
	case s.path == "":
		return fmt.Errorf("%s: %w", what, s.err)
	}
	return fmt.Errorf("%s: field %s: %w", what, s.path[1:], s.err)
}

// spend counts memory made of the input, so that a body of tiny items cannot turn into a huge value.
func (s *scanner) spend(bytes int) {
	s.decoded += bytes
	if s.decoded > maxDecoded {
		s.fail(errDecoded)
	}
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.in); s.at++ {
		if c := s.in[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

// null takes a null if one is next.
func (s *scanner) null() bool {
	if s.peek() != 'n' || !strings.HasPrefix(s.in[s.at:], "null") {
		return false
	}
	s.at += len("null")
	return true
}

// enter opens an object or an array, and reports whether it has a first item.
func (s *scanner) enter(opener, closer byte, want string) bool {
	if !s.take(opener) {
		if !s.null() {
			s.unexpected(want)
		}
		return false
	}
	if s.depth == maxDepth {
		s.fail(errNesting)
	}
	if s.err != nil || s.take(closer) {
		return false
	}
	s.depth++
	return true
}

// more reports whether another item follows, and otherwise closes the object or array.
func (s *scanner) more(closer byte) bool {
	if s.take(',') {
		return true
	}
	if !s.take(closer) {
		s.unexpected("a comma or " + string(closer))
	}
	s.depth--
	return false
}

// object calls member with each key, and member must read the value.
func (s *scanner) object(member func(key string)) {
	for ok := s.enter('{', '}', "an object"); ok; ok = s.more('}') {
		s.member(member)
	}
}

func (s *scanner) member(read func(key string)) {
	var key string
	if s.peek() == '"' {
		key = s.quoted()
	} else {
		key = s.bare("a key")
	}
	if !s.take(':') {
		s.unexpected("a colon")
		return
	}
	read(key)
	if s.err != nil {
		s.path = "." + excerpt(key) + s.path
	}
}

// array calls item, which must read a value, once for each.
func (s *scanner) array(item func()) {
	for ok := s.enter('[', ']', "a list"); ok; ok = s.more(']') {
		item()
	}
}

// Classes of bytes.
const (
	plain  = 1 << iota // stands for itself in a string
	inBare             // may be part of a number, a keyword or a bare key
)

var classes = func() (table [256]uint8) {
	for c := range byte(0x80) {
		if c != '"' && c != '\\' {
			table[c] = plain
		}
		if c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c == '+' || c == '-' || c == '.' || c == '_' {
			table[c] |= inBare
		}
	}
	return table
}()

// span returns the length of the run of one class that starts s.
func span(s string, class uint8) int {
	i := 0
	for i < len(s) && classes[s[i]]&class != 0 {
		i++
	}
	return i
}

func (s *scanner) bare(want string) string {
	rest := s.in[s.at:]
	n := span(rest, inBare)
	if n == 0 {
		s.unexpected(want)
	}
	s.at += n
	return rest[:n]
}

// raw takes a string and returns what stands between its quotes, and whether that is already its value.
func (s *scanner) raw() (raw string, isPlain bool) {
	rest := s.in[s.at+1:]
	first := span(rest, plain)
	for i := first; i < len(rest); i++ {
		switch rest[i] {
		case '"':
			s.at += i + 2
			return rest[:i], i == first
		case '\\':
			i++
		}
	}
	s.at = len(s.in)
	s.unexpected("a closing quote")
	return "", true
}

func (s *scanner) quoted() string {
	raw, isPlain := s.raw()
	if isPlain {
		return raw
	}
	if len(raw) > MaxHeader { // decoding may triple it, and nothing that is kept is this long
		s.fail(nameTooLong(len(raw)))
		return ""
	}
	text, ok := unescape(validUTF8(raw))
	if !ok {
		s.fail(fmt.Errorf("has a bad escape in the string that ends at byte %d", s.at))
	}
	return text
}

func (s *scanner) skip() {
	switch s.peek() {
	case '"':
		s.raw()
	case '{':
		s.object(func(string) { s.skip() })
	case '[':
		s.array(s.skip)
	default:
		start := s.at
		word := s.bare("a value")
		if word != "" && word != "true" && word != "false" && word != "null" && strings.Trim(word, "0123456789+-.eE") != "" {
			s.at = start
			s.unexpected("a value")
		}
	}
}
