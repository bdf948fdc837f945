package settings

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/usertext"
)

// Value is one setting, under the name of its flag.
type Value struct {
	name   string
	text   string
	unsure bool // its file cannot be read, so the node goes on with what it had
}

// Text returns a setting of one value, which must not be a secret.
func Text(name, text string) Value { return Value{name: name, text: strings.ToValidUTF8(text, "?")} }

// List returns a setting of several entries, none of which may be a secret.
func List(name string, entries []string) Value {
	return Text(name, strings.Join(entries, event.ListSeparator))
}

// Certificates returns a setting that names a PEM file: its path, and the start of each certificate's fingerprint.
// A key in the same file is left out.
func Certificates(name, path string) Value {
	if path == "" {
		return Text(name, "")
	}
	entries := []string{path}
	content, _ := usertext.ReadFile(path) // then it has no certificate
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			entries = append(entries, fmt.Sprintf("sha256:%.8x", sha256.Sum256(block.Bytes)))
		}
	}
	value := List(name, entries)
	value.unsure = len(entries) == 1
	return value
}
