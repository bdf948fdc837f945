package access

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/routelog/routelog/server/usertext"
)

// readSecrets reads lines of ACCESSKEY=SECRET. Its errors give a line's number and never its text.
func readSecrets(path string) (map[string]string, error) {
	lines, err := readLines(path)
	if err != nil {
		return nil, err
	}
	secrets, err := parseSecrets(lines)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return secrets, nil
}

// readLines reads a text file.
func readLines(path string) ([]string, error) {
	text, err := usertext.ReadText(path)
	return strings.Split(text, "\n"), err
}

func parseSecrets(lines []string) (map[string]string, error) {
	secrets := map[string]string{}
	for i, line := range lines {
		line = usertext.Trim(line)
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

func parseSecret(line string) (key, secret string, err error) {
	key, secret, _ = strings.Cut(line, "=")
	key = usertext.Trim(key)
	secret = usertext.Trim(secret)
	quoted := len(secret) >= 2 && (secret[0] == '"' || secret[0] == '\'') && secret[len(secret)-1] == secret[0]
	if quoted {
		secret = secret[1 : len(secret)-1]
	}
	switch {
	case !utf8.ValidString(line) || strings.ContainsRune(line, utf8.RuneError):
		return "", "", errors.New("is not UTF-8: save the file as UTF-8")
	case key == "" || secret == "" || strings.ContainsFunc(key, usertext.Blank) || strings.ContainsAny(key, `,;:"'`):
		return "", "", errors.New("is not ACCESSKEY=SECRET")
	case !quoted && (strings.ContainsFunc(secret, usertext.Blank) || strings.ContainsAny(secret, "“”‘’")):
		return "", "", errors.New("has spaces or curly quotes in its secret: put straight quotes around the secret, " +
			"and a comment on a line of its own")
	}
	return key, secret, nil
}
