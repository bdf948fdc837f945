package faulttest

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// self is the test binary, which also plays two parts as a child process.
var self, _ = os.Executable()

func TestMain(m *testing.M) {
	var err error
	switch {
	case slices.Index(os.Args, trapArg) == 1:
		err = enterTrap(os.Args[2:])
	case slices.Index(os.Args, workArg) == 1:
		err = work(os.Args[2], len(os.Args) > 3)
	default:
		testing.Init()
		_ = flag.Set("test.parallel", "8") // many of the tests wait out the node's timeouts
		servertest.Main(m)
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func putKV(key, value string) *remoting.Frame {
	return remoting.NewRequest(remoting.PutKV, "namespace", "n", "key", key, "value", value)
}

func getKV(c *servertest.Conn, key string) string {
	return c.Ask(remoting.NewRequest(remoting.GetKV, "namespace", "n", "key", key)).Fields.Get("value")
}

// wantCommand runs routelog, which must end with a status and print each of some words.
func wantCommand(t *testing.T, status int, words []string, args ...string) {
	t.Helper()
	got, out := servertest.Command(t, args...)
	if got != status || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(out, w) }) {
		t.Fatalf("routelog %s: want status %d and %q, got status %d and:\n%s", args[0], status, words, got, out)
	}
}

func awaitRecording(t *testing.T, p *servertest.Process) {
	t.Helper()
	servertest.Eventually(t, func() error {
		if live := p.Status().Live; !live.Recording {
			return errors.New(live.Reason)
		}
		return nil
	})
}
