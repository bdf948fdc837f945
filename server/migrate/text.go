package migrate

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/magiconair/properties"

	"github.com/routelog/routelog/server/usertext"
)

type property struct {
	key, value string
	line       int
}

// parseProperties gives the library one logical line at a time, because it keeps no line numbers.
// An error starts with the number of its line.
func parseProperties(text string) ([]property, error) {
	var props []property
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		first := i + 1
		line := cleanLine(lines[i])
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		for continues(line) {
			line = line[:len(line)-1]
			i++
			if i < len(lines) {
				line += cleanLine(lines[i])
			}
		}
		parsed, err := loader.LoadBytes([]byte(escapeDrivePath(line)))
		if err != nil {
			return nil, fmt.Errorf("%d: want key=value, not %q%s", first, line, backslashHint(line))
		}
		for key, value := range parsed.Map() {
			props = append(props, property{key: usertext.Trim(key), value: usertext.Trim(value), line: first})
		}
	}
	return props, nil
}

func backslashHint(line string) string {
	if strings.Contains(line, `\u`) {
		return `; \u begins a Unicode escape, so write a backslash as \\`
	}
	return ""
}

var drivePath = regexp.MustCompile(`^\w+ *[=: ] *[A-Za-z]:\\[^\\]`)

// escapeDrivePath is for Apache's NameServer, which saves a Windows path without escapes: C:\users\mq.
func escapeDrivePath(line string) string {
	if drivePath.MatchString(line) {
		return strings.ReplaceAll(line, `\`, `\\`)
	}
	return line
}

// cleanLine drops the indent, and makes every kind of space a plain one. A byte that is not UTF-8
// becomes U+FFFD.
func cleanLine(line string) string {
	plain := strings.Map(func(r rune) rune {
		if usertext.Blank(r) {
			return ' '
		}
		return r
	}, line)
	plain = strings.ReplaceAll(plain, "\ufffd\\", "\ufffd") // a GBK character can end in a backslash's byte
	return strings.TrimLeft(plain, " ")
}

// continues reports whether a line ends in a backslash that is not escaped.
func continues(line string) bool {
	backslashes := len(line) - len(strings.TrimRight(line, `\`))
	return backslashes%2 == 1
}
