//go:build apache && unix

package apachetest

import (
	"net/netip"
	"os/exec"
	"testing"
	"time"

	"github.com/routelog/routelog/server/internal/servertest"
)

// TestDrainWaitsForClientsBehindAProxy has a new proxy, and a producer that gets its routes from it every 30 s.
func TestDrainWaitsForClientsBehindAProxy(t *testing.T) {
	t.Parallel()
	node := startRoutelog(t)
	a := startBroker(t, v5, node.addr, "broker-a")
	b := startBroker(t, v5, node.addr, "broker-b")
	admin := startDriver(t, v5)
	dialAsTool(t, node.addr).awaitRoute("TBW102", a.addr, b.addr)
	admin.expect(node.addr, "updateTopic -c DefaultCluster -t orders -a +message.type=NORMAL", "success")
	dialAsTool(t, node.addr).awaitRoute("orders", a.addr, b.addr)
	admin.Kill()

	proxy := startProxy(t, node.addr)
	proxy.awaitOutput("startup successfully")
	remotingPort := int(netip.MustParseAddrPort(proxy.addr).Port()) + 1
	producer := startSender(t, v5, loopback(remotingPort), "orders", 30*time.Second)
	producer.await(time.Time{}, 5, "sent broker-a")

	// The limit is well below the three minutes for which a node remembers the proxy's first lookups.
	args := []string{"drain", "broker-a", "--nodes", node.addr, "--wait", "--wait-timeout", "110s"}
	drain := start(t, exec.Command(servertest.Binary(t), args...))
	<-drain.Exited()
	done := time.Now()
	t.Log(drain.printed())
	servertest.Equal(t, drain.Wait(), 0)
	producer.await(done, 20, "sent broker-b")
	servertest.Equal(t, len(producer.logged(done, "sent broker-a")), 0)
	sent := producer.logged(time.Time{}, "sent broker-a")
	t.Logf("the last send to broker-a came %v before the end", done.Sub(sent[len(sent)-1]))
}
