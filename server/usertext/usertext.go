// Package usertext reads values, lists and files as people type, paste and save them. Flags, server.Config and
// the files that they name all go through it, so they all forgive the same things.
package usertext

import (
	"errors"
	"os"
	"strings"
	"unicode"

	"golang.org/x/text/encoding"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ctrlZ is the character with which some Windows tools end a file.
const ctrlZ = 0x1a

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

// decode removes a byte-order mark, which selects UTF-8 or UTF-16. Without one the bytes stay as they are, so a
// comment may be in GBK.
func decode(raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(utf.BOMOverride(encoding.Nop.NewDecoder()), raw)
	return text, err
}

// ReadFile reads a file that may begin with a byte-order mark.
func ReadFile(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return decode(raw)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Text decodes the contents of a text file, and makes every line end with "\n". The error completes a sentence
// that begins with the file's name.
func Text(raw []byte) (string, error) {
	decoded, err := decode(raw)
	text := strings.TrimRight(string(decoded), string(rune(ctrlZ)))
	if err != nil || strings.ContainsRune(text, 0) {
		return "", errors.New("is not text, or is UTF-16 without a byte-order mark: save it as UTF-8")
	}
	return lineEnds.Replace(text), nil
}
