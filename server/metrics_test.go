package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/routelog/routelog/server"
	st "github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func TestMetricsFollowWhatHappens(t *testing.T) {
	t.Parallel()
	n := st.Start(t, st.WithNATS)
	c := n.Dial()
	for _, b := range []remoting.Broker{masterA, slaveA, masterB} {
		c.Register(b, 1, "T", "U")
	}
	c.Must(masterA.Unregister())
	for _, name := range []string{"a", "b"} {
		c.Must(remoting.NewRequest(remoting.WipeWritePerm, "brokerName", name))
	}
	c.Register(masterB, 2, "T", "U", "V")
	c.Lookup("T")
	c.Lookup("absent")
	for code := range remoting.Code(50) {
		c.Ask(remoting.NewRequest(5000 + code))
	}
	for series, want := range map[string]float64{
		`routelog_requests_total{code="103",reply="0"}`:        4,
		`routelog_requests_total{code="105",reply="17"}`:       1,
		`routelog_requests_total{code="other",reply="3"}`:      50,
		`routelog_request_duration_seconds_count{code="105"}`:  2,
		`routelog_broker_removals_total{cause="unregistered"}`: 1,
		`routelog_brokers{role="master"}`:                      1,
		`routelog_brokers{role="slave"}`:                       1,
		`routelog_findings{code="masterless",severity="info"}`: 1,
		"routelog_route_misses_total":                          1,
		"routelog_groups_masterless":                           1,
		"routelog_groups_wiped":                                1,
		"routelog_wipes_total":                                 2,
		"routelog_wipes_lifted_total":                          1,
		"routelog_topics":                                      3,
		"routelog_log_position":                                8,
		"routelog_commit_duration_seconds_count":               8,
		"routelog_recording":                                   1,
		"routelog_feed_lag_events":                             0,
		"routelog_connections":                                 1,
	} {
		n.AwaitMetric(series, want)
	}
	_, body := n.Get("/metrics")
	problems, err := promlint.New(strings.NewReader(body)).Lint()
	st.Check(t, err)
	st.Equal(t, problems, nil)

	n.Restart()
	n.AwaitMetric("routelog_brokers_recovered", 2)
	st.Contains(t, n.Log.String(), `msg="broker removed" cluster=prod broker=a id=0 addr=127.0.1.1:10911 topics=2 event=broker.unregistered`, "write permission wiped")
}

func TestMetricsNameALostBrokerUntilItReturns(t *testing.T) {
	t.Parallel()
	const labels = `{addr="127.0.1.1:10911",broker="a",broker_cluster="prod",id="0"}`
	const unrouted = `routelog_finding_active{code="topic_unrouted",severity="critical",subject="T"}`
	n := st.Start(t)
	n.Dial().Register(masterB, 1, "U", "V")
	c := n.Dial()
	c.Register(masterA, 1, "T", "U")
	n.AwaitMetric("routelog_broker_up"+labels, 1)

	n.Dial().Lookup("T")
	st.Check(t, c.Close())
	n.AwaitMetric("routelog_broker_up"+labels, 0)
	n.AwaitMetric(`routelog_findings{code="broker_lost",severity="warning"}`, 1)
	n.AwaitMetric(unrouted, 1)
	n.AwaitMetric(`routelog_brokers{role="master"}`, 1)
	if silent, err := n.Metric("routelog_broker_silent_seconds" + labels); silent <= 0 {
		t.Errorf("it has been silent for %v s: %v", silent, err)
	}

	c = n.Dial()
	c.Register(masterA, 1, "T", "U")
	n.AwaitMetric("routelog_broker_up"+labels, 1)
	c.Must(masterA.Unregister())
	st.Eventually(t, func() error {
		if _, body := n.Get("/metrics"); strings.Contains(body, labels) {
			return fmt.Errorf("a broker that said goodbye is still in:\n%s", body)
		}
		return nil
	})
}

func TestTheMetricsPortShowsNoHistory(t *testing.T) {
	t.Parallel()
	n := st.Start(t, func(c *server.Config) { c.MetricsListen = st.AnyPort() })
	for _, url := range []string{n.HTTPURL, n.MetricsURL} {
		port := n.Endpoint
		port.HTTPURL = url
		for path, shared := range map[string]bool{"/metrics": true, "/healthz": true, "/readyz": true, "/v1/status": false, "/": false} {
			if status, _ := port.Get(path); (status == http.StatusOK) != (shared || url == n.HTTPURL) {
				t.Errorf("%s%s: status %d", url, path, status)
			}
		}
	}
}
