package access

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readSecrets reads lines of ACCESSKEY=SECRET. Its errors give a line's number and never its text.
func readSecrets(path string) (map[string]string, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	secrets, err := parseSecrets(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return secrets, nil
}

func textLines(raw []byte) ([]string, error) {
	// A byte-order mark selects UTF-8 or UTF-16. Without one, comments may be in any ASCII-based encoding.
	text, _, err := transform.String(xunicode.BOMOverride(encoding.Nop.NewDecoder()), string(raw))
	if err != nil || strings.ContainsRune(text, 0) {
		return nil, errors.New("is not text: save it as UTF-8")
	}
	return strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n"), nil
}

func parseSecrets(raw []byte) (map[string]string, error) {
	lines, err := textLines(raw)
	if err != nil {
		return nil, err
	}
	secrets := map[string]string{}
	for i, line := range lines {
		line = strings.TrimFunc(line, blank)
		if line == "" || line[0] == '#' {
			continue
		}
		key, secret, err := parseSecret(line)
		if earlier, ok := secrets[key]; ok && earlier != secret {
			err = errors.New("gives another secret for a key of an earlier line")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d %w", i+1, err)
		}
		secrets[key] = secret
	}
	if len(secrets) == 0 {
		return nil, errors.New("holds no ACCESSKEY=SECRET line")
	}
	return secrets, nil
}

// blank also covers the invisible characters that come along when text is pasted or files are joined.
func blank(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || r == 0x1a }

func parseSecret(line string) (key, secret string, err error) {
	key, secret, _ = strings.Cut(line, "=")
	key = strings.TrimFunc(key, blank)
	secret = strings.TrimFunc(secret, blank)
	quoted := len(secret) >= 2 && (secret[0] == '"' || secret[0] == '\'') && secret[len(secret)-1] == secret[0]
	if quoted {
		secret = secret[1 : len(secret)-1]
	}
	switch {
	case !utf8.ValidString(line) || strings.ContainsRune(line, utf8.RuneError):
		return "", "", errors.New("is not UTF-8: save the file as UTF-8")
	case key == "" || secret == "" || strings.ContainsFunc(key, blank) || strings.ContainsAny(key, `,;:"'`):
		return "", "", errors.New("is not ACCESSKEY=SECRET")
	case !quoted && (strings.ContainsFunc(secret, blank) || strings.ContainsAny(secret, "“”‘’")):
		return "", "", errors.New("has spaces or curly quotes in its secret: put straight quotes around the secret, and a comment on a line of its own")
	}
	return key, secret, nil
}
