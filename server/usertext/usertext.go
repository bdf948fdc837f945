// Package usertext reads values, lists and files as people type, paste and save them. Flags, server.Config and
// the files that they name all go through it, so they all forgive the same things.
package usertext

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"unicode"

	"golang.org/x/text/encoding"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ctrlZ is the character with which some Windows tools end a file.
const ctrlZ = '\x1a'

// Blank reports whether a character shows nothing: a space, a line end, or a mark of no width.
func Blank(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || r == ctrlZ }

// Trim drops the Blank characters around a value.
func Trim(value string) string { return strings.TrimFunc(value, Blank) }

// Split returns the items of lists, trimmed and without the empty ones. Commas, RocketMQ's semicolons, their
// Chinese forms and line ends separate items. An item may hold spaces.
func Split(lists ...string) []string {
	var items []string
	separates := func(r rune) bool { return strings.ContainsRune(",;，；\r\n", r) }
	for item := range strings.FieldsFuncSeq(strings.Join(lists, ","), separates) {
		if item = Trim(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Fields is Split for items that hold no spaces, such as addresses. Spaces then separate items too.
func Fields(lists ...string) []string {
	return Split(strings.FieldsFunc(strings.Join(lists, ","), Blank)...)
}

// ReadFile reads a file without its byte-order mark, which selects UTF-8 or UTF-16. Without one the bytes stay as
// they are, so a comment may be in GBK.
func ReadFile(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(utf.BOMOverride(encoding.Nop.NewDecoder()), raw)
	return text, err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ReadText is ReadFile for text. It makes every line end with "\n".
func ReadText(path string) (string, error) {
	decoded, err := ReadFile(path)
	if bytes.ContainsRune(decoded, 0) {
		return "", fmt.Errorf("%s is not text, or is UTF-16 without a byte-order mark: save it as UTF-8", path)
	}
	return lineEnds.Replace(strings.TrimRight(string(decoded), string(ctrlZ))), err
}
