// Package feedtest holds what the feed's tests need beyond servertest: outside NATS servers, and
// subscribers that remember what they saw. Its own tests are those that run the routelog command.
package feedtest

import (
	"fmt"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
)

// Settle waits until NATS has stored all that a node has to publish. Before a first subscriber, that is nothing.
func Settle(t testing.TB, node *servertest.Endpoint) {
	t.Helper()
	servertest.Eventually(t, func() error {
		f := node.Status().Live.Feed
		return Unless(f.Connected && f.Lag == 0 && f.Error == "", "the feed of %s is %+v", node.Node, f)
	})
}

// Unless returns nil if ok, and otherwise the error that the rest describes.
func Unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// Names returns n numbered names.
func Names(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%05d", prefix, i)
	}
	return names
}
