package guardtest

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// monitored is a healthy node that serves every metric: it has a feed, a peer, probed masters, a client and a finding.
type monitored struct {
	*servertest.Node
	peer    *servertest.Node
	masters []*servertest.Master
}

func startMonitored(t testing.TB) monitored {
	withFailover := func(c *server.Config) {
		c.Failover = server.FailoverConfig{Mode: server.FailoverOn, SuspectAfter: 3 * time.Second}
	}
	peer := servertest.Start(t, withFailover)
	node := servertest.Start(t, servertest.WithNATS, withFailover, func(c *server.Config) {
		c.Peers = server.PeersConfig{Addrs: []string{peer.Addr}, Period: 100 * time.Millisecond}
	})
	m := monitored{Node: node, peer: peer}
	for _, name := range []string{"a", "b", "c"} {
		m.masters = append(m.masters, servertest.StartMaster(t, name, nil))
	}
	for _, c := range []*servertest.Conn{node.Dial(), peer.Dial()} {
		for _, master := range m.masters {
			c.Register(master.Broker, 1, "T", "U")
		}
		c.Must(remoting.NewRequest(remoting.WipeWritePerm, "brokerName", "c"))
	}
	node.Dial().Lookup("T")

	servertest.Eventually(t, func() error {
		_, up := node.Metric(`routelog_peer_up{peer="` + peer.Addr + `"}`)
		_, disk := node.Metric("routelog_disk_used_bytes")
		return errors.Join(up, disk)
	})
	return m
}

func scrape(t testing.TB) string {
	_, metrics := startMonitored(t).Get("/metrics")
	return metrics
}

// dashboardQueries returns the queries of the dashboard's panels, with Grafana's variables still in them.
func dashboardQueries(t testing.TB) []string {
	var dashboard struct {
		Panels []struct {
			Targets []struct{ Expr string }
		}
	}
	servertest.Check(t, json.Unmarshal([]byte(read(t, "deploy/dashboard.json")), &dashboard))
	var queries []string
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no query")
	}
	return queries
}

func TestTheManualTheAlertsAndTheDashboardNameRealMetrics(t *testing.T) {
	t.Parallel()
	metrics := scrape(t)
	served := found(t, `# TYPE (routelog_\w+)`, metrics)
	listed := found(t, "`(routelog_\\w+)", read(t, "monitoring.md"))
	servertest.Equal(t, listed, served)

	pages, err := fs.Glob(os.DirFS(docs), "*.md")
	servertest.Check(t, err)
	texts := map[string]string{"the dashboard": strings.Join(dashboardQueries(t), "\n")}
	for _, page := range append(pages, "deploy/alerts.yaml", "deploy/alerts_test.yaml") {
		texts[page] = read(t, page)
	}
	for page, text := range texts {
		for _, m := range regexp.MustCompile(`\b(routelog_[a-z_]+)\b(?:\{(.*?)\})?`).FindAllStringSubmatch(text, -1) {
			series := regexp.MustCompile(`(?m)^` + m[1] + `(_count)?[{ ].*`).FindString(metrics)
			if series == "" {
				t.Errorf("%s names %s, which a node does not have", page, m[1])
			}
			for _, label := range regexp.MustCompile(`(?:^|,)(\w+)`).FindAllStringSubmatch(m[2], -1) {
				if label[1] != "instance" && !strings.Contains(series, label[1]+`="`) {
					t.Errorf("%s gives %s the label %s, which it does not have", page, m[1], label[1])
				}
			}
		}
	}
}

func TestEachAlertHasARemedyAndATest(t *testing.T) {
	want := found(t, `- alert: (\w+)`, read(t, "deploy/alerts.yaml"))
	servertest.Equal(t, found(t, "(?m)^\\| `(Routelog\\w+)` \\|", read(t, "monitoring.md")), want)
	servertest.Equal(t, found(t, `- alertname: (\w+)`, read(t, "deploy/alerts_test.yaml")), want)
}
