//go:build apache && unix

package apachetest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// lastRelease is the commit to upgrade from.
const lastRelease = "7a54d32"

// release is the path of the last release's routelog.
type release string

// buildRelease builds the last release from Git's history, unless LAST_RELEASE_BINARY names a build of it.
func buildRelease(t *testing.T) release {
	if path := os.Getenv("LAST_RELEASE_BINARY"); path != "" {
		return release(path)
	}
	dir := t.TempDir()
	const script = `git -C "$(git rev-parse --show-toplevel)" archive "$1" | tar -x -C "$2" && cd "$2" && go build -buildvcs=false ./cmd/routelog`
	if out, err := exec.Command("sh", "-c", script, "sh", lastRelease, dir).CombinedOutput(); err != nil {
		t.Fatalf("building commit %s: %v\n%s", lastRelease, err, out)
	}
	return release(filepath.Join(dir, "routelog"))
}

// launch is a Process's Launch.
func (r release) launch(cmd *exec.Cmd) error {
	cmd.Path = string(r)
	return cmd.Start()
}

// run runs a command that must exit with a status, and returns what it printed.
func (r release) run(t *testing.T, want int, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(servertest.Context(t), string(r), args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != want {
		t.Fatalf("%s %v: want status %d, got %v\n%s", lastRelease, args, want, err, out)
	}
	return string(out)
}

// TestUpgrade takes three nodes to this build, by SIGTERM and by kill -9, under a producer.
func TestUpgrade(t *testing.T) {
	t.Parallel()
	old := buildRelease(t)
	nodes := []*node{newNode(t), newNode(t), newNode(t)}
	addrs := []string{nodes[0].addr, nodes[1].addr, nodes[2].addr}
	for i, n := range nodes {
		n.Flags = []string{"--node", fmt.Sprint("ns-", i), "--peers", strings.Join(addrs, ","), "--peers-period", "1s", "--allow-admin", "127.0.0.0/8"}
		n.Launch = old.launch
		n.Start()
	}
	broker := startBroker(t, v5, strings.Join(addrs, ";"), "broker-a")
	admin := startDriver(t, v5)
	createTopic(t, admin, addrs[0], "orders", broker)
	for _, addr := range addrs {
		dial(t, addr).awaitRoute("orders", broker.addr)
	}

	producer := startSteady(t, addrs)
	replace := func(n *node, kill bool) {
		before := n.Dial()
		route := before.Lookup("orders")
		value := fmt.Sprint(producer.sends())
		before.Must(remoting.NewRequest(remoting.PutKV, "namespace", "n", "key", "k", "value", value))
		if kill {
			n.Kill()
		} else {
			servertest.Equal(t, n.Stop(), 0)
		}
		producer.awaitSends()
		n.Launch = (*exec.Cmd).Start
		n.Start()

		// The node answers from its own data directory, at once, and a new producer can use that answer.
		after := n.Dial()
		servertest.Equal(t, n.Peer, "")
		servertest.Equal(t, after.Lookup("orders"), route)
		servertest.Equal(t, after.Must(remoting.NewRequest(remoting.GetKV, "namespace", "n", "key", "k")).Fields.Get("value"), value)
		admin.send(n.addr, "orders", "key")
		producer.awaitSends()
	}

	for i, n := range nodes {
		replace(n, i == 1)
	}
	all := strings.Join([]string{nodes[0].HTTPURL, nodes[1].HTTPURL, nodes[2].HTTPURL}, ",")
	eventually(t, func() error { return contains(routelog(t, 0, "verify", "--server", all), "Each history is whole") })

	producer.wantNoFailure()
	for _, n := range nodes {
		if removals := n.Events("broker.expired", "channel.closed"); len(removals) > 0 {
			t.Errorf("%s lost the broker: %s", n.Node, removals[0].Summary)
		}
	}
	wantRefusedUntouched(t, old, nodes[0])
}

// wantRefusedUntouched checks that the last release turns down what this build has written.
func wantRefusedUntouched(t *testing.T, old release, n *node) {
	backup := filepath.Join(t.TempDir(), "backup")
	n.cli("backup", backup)
	n.Kill()

	events := routelog(t, 0, "events", "--data-dir", n.DataDir, "--json")
	served := old.run(t, 1, "serve", "--data-dir", n.DataDir, "--listen", n.addr, "--http", "127.0.0.1:0", "--no-nats")
	servertest.Contains(t, served, "newer")
	servertest.Contains(t, old.run(t, 1, "restore", backup, "--data-dir", t.TempDir()), "newer")
	servertest.Equal(t, routelog(t, 0, "events", "--data-dir", n.DataDir, "--json"), events)
}
