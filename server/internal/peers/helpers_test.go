package peers_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/fleet"
	"github.com/routelog/routelog/server/internal/drainwire"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wiretest"
)

var (
	masterA = servertest.Broker("broker-a", 0, 1)
	slaveA  = servertest.Broker("broker-a", 1, 2)
	masterB = servertest.Broker("broker-b", 0, 3)
)

// patient suits a busy machine, and nodes that nothing changes meanwhile.
var patient = fleet.Options{Timeout: servertest.Patience, Recheck: time.Millisecond}

// node is a real node, and the connection that its brokers and its operator share.
type node struct {
	*servertest.Conn
	Addr string
}

func startNode(t *testing.T) node {
	n := servertest.Start(t)
	return node{n.Dial(), n.Addr}
}

func (n node) configure(properties string) {
	req := remoting.NewRequest(remoting.UpdateConfig)
	req.Body = []byte(properties)
	n.Must(req)
}

func (n node) order(topic, config string) {
	n.Must(remoting.NewRequest(remoting.PutKV, "namespace", "ORDER_TOPIC_CONFIG", "key", topic, "value", config))
}

func (n node) wipe(group string) {
	n.Must(remoting.NewRequest(remoting.WipeWritePerm, "brokerName", group))
}

func (n node) drain(group string) {
	n.Must(remoting.NewRequest(remoting.WipeWritePerm, drainwire.FieldBroker, group, drainwire.FieldDrain, "true", drainwire.FieldForce, "true"))
}

func compare(t *testing.T, o fleet.Options, addrs ...string) *fleet.Report {
	t.Helper()
	report, err := fleet.Compare(servertest.Context(t), addrs, o)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// lines writes each difference as "kind: summary [topics]", with the nodes called n1, n2 and so on.
func lines(report *fleet.Report) (list []string) {
	for _, d := range report.Differences {
		line := fmt.Sprintf("%s: %s %v", d.Kind, d.Summary, d.Topics)
		for i, n := range report.Nodes {
			line = strings.ReplaceAll(line, n.Addr, fmt.Sprint("n", i+1))
		}
		list = append(list, line)
	}
	return list
}

func wantDifferences(t *testing.T, report *fleet.Report, want ...string) {
	t.Helper()
	servertest.Equal(t, lines(report), want)
}

func wantAgreement(t *testing.T, report *fleet.Report) {
	t.Helper()
	if !report.Agree() {
		t.Errorf("no agreement: %q among %+v", lines(report), report.Nodes)
	}
}

// frozen is a node that takes connections and never answers.
func frozen(t *testing.T) string {
	return wiretest.Serve(t, servertest.AnyPort(), func(net.Conn) { <-t.Context().Done() })
}

// likeApache passes requests to a node, but for the exchange, which Apache's NameServer and the first release lack.
func likeApache(t *testing.T, addr string) string {
	return wiretest.Tap(t, addr, func(req, reply *remoting.Frame) bool {
		if req.Code == remoting.PeerExchange {
			reply.Code = remoting.NotSupported
			reply.Body = nil
		}
		return true
	})
}

// stopped is the address of a node that is down.
func stopped(t *testing.T) string {
	n := servertest.Start(t)
	n.Stop()
	return n.Addr
}

// send makes a request from a goroutine that is not the test's.
func (n node) send(t *testing.T, req *remoting.Frame) {
	if _, err := n.Do(t.Context(), req); err != nil && t.Context().Err() == nil {
		t.Error(err)
	}
}

const secret = "a-made-up-secret"

// withKeys lets a node verify the access key "reader".
func withKeys(t *testing.T, c *server.Config) {
	c.Access.KeysFile = filepath.Join(t.TempDir(), "keys")
	if err := os.WriteFile(c.Access.KeysFile, []byte("reader="+secret+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
}
