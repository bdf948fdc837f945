package remoting

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// AppendString appends s as a JSON string, the way Apache's 5.5.0 writes one: raw UTF-8, with only the
// quote, the backslash and control characters escaped.
func AppendString(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	from := 0
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst = append(dst, s[from:i]...)
		from = i + 1
		if short := strings.IndexByte(escaped, c); short >= 0 {
			dst = append(dst, '\\', escapes[short])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(dst, s[from:]...), '"')
}

// The characters that have a short escape, and the letter that stands for each.
const (
	escaped = "\"\\\b\f\n\r\t/"
	escapes = `"\bfnrt/`
)

// unescape resolves the escapes in what stood between a JSON string's quotes.
func unescape(raw string) (text string, ok bool) {
	if !strings.Contains(raw, `\`) {
		return raw, true
	}
	var b strings.Builder
	b.Grow(len(raw))
	for {
		i := strings.IndexByte(raw, '\\')
		if i < 0 {
			b.WriteString(raw)
			return b.String(), true
		}
		b.WriteString(raw[:i])
		raw = raw[i:]
		if r, ok := unicodeEscape(raw); ok {
			raw = raw[6:]
			if low, ok := unicodeEscape(raw); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
				r = utf16.DecodeRune(r, low)
				raw = raw[6:]
			}
			b.WriteRune(r)
			continue
		}
		short := strings.IndexByte(escapes, raw[1]) // a string cannot end in a lone backslash
		if short < 0 {
			return "", false
		}
		b.WriteByte(escaped[short])
		raw = raw[2:]
	}
}

func unicodeEscape(s string) (rune, bool) {
	if len(s) < 6 || s[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(n), err == nil
}

// validUTF8 replaces each malformed sequence with one U+FFFD, and cuts sequences where Java's decoder
// does, so that a damaged name is the same name here and there.
func validUTF8(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	var b strings.Builder
	b.Grow(len(s) + 2)
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 {
			size = malformedLength(s)
		}
		b.WriteRune(r)
		s = s[size:]
	}
	return b.String()
}

// malformedLength is how much of s could have been the start of a character, or is an encoded surrogate.
func malformedLength(s string) int {
	size := 1
	low := byte(0x80)
	high := byte(0xbf)
	switch c := s[0]; {
	case c == 0xe0:
		size = 3
		low = 0xa0
	case c > 0xe0 && c < 0xf0:
		size = 3
	case c == 0xf0:
		size = 4
		low = 0x90
	case c > 0xf0 && c < 0xf4:
		size = 4
	case c == 0xf4:
		size = 4
		high = 0x8f
	}
	n := 1
	for n < size && n < len(s) && s[n] >= low && s[n] <= high {
		n++
		low = 0x80
		high = 0xbf
	}
	return n
}

// excerpt shortens a caller's text for an error message.
func excerpt(s string) string {
	const most = 64
	if len(s) > most {
		return validUTF8(s[:most]) + "..."
	}
	return strings.Clone(validUTF8(s))
}
