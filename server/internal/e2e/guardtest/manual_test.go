package guardtest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

const docs = "../../../../docs"

func read(t testing.TB, names ...string) (text string) {
	for _, name := range names {
		contents, err := os.ReadFile(filepath.Join(docs, name))
		servertest.Check(t, err)
		text += string(contents)
	}
	return text
}

// found returns the distinct matches of a pattern's one group, sorted. There must be some.
func found(t testing.TB, pattern, text string) (matches []string) {
	t.Helper()
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		matches = append(matches, m[1])
	}
	if slices.Sort(matches); len(matches) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return slices.Compact(matches)
}

// scrape returns the metrics of a node that has a feed, a peer and a broker.
func scrape(t testing.TB) string {
	peer := servertest.Start(t)
	node := servertest.Start(t, servertest.WithNATS, func(c *server.Config) {
		c.Peers = server.PeersConfig{Addrs: []string{peer.Addr}, Period: 100 * time.Millisecond}
	})
	node.Dial().Register(brokerA, 1, "T", "U")
	node.Dial().Must(remoting.NewRequest(remoting.WipeWritePerm, "brokerName", brokerA.Name)) // some metrics need a finding
	servertest.Eventually(t, func() error {
		_, up := node.Metric(`routelog_peer_up{peer="` + peer.Addr + `"}`)
		_, disk := node.Metric("routelog_disk_used_bytes")
		return errors.Join(up, disk)
	})
	_, metrics := node.Get("/metrics")
	return metrics
}

func TestTheManualAndTheAlertsNameRealMetrics(t *testing.T) {
	metrics := scrape(t)
	served := found(t, `# TYPE (routelog_\w+)`, metrics)
	listed := found(t, "(?m)^\\| `(routelog_\\w+)", read(t, "operations.md"))
	servertest.Equal(t, strings.Join(listed, " "), strings.Join(served, " "))

	pages, err := fs.Glob(os.DirFS(docs), "*.md")
	servertest.Check(t, err)
	for _, page := range append(pages, "deploy/alerts.yaml", "deploy/alerts_test.yaml") {
		for _, m := range regexp.MustCompile(`\b(routelog_\w+)(?:\{(.*?)\})?`).FindAllStringSubmatch(read(t, page), -1) {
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
	alerts := func(pattern, name string) string { return strings.Join(found(t, pattern, read(t, name)), " ") }
	want := alerts(`- alert: (\w+)`, "deploy/alerts.yaml")
	servertest.Equal(t, alerts("(?m)^\\| `(Routelog\\w+)` \\|", "operations.md"), want)
	servertest.Equal(t, alerts(`- alertname: (\w+)`, "deploy/alerts_test.yaml"), want)
}

func TestTheManualAndTheExamplesNameRealFlags(t *testing.T) {
	help := "--help " // of the commands that these files use
	for _, command := range []string{"serve", "events"} {
		_, text := servertest.Command(t, command, "--help")
		help += text
	}
	text := read(t, "operations.md", "security.md", "deploy/routelog.service", "deploy/statefulset.yaml")
	flags := found(t, `--([a-z][a-z-]*)`, text)
	for _, variable := range found(t, `ROUTELOG_(\w+)`, text+read(t, "deploy/Dockerfile")) {
		flags = append(flags, strings.ToLower(strings.ReplaceAll(variable, "_", "-")))
	}
	for _, flag := range flags {
		if !strings.Contains(help, "--"+flag+" ") {
			t.Errorf("there is no flag --%s", flag)
		}
	}
}
