//go:build apache && unix

package apachetest

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// binary is the routelog command, built for this run.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "apachetest")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "routelog")
	if out, err := exec.Command("go", "build", "-o", binary, "github.com/routelog/routelog/cmd/routelog").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building routelog: %v\n%s", err, out))
	}
	// A few JVMs at a time, however many cores there are. -parallel is read later, so it still wins.
	if err := flag.Set("test.parallel", "2"); err != nil {
		panic(err)
	}
	m.Run()
}

// node is routelog as an operator runs it. It keeps its addresses when it is started again.
type node struct {
	*process
	t                         *testing.T
	addr, http, nats, dataDir string
	flags                     []string
}

// newNode starts nothing yet.
func newNode(t *testing.T, flags ...string) *node {
	port := freePort()
	return &node{t: t, addr: loopback(port), http: loopback(port - 1), nats: loopback(port + 1), dataDir: t.TempDir(), flags: flags}
}

func startRoutelog(t *testing.T, flags ...string) *node {
	t.Helper()
	n := newNode(t, flags...)
	n.start()
	return n
}

func (n *node) start() {
	n.t.Helper()
	n.startWith(append([]string{"--listen", n.addr}, n.flags...)...)
}

// startWith leaves it to flags to make the node listen on its address.
func (n *node) startWith(flags ...string) {
	n.t.Helper()
	args := []string{"serve", "--data-dir", n.dataDir, "--http", n.http}
	if !slices.Contains(flags, "--no-nats") {
		args = append(args, "--nats-listen", n.nats)
	}
	n.process = start(n.t, exec.Command(binary, append(args, flags...)...))
	n.await(func() error {
		response, err := http.Get("http://" + n.http + "/readyz")
		if err == nil && response.Body.Close() == nil && response.StatusCode != http.StatusOK {
			err = errors.New(response.Status)
		}
		return err
	})
}

// cli runs a command that asks the node, and must succeed.
func (n *node) cli(args ...string) string {
	n.t.Helper()
	return routelog(n.t, 0, append(args, "--server", "http://"+n.http)...)
}

// verify checks that what real callers left in the log replays to the node's snapshots.
func (n *node) verify() { n.cli("verify") }

// routelog runs a command that must exit with a status, and returns what it printed.
func routelog(t *testing.T, status int, args ...string) string {
	t.Helper()
	cmd := exec.Command(binary, args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("routelog %v: want status %d, got %v\n%s", args, status, err, out)
	}
	return string(out)
}
