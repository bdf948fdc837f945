package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/health"
)

// render returns what Prometheus would read of a report.
func render(t *testing.T, report health.Report) string {
	t.Helper()
	return collect(t, func(s scrape) {
		s.findings(report)
		s.eachBroker(report.Brokers)
	})
}

func collect(t *testing.T, send func(scrape)) string {
	t.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(func(ch chan<- prometheus.Metric) { send(ch) }))
	reply := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/", nil))
	if reply.Code != http.StatusOK {
		t.Fatalf("status %d: %s", reply.Code, reply.Body)
	}
	return reply.Body.String()
}

func TestBrokersInTroubleAreNeverTheOnesLeftOut(t *testing.T) {
	var report health.Report
	for i := range MaxBrokers + 5 {
		report.Brokers = append(report.Brokers, health.Broker{Broker: event.Broker{Name: fmt.Sprint("well-", i)}})
	}
	report.Brokers = append(report.Brokers,
		health.Broker{Broker: event.Broker{Name: "silent"}, Silent: true},
		health.Broker{Broker: event.Broker{Name: "lost"}, Loss: new(health.Loss)})
	text := render(t, report)
	if n := strings.Count(text, "\nroutelog_broker_up{"); n != MaxBrokers {
		t.Errorf("%d brokers have a series", n)
	}
	for _, want := range []string{
		`routelog_broker_up{addr="",broker="lost",broker_cluster="",id="0"} 0`,
		`routelog_broker_up{addr="",broker="silent",broker_cluster="",id="0"} 1`,
		"routelog_brokers_omitted 7",
	} {
		if !strings.Contains(text, want+"\n") {
			t.Errorf("there is no %s", want)
		}
	}
}

func TestRepeatedAndOddSubjectsDoNotFailTheScrape(t *testing.T) {
	finding := health.Finding{Code: health.BadName, Severity: health.Warning, Subject: "a\"} 1\n订单"}
	broker := health.Broker{Broker: event.Broker{Name: finding.Subject}}
	text := render(t, health.Report{Findings: []health.Finding{finding, finding}, Brokers: []health.Broker{broker, broker}})
	if n := strings.Count(text, `"a\"} 1\n订单"`); n != 3 {
		t.Errorf("the name is in %d series of:\n%s", n, text)
	}
}

func TestHarmlessDifferencesAreNotCounted(t *testing.T) {
	peer := history.Peer{Addr: "b", Checked: time.Now(), Differences: []history.Difference{{Harmless: true}, {}, {Harmless: true}}}
	text := collect(t, func(s scrape) { s.live(history.Live{Peers: []history.Peer{peer}}) })
	if !strings.Contains(text, `routelog_peer_differences{peer="b"} 1`+"\n") {
		t.Error(text)
	}
}
