package metrics

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/transport"
	"github.com/routelog/routelog/snapshots"
)

// A scrape waits this long for the disk, and then repeats its last figures: a stall is when it matters most.
const diskWait = 500 * time.Millisecond

// Node is a node as it stands.
type Node struct {
	Store  *snapshots.Store
	State  *projections.State
	Live   history.Live
	Port   transport.Stats
	Health health.Report
}

type nodeCollector struct {
	observe func() Node
	asking  atomic.Bool
	health  atomic.Pointer[snapshots.Health]
}

// Describe sends nothing, since some series exist only with NATS or peers.
func (*nodeCollector) Describe(chan<- *prometheus.Desc) {}

func (c *nodeCollector) Collect(ch chan<- prometheus.Metric) {
	n, out := c.observe(), scrape(ch)
	out.tables(n.State)
	out.port(n.Port)
	out.live(n.Live)
	out.gauge("routelog_log_position", "The sequence number of the last durable event.", float64(n.Store.Head().Position.Seq))
	if first := n.Store.Log().First(); !first.Time.IsZero() {
		out.gauge("routelog_history_oldest_timestamp_seconds", "How far back history goes.", float64(first.Time.Unix()))
	}
	if h := c.diskHealth(n.Store); h != nil {
		out.disk(*h)
	}
}

func (c *nodeCollector) diskHealth(store *snapshots.Store) *snapshots.Health {
	if c.asking.CompareAndSwap(false, true) {
		done := make(chan struct{})
		go func() {
			c.health.Store(new(store.Health()))
			c.asking.Store(false)
			close(done)
		}()
		select {
		case <-done:
		case <-time.After(diskWait):
		}
	}
	return c.health.Load()
}

type scrape chan<- prometheus.Metric

// send takes no label, or one's name and value.
func (s scrape) send(kind prometheus.ValueType, name, help string, value float64, label ...string) {
	desc := prometheus.NewDesc(name, help, label[:len(label)/2], nil)
	metric, err := prometheus.NewConstMetric(desc, kind, value, label[len(label)/2:]...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	s <- metric
}

func (s scrape) gauge(name, help string, value float64, label ...string) {
	s.send(prometheus.GaugeValue, name, help, value, label...)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (s scrape) tables(state *projections.State) {
	var masters, recovered, masterless, wiped, clashes float64
	var silence time.Duration
	for b := range state.Brokers() {
		masters += oneIf(b.ID == event.MasterID)
		recovered += oneIf(b.Recovered)
		silence = max(silence, time.Since(b.LastSeen))
	}
	for g := range state.Groups() {
		_, hasMaster := g.Member(event.MasterID)
		masterless += oneIf(!hasMaster)
		wiped += oneIf(g.WipedTopics() > 0)
		clashes += oneIf(len(g.Clusters) > 1)
	}
	const byRole = "Brokers that hold a lease, by role."
	s.gauge("routelog_brokers", byRole, masters, "role", "master")
	s.gauge("routelog_brokers", byRole, float64(state.BrokerCount())-masters, "role", "slave")
	s.gauge("routelog_brokers_recovered", "Brokers that were recovered and have not been heard from since.", recovered)
	s.gauge("routelog_broker_silence_max_seconds", "The longest that any routed broker has been silent.", silence.Seconds())
	s.gauge("routelog_groups_masterless", "Broker groups that have no master.", masterless)
	s.gauge("routelog_groups_wiped", "Broker groups whose write permission is wiped.", wiped)
	s.gauge("routelog_name_clashes", "Broker names that more than one cluster has registered.", clashes)
	s.gauge("routelog_topics", "Topics that have a route.", float64(state.TopicCount()))
}

func (s scrape) port(stats transport.Stats) {
	s.gauge("routelog_connections", "Open connections to the NameServer's port.", float64(stats.Connections))
	s.gauge("routelog_buffered_bytes", "Memory held for large frames, unanswered writes and unread replies.", float64(stats.BufferedBytes))
	s.send(prometheus.CounterValue, "routelog_connections_accepted_total", "Connections accepted.", float64(stats.Accepted))
	for cause, n := range stats.Refused {
		s.send(prometheus.CounterValue, "routelog_connection_refusals_total", "Callers stopped by a limit or a fault of theirs, by cause.", float64(n), "cause", string(cause))
	}
}

func (s scrape) live(live history.Live) {
	s.gauge("routelog_recording", "1 while events reach the disk.", oneIf(live.Recording))
	if f := live.Feed; f != nil {
		s.gauge("routelog_feed_connected", "1 while the feed can write to its NATS stream.", oneIf(f.Connected))
		s.gauge("routelog_feed_lag_events", "Events of the log that the feed has yet to pass.", float64(f.Lag))
	}
	for _, p := range live.Peers {
		if !p.Checked.IsZero() {
			s.gauge("routelog_peer_up", "1 if the peer could be read at the last comparison.", oneIf(p.Error == ""), "peer", p.Addr)
			s.gauge("routelog_peer_differences", "Lasting differences with the peer, counted by cause.", float64(len(p.Differences)), "peer", p.Addr)
		}
	}
}

func (s scrape) disk(h snapshots.Health) {
	s.gauge("routelog_disk_used_bytes", "The size of the log and the snapshots.", float64(h.Bytes))
	if h.Free >= 0 {
		s.gauge("routelog_disk_free_bytes", "Free space on the data directory's disk.", float64(h.Free))
	}
	s.gauge("routelog_damaged_files", "Damaged files that are kept aside.", float64(len(h.Damaged)))
	s.gauge("routelog_maintenance_failing", "1 while snapshots or retention fail.", oneIf(h.Trouble != nil))
}
