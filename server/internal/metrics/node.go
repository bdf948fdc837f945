package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/probe"
	"github.com/routelog/routelog/server/internal/transport"
	"github.com/routelog/routelog/server/internal/version"
	"github.com/routelog/routelog/snapshots"
)

// Node is a node as it stands.
type Node struct {
	Store   *snapshots.Store
	State   *projections.State
	Live    history.Live
	Port    transport.Stats
	Health  health.Report
	Probes  probe.Status
	Clients []lookups.VersionCount
}

type nodeCollector struct {
	observe func() Node
}

// Describe sends nothing, since some series exist only with NATS or peers.
func (*nodeCollector) Describe(chan<- *prometheus.Desc) {}

func (c *nodeCollector) Collect(ch chan<- prometheus.Metric) {
	n := c.observe()
	out := scrape(ch)
	out.gauge("routelog_topics", "Topics that have a route.", float64(n.State.TopicCount()))
	out.build(version.Get())
	out.findings(n.Health)
	out.brokerTotals(n.Health.Brokers)
	out.eachBroker(n.Health.Brokers)
	out.suspicions(n.State)
	out.probes(n.Probes)
	out.clients(n.Clients)
	out.port(n.Port)
	out.live(n.Live)
	out.gauge("routelog_log_position", "The sequence number of the last durable event.",
		float64(n.Store.Head().Position.Seq))
	if first := n.Store.Log().First(); !first.Time.IsZero() {
		out.gauge("routelog_history_oldest_timestamp_seconds", "How far back history goes.", float64(first.Time.Unix()))
	}
	out.disk(n.Store.Health())
}

// scrape takes the series of one scrape.
type scrape chan<- prometheus.Metric

// label is the name and the value of one label.
type label struct{ name, value string }

func (s scrape) send(kind prometheus.ValueType, name, help string, value float64, labels ...label) {
	names := make([]string, len(labels))
	values := make([]string, len(labels))
	for i, l := range labels {
		names[i] = l.name
		values[i] = l.value
	}
	desc := prometheus.NewDesc(name, help, names, nil)
	metric, err := prometheus.NewConstMetric(desc, kind, value, values...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	s <- metric
}

func (s scrape) gauge(name, help string, value float64, labels ...label) {
	s.send(prometheus.GaugeValue, name, help, value, labels...)
}

func (s scrape) counter(name, help string, value float64, labels ...label) {
	s.send(prometheus.CounterValue, name, help, value, labels...)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (s scrape) build(b version.Build) {
	s.gauge("routelog_build_info", "1, with the running build in its labels.", 1,
		label{"version", b.Version}, label{"commit", b.Commit}, label{"goversion", b.GoVersion})
}

func (s scrape) port(stats transport.Stats) {
	s.gauge("routelog_connections", "Open connections to the NameServer's port.", float64(stats.Connections))
	s.gauge("routelog_buffered_bytes", "Memory held for large frames, unanswered writes and unread replies.",
		float64(stats.BufferedBytes))
	s.counter("routelog_connections_accepted_total", "Connections accepted.", float64(stats.Accepted))
	for cause, n := range stats.Refused {
		s.counter("routelog_connection_refusals_total", "Callers stopped by a limit or a fault of theirs, by cause.",
			float64(n), label{"cause", string(cause)})
	}
}

func (s scrape) live(live history.Live) {
	s.gauge("routelog_recording", "1 while events reach the disk.", oneIf(live.Recording))
	if f := live.Feed; f != nil {
		s.gauge("routelog_feed_connected", "1 while the feed can write to its NATS stream.", oneIf(f.Connected))
		s.gauge("routelog_feed_lag_events", "Events that the feed has yet to pass.", float64(f.Lag))
	}
	for _, p := range live.Peers {
		if !p.Checked.IsZero() {
			s.gauge("routelog_peer_up", "1 if the peer could be read at the last comparison.", oneIf(p.Error == ""),
				label{"peer", p.Addr})
			s.gauge("routelog_peer_differences",
				"Lasting differences with the peer that cost clients something, counted by cause.",
				countCostly(p.Differences), label{"peer", p.Addr})
		}
	}
}

func countCostly(differences []history.Difference) float64 {
	var count float64
	for _, d := range differences {
		count += oneIf(!d.Harmless)
	}
	return count
}

func (s scrape) disk(h snapshots.Health) {
	s.gauge("routelog_disk_used_bytes", "The size of the event log and the snapshots.", float64(h.Bytes))
	if h.Free >= 0 {
		s.gauge("routelog_disk_free_bytes", "Free space on the data directory's disk.", float64(h.Free))
	}
	s.gauge("routelog_damaged_files", "Damaged files that are kept aside.", float64(len(h.Damage)))
	s.gauge("routelog_maintenance_failing", "1 while snapshots or retention fail.", oneIf(h.Trouble != nil))
}
