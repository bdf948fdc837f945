// Package metrics is what a node tells Prometheus. It judges nothing: what is wrong comes from
// package health. The number of series is bounded, whatever callers do.
package metrics

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/registry"
	"github.com/routelog/routelog/server/remoting"
)

var requestCodes = []remoting.Code{
	remoting.PutKV, remoting.GetKV, remoting.DeleteKV, remoting.RegisterBroker, remoting.UnregisterBroker,
	remoting.GetRoute, remoting.GetClusterInfo, remoting.WipeWritePerm, remoting.GetAllTopics, remoting.DeleteTopic,
	remoting.RegisterTopic, remoting.GetKVList, remoting.GetClusterTopics, remoting.GetSystemTopics,
	remoting.GetUnitTopics, remoting.GetUnitSubTopics, remoting.GetUnitSubOnly, remoting.UpdateConfig,
	remoting.GetConfig, remoting.QueryDataVersion, remoting.AddWritePerm, remoting.GetMemberGroup,
	remoting.BrokerHeartbeat, remoting.AwaitChange,
}

var secondsBuckets = []float64{.0001, .001, .005, .025, .1, .5, 1, 3}

// Metrics counts what happens on a node. It is safe for concurrent use.
type Metrics struct {
	registry              *prometheus.Registry
	byCode                map[remoting.Code]func() *requests
	other                 func() *requests
	replies, removals     *prometheus.CounterVec
	misses, wipes, lifted prometheus.Counter
	suspicions            prometheus.Counter
	commits               prometheus.Histogram
}

// requests are one code's series, looked up once since every request passes here.
type requests struct {
	code      string
	succeeded prometheus.Counter
	seconds   prometheus.Observer
}

// New returns Metrics that call observe at each scrape.
func New(observe func() Node) *Metrics {
	r := prometheus.NewRegistry()
	r.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		&nodeCollector{observe: observe})
	with := promauto.With(r)
	counter := func(name, help string) prometheus.CounterOpts { return prometheus.CounterOpts{Name: name, Help: help} }
	histogram := func(name, help string) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Name: name, Help: help, Buckets: secondsBuckets}
	}
	m := &Metrics{
		registry: r,
		byCode:   map[remoting.Code]func() *requests{},
		replies: with.NewCounterVec(counter("routelog_requests_total", "Requests, by their code and their reply's."),
			[]string{"code", "reply"}),
		removals: with.NewCounterVec(counter("routelog_broker_removals_total", "Brokers that left the tables, by cause."),
			[]string{"cause"}),
		misses:     with.NewCounter(counter("routelog_route_misses_total", "Lookups of a topic that has no route.")),
		wipes:      with.NewCounter(counter("routelog_wipes_total", "Requests that wiped a group's write permission.")),
		lifted:     with.NewCounter(counter("routelog_wipes_lifted_total", "Registrations that undid a wipe.")),
		suspicions: with.NewCounter(counter("routelog_suspicions_total", "Times that a master became suspect.")),
		commits: with.NewHistogram(histogram("routelog_commit_duration_seconds",
			"Time to write and sync a batch of events.")),
	}
	seconds := with.NewHistogramVec(histogram("routelog_request_duration_seconds",
		"Time from reading a request to having its reply, by code."), []string{"code"})
	series := func(code string) func() *requests {
		return sync.OnceValue(func() *requests {
			return &requests{
				code:      code,
				succeeded: m.replies.WithLabelValues(code, "0"),
				seconds:   seconds.WithLabelValues(code),
			}
		})
	}
	for _, code := range requestCodes {
		m.byCode[code] = series(strconv.Itoa(int(code)))
	}
	m.other = series("other")
	// A series must be there before its first increase, or a rate misses that.
	m.byCode[remoting.GetRoute]()
	for _, cause := range []string{"unregistered", "expired", "replaced", "closed", "error", "idle"} {
		m.removals.WithLabelValues(cause)
	}
	return m
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{DisableCompression: true})
}

// Request counts a request that was handled.
func (m *Metrics) Request(request, reply remoting.Code, took time.Duration) {
	series, known := m.byCode[request]
	if !known {
		series = m.other
	}
	r := series()
	r.seconds.Observe(took.Seconds())
	if reply == remoting.Success {
		r.succeeded.Inc()
		return
	}
	m.replies.WithLabelValues(r.code, strconv.Itoa(int(reply))).Inc()
	if reply == remoting.NoTopic {
		m.misses.Inc()
	}
}

// Commit counts a commit that succeeded.
func (m *Metrics) Commit(took time.Duration) { m.commits.Observe(took.Seconds()) }

// Change counts what an event did.
func (m *Metrics) Change(c registry.Change) {
	var cause string
	switch d := c.Event.Data.(type) {
	case *event.Unregistered:
		cause = "unregistered"
	case *event.Expired:
		cause = "expired"
	case *event.Closed:
		cause = string(d.Reason)
	case *event.WriteWiped:
		m.wipes.Inc()
	case *event.Registered:
		cause = "replaced"
		if d.Topics.Lifted > 0 {
			m.lifted.Inc()
		}
	case *event.Suspected:
		if !d.Revised {
			m.suspicions.Inc()
		}
	default: // no counter follows the rest
	}
	if n := len(c.Removals()); n > 0 {
		m.removals.WithLabelValues(cause).Add(float64(n))
	}
}
