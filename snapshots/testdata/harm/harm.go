// Package harm damages files, for the tests of a data directory and of a whole server.
package harm

import (
	"bytes"
	"os"
	"testing"
)

// Way turns a file's bytes into others. Nil is a deletion.
type Way func([]byte) []byte

// Ways lists every way, by name.
var Ways = map[string]Way{
	"deleted":   func([]byte) []byte { return nil },
	"emptied":   func([]byte) []byte { return []byte{} },
	"cut short": func(b []byte) []byte { return b[:len(b)/2] },
	"overwritten": func(b []byte) []byte {
		copy(b, bytes.Repeat([]byte{0xa5}, 4096))
		return b
	},
	"flipped": func(b []byte) []byte {
		for i := len(b) / 3; i < len(b); i += 61 {
			b[i] ^= 0x40
		}
		return b
	},
}

// Flip changes one bit of the byte at an offset.
func Flip(offset int) Way {
	return func(b []byte) []byte {
		b[offset] ^= 1
		return b
	}
}

// File damages a file, and returns what it then holds.
func File(t testing.TB, path string, way Way) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	content = way(content)
	if content == nil {
		err = os.Remove(path)
	} else {
		err = os.WriteFile(path, content, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return content
}
