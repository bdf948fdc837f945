package servertest

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/routelog/routelog/server/remoting"
)

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test, and lets it go on, if two values differ.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// Contains fails the test, and lets it go on, unless text holds every part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// WantReply checks a reply's code, and that its remark holds every part.
func WantReply(t testing.TB, reply *remoting.Frame, code remoting.Code, parts ...string) {
	t.Helper()
	if reply.Code != code {
		t.Errorf("got code %d with %q, want code %d", reply.Code, reply.Remark, code)
	}
	Contains(t, reply.Remark, parts...)
}
