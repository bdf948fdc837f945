package migrate

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/simplifiedchinese"
	utf "golang.org/x/text/encoding/unicode"
)

// readText returns a file without its byte-order mark, from UTF-16 if it is in that, and with every
// line ending as "\n". Other bytes stay as they are, so the result may not be UTF-8.
func readText(path string) (string, error) {
	b, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	if order, ok := utf16Order(b); ok {
		if b, err = utf.UTF16(order, utf.UseBOM).NewDecoder().Bytes(b); err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
	}
	if bytes.IndexByte(b, 0) >= 0 {
		return "", fmt.Errorf("%s is not text in UTF-8, UTF-16 or GBK: it has NUL bytes", path)
	}
	// Some Windows tools end a file with Ctrl-Z.
	text := strings.TrimRight(strings.TrimLeft(string(b), "\ufeff"), "\x1a")
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), nil
}

// utf16Order goes by the byte-order mark, or by a first character that is ASCII.
func utf16Order(b []byte) (utf.Endianness, bool) {
	switch {
	case len(b) < 2:
	case b[0] == 0xff && b[1] == 0xfe, b[0] != 0 && b[1] == 0:
		return utf.LittleEndian, true
	case b[0] == 0xfe && b[1] == 0xff, b[0] == 0 && b[1] != 0:
		return utf.BigEndian, true
	}
	return utf.BigEndian, false
}

type property struct {
	key, value string
	line       int
}

// parseProperties gives the library one logical line at a time, because it keeps no line numbers.
// An error starts with the number of its line.
func parseProperties(text string) ([]property, error) {
	var props []property
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		first, line := i+1, cleanLine(lines[i])
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		for continues(line) {
			line = line[:len(line)-1]
			if i++; i < len(lines) {
				line += cleanLine(lines[i])
			}
		}
		loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
		parsed, err := loader.LoadBytes([]byte(line))
		if err != nil {
			// Apache's NameServer saves Windows paths unescaped, and C:\users is no Unicode escape.
			parsed, err = loader.LoadBytes([]byte(strings.ReplaceAll(line, `\`, `\\`)))
		}
		if err != nil {
			return nil, fmt.Errorf("%d: want key=value, not %q", first, line)
		}
		for key, value := range parsed.Map() {
			props = append(props, property{trim(key), trim(value), first})
		}
	}
	return props, nil
}

// cleanLine drops the indent and makes every kind of space a plain one. The second byte of a GBK
// character can be a backslash, so such a line has to be decoded before anything looks at it.
func cleanLine(line string) string {
	if !utf8.ValidString(line) {
		line, _ = simplifiedchinese.GB18030.NewDecoder().String(line) // bad bytes become U+FFFD, not errors
	}
	return strings.TrimLeft(strings.Map(func(r rune) rune {
		if blank(r) {
			return ' '
		}
		return r
	}, line), " ")
}

func continues(line string) bool {
	return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1
}

func trim(s string) string { return strings.TrimFunc(s, blank) }

func blank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' }
