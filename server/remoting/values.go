package remoting

import (
	"fmt"
	"strconv"
	"strings"
)

// text reads any value as a string: "" for null, and the source of what is not quoted.
func (s *scanner) text() string {
	if s.peek() == '"' {
		return s.quoted()
	}
	if s.null() {
		return ""
	}
	start := s.at
	s.skip()
	if s.err != nil {
		return ""
	}
	return validUTF8(s.in[start:s.at])
}

func nameTooLong(n int) error {
	return fmt.Errorf("%d bytes are over the name length limit of %d", n, MaxName)
}

// keep returns a copy of a name.
func (s *scanner) keep(name string) string {
	if len(name) > MaxName {
		s.fail(nameTooLong(len(name)))
		return ""
	}
	s.spend(len(name) + 16)
	return strings.Clone(name)
}

func (s *scanner) name() string { return s.keep(s.scalar("a name")) }

// names reads a list of names. It returns nil only for null.
func (s *scanner) names() []string {
	if s.null() {
		return nil
	}
	names := []string{}
	s.array(func() {
		s.spend(48) // a growing list leaves copies behind
		names = append(names, s.name())
	})
	return names
}

// scalar is text for a value that may not be an object or a list.
func (s *scanner) scalar(want string) string {
	if c := s.peek(); c == '{' || c == '[' {
		s.unexpected(want)
	}
	return s.text()
}

func (s *scanner) int32() int32 { return int32(s.integer(32)) }
func (s *scanner) int64() int64 { return s.integer(64) }

func (s *scanner) integer(bits int) int64 {
	if s.peek() == '"' {
		return s.parseInt(s.quoted(), bits)
	}
	if s.null() {
		return 0
	}
	return s.parseInt(s.bare("a number"), bits)
}

func (s *scanner) parseInt(text string, bits int) int64 {
	var n int64
	short := text != "" && len(text) < 10
	for i := 0; short && i < len(text); i++ {
		digit := text[i] - '0'
		n = n*10 + int64(digit)
		short = digit < 10
	}
	if short {
		return n
	}
	n, err := strconv.ParseInt(text[:min(len(text), 32)], 10, bits) // the error would copy all of it
	if err != nil || len(text) > 32 {
		s.fail(fmt.Errorf("%q is not a %d-bit integer", excerpt(text), bits))
	}
	return n
}

func (s *scanner) bool() bool {
	text := s.scalar("true or false")
	if text != "true" && text != "false" && text != "" {
		s.fail(fmt.Errorf("%q is neither true nor false", excerpt(text)))
	}
	return text == "true"
}
