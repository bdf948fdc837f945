//go:build promtool

package guardtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
)

// prometheus is a real Prometheus that scrapes one node, and evaluates alerts.yaml as it is shipped.
type prometheus struct{ url string }

func startPrometheus(t *testing.T, target string) prometheus {
	rules, err := filepath.Abs(filepath.Join(docs, "deploy", "alerts.yaml"))
	servertest.Check(t, err)
	dir := t.TempDir()
	config := fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 500ms}
rule_files: [%q]
scrape_configs:
  - {job_name: routelog, static_configs: [{targets: [%q]}]}
`, rules, target)
	servertest.Check(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))

	addr := servertest.FreeAddr(t)
	output := new(servertest.Buffer)
	cmd := exec.Command("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address="+addr)
	cmd.Dir = dir
	cmd.Stderr = output
	servertest.StartProgram(t, cmd)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(output)
		}
	})
	return prometheus{url: "http://" + addr + "/api/v1/"}
}

func ask[Data any](p prometheus, path string) (Data, error) {
	var answer struct {
		Error string
		Data  Data
	}
	reply, err := http.Get(p.url + path)
	if err != nil {
		return answer.Data, err
	}
	defer reply.Body.Close()
	err = json.NewDecoder(reply.Body).Decode(&answer)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", reply.Status, answer.Error)
	}
	return answer.Data, err
}

// wantData fails unless a query gives some series.
func (p prometheus) wantData(query string) error {
	data, err := ask[struct{ Result []json.RawMessage }](p, "query?query="+url.QueryEscape(query))
	if err == nil && len(data.Result) == 0 {
		err = errors.New("no data")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", query, err)
	}
	return nil
}

type alertRule struct {
	Name, Health, LastError string
	Alerts                  []struct {
		State       string
		Annotations struct{ Summary string }
	}
}

// wantAlerts fails unless every rule evaluates, and just these alerts are pending or firing.
func (p prometheus) wantAlerts(want ...string) error {
	data, err := ask[struct{ Groups []struct{ Rules []alertRule } }](p, "rules")
	if err != nil {
		return err
	}
	if len(data.Groups) == 0 {
		return errors.New("no rule is loaded")
	}
	var got []string
	for _, rule := range data.Groups[0].Rules {
		if rule.Health != "ok" {
			return fmt.Errorf("the rule %s is %s: %s", rule.Name, rule.Health, rule.LastError)
		}
		if rule.Name == "RoutelogDiskLow" || rule.Name == "RoutelogSlowCommits" { // these depend on the machine
			continue
		}
		for _, alert := range rule.Alerts {
			got = append(got, fmt.Sprintf("%s %s: %s", alert.State, rule.Name, alert.Annotations.Summary))
		}
	}
	if !slices.Equal(got, want) {
		return fmt.Errorf("the alerts are %q, want %q", got, want)
	}
	return nil
}

func TestPrometheusRunsTheAlertsAndTheDashboardAgainstANode(t *testing.T) {
	node := startMonitored(t)
	instance := strings.TrimPrefix(node.HTTPURL, "http://")
	p := startPrometheus(t, instance)

	variables := strings.NewReplacer("$instance", instance, "$__rate_interval", "1m")
	for _, query := range dashboardQueries(t) {
		servertest.Eventually(t, func() error { return p.wantData(variables.Replace(query)) })
	}
	servertest.Eventually(t, func() error { return p.wantAlerts() })

	// A master hangs, and then recovers.
	node.masters[0].Freeze()
	servertest.Eventually(t, func() error {
		return p.wantAlerts("firing RoutelogMasterSuspect: The master a/0 has stopped answering probes.")
	})
	servertest.Check(t, p.wantData(`routelog_masters_suspect{action="withhold"} == 1 and on () routelog_suspicions_total == 1`))
	node.masters[0].Thaw()
	servertest.Eventually(t, func() error { return p.wantAlerts() })

	// A wiped master changes a topic, which undoes the wipe.
	for _, c := range []*servertest.Conn{node.Dial(), node.peer.Dial()} {
		c.Register(node.masters[2].Broker, 2, "T", "U")
	}
	const lifted = "firing RoutelogWipeLifted: A registration undid the wipe of c."
	servertest.Eventually(t, func() error { return p.wantAlerts(lifted) })

	node.Stop()
	servertest.Eventually(t, func() error { return p.wantData(`ALERTS{alertname="RoutelogDown",instance="` + instance + `"}`) })
}
