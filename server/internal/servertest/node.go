package servertest

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/snapshots"
)

// Node is a server in this process.
type Node struct {
	Endpoint
	Config server.Config // for the next Start
	server *server.Server
}

// Start starts a node with an empty directory, HTTP and no NATS, once edits have changed its Config.
// When the test ends it stops the node and verifies its directory.
func Start(t testing.TB, edits ...func(*server.Config)) *Node {
	t.Helper()
	n := &Node{Endpoint: newEndpoint(t)}
	n.Config = server.Config{
		Listen: AnyPort(), HTTP: AnyPort(), DataDir: t.TempDir(), Node: "test", NATS: server.NATSConfig{Off: true},
		Logger: slog.New(slog.NewTextHandler(n.Log, nil)),
	}
	for _, edit := range edits {
		edit(&n.Config)
	}
	n.Start()
	t.Cleanup(func() {
		n.Stop()
		if !t.Failed() && !n.Damaged {
			Verify(t, n.Config.DataDir)
		}
	})
	return n
}

// WithNATS is an edit for Start that embeds a NATS server.
func WithNATS(c *server.Config) { c.NATS = server.NATSConfig{Listen: AnyPort()} }

// Start starts a stopped node again, on the addresses that it had.
func (n *Node) Start() {
	n.t.Helper()
	s, err := server.Start(Context(n.t), n.Config)
	Check(n.t, err)
	n.server = s
	n.Info = s.Info()
	n.Token = n.Config.Token
	n.Config.Listen = n.Addr
	n.Config.HTTP = hostOf(n.HTTPURL)
	if n.Config.NATS.Listen != "" {
		n.Config.NATS.Listen = hostOf(n.NATSURL)
	}
}

// Stop stops the node cleanly, unless it has stopped.
func (n *Node) Stop() {
	n.t.Helper()
	if err := n.server.Close(); err != nil && !n.Damaged {
		n.t.Errorf("stopping the node: %v", err)
	}
}

// Restart is Stop, then Start.
func (n *Node) Restart() {
	n.t.Helper()
	n.Stop()
	n.Start()
}

func hostOf(url string) string {
	_, host, _ := strings.Cut(url, "://")
	return host
}

// Verify checks that a stopped node's event log is whole, and that replaying it gives each snapshot. After a
// clean stop the last of those is the live state.
func Verify(t testing.TB, dataDir string) {
	t.Helper()
	report, err := snapshots.Verify(Context(t), dataDir, snapshots.VerifyOptions{})
	if err != nil || report.Fault != nil {
		t.Errorf("verifying %s: error %v, fault %v", dataDir, err, report.Fault)
	}
}
