package servertest

import (
	"crypto/rand"
	"strings"
)

// Noise returns new text of that length. It takes its whole length in an event log, which stores repeated bytes once.
func Noise(length int) string {
	var text strings.Builder
	for text.Len() < length {
		text.WriteString(rand.Text())
	}
	return text.String()[:length]
}
