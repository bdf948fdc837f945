package guardtest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// from connects on loopback, with a PROXY header that names another source.
func from(t *testing.T, source, addr string) socket {
	return dial(t, "127.0.0.1", addr).send([]byte("PROXY TCP4 " + source + " 127.0.0.1 1000 9876\r\n"))
}

func awaitFindingText(t *testing.T, n *servertest.Node, want string) {
	t.Helper()
	servertest.Eventually(t, func() error {
		var got []string
		for _, f := range n.Status().Findings {
			got = append(got, fmt.Sprint(f.Severity, " ", f.Code, ": ", f.Text))
		}
		if !strings.Contains(strings.Join(got, "\n"), want) {
			return fmt.Errorf("the findings are %q, want %s", got, want)
		}
		return nil
	})
}

func TestPublicCallerOnlyLooksUpRoutes(t *testing.T) {
	t.Parallel()
	const advice = " is a public address, which may only look up routes; to allow it, start the NameServer with "
	n := servertest.Start(t, func(c *server.Config) { c.TrustedProxies = []string{"127.0.0.1"} })
	from(t, "10.0.0.1", n.Addr).must(brokerA.Register(servertest.Body(1, "T", "U")))

	stranger := from(t, "203.0.113.9", n.Addr)
	stranger.must(remoting.NewRequest(remoting.GetRoute, "topic", "T"))
	reply := stranger.ask(remoting.NewRequest(remoting.DeleteTopic, "topic", "T"))
	servertest.Equal(t, reply.Code, remoting.NoPermission)
	servertest.Equal(t, reply.Remark, "203.0.113.9"+advice+"--allow-admin private,203.0.113.9")
	awaitFindingText(t, n, "info public_refused: This node refused a request, delete topic (request 216): "+reply.Remark)
	n.Dial().WantRoute("T", routeA)

	// A broker with forceRegister=false only asks about its data version.
	brokerB := servertest.Broker("b", 0, 2)
	broker := from(t, "203.0.113.10", n.Addr)
	broker.ask(remoting.NewRequest(remoting.QueryDataVersion, "brokerName", "b"))
	broker.ask(remoting.NewRequest(remoting.GetClusterInfo))
	remark := "203.0.113.10" + advice + "--allow-brokers private,203.0.113.10"
	awaitFindingText(t, n, "warning public_refused: This node refused a request, query data version (request 322): "+remark)
	servertest.Equal(t, broker.ask(brokerB.Register(servertest.Body(1, "V", "W"))).Remark, remark)
	awaitFindingText(t, n, "warning refused: The registration of b/0 (127.0.1.2:10911) is refused: "+remark)

	n.Config.Access.Brokers = []string{"private,203.0.113.10"}
	n.Restart()
	servertest.Contains(t, n.Log.String(), remark)
	from(t, "203.0.113.10", n.Addr).must(brokerB.Register(servertest.Body(1, "V", "W")))
	from(t, "10.0.0.1", n.Addr).must(brokerA.Register(servertest.Body(1, "T", "U")))
	servertest.Eventually(t, func() error {
		if findings := fmt.Sprint(n.Status().Findings); strings.Contains(findings, "public address") {
			return fmt.Errorf("with the flag, the findings are %s", findings)
		}
		return nil
	})
}

func TestUnlistedLoadBalancerDoesNotMakeCallersPrivate(t *testing.T) {
	t.Parallel()
	n := servertest.Start(t)
	put := remoting.NewRequest(remoting.PutKV, "namespace", "n", "key", "k", "value", "v")
	from(t, "10.0.0.1", n.Addr).must(put)
	servertest.Contains(t, from(t, "203.0.113.9", n.Addr).ask(put).Remark,
		"with --trusted-proxies 127.0.0.1 --allow-admin private,203.0.113.9")
}
