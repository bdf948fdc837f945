package guardtest

import (
	"crypto/tls"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/internal/transport/certtest"
	"github.com/routelog/routelog/server/remoting"
)

// These benchmarks run the real binary once: give them -benchtime 1x. They fail if the
// node takes more memory than docs/security.md says.

// unhurried keeps the silent broker and the idle clients however slow the machine is.
var unhurried = []string{"--broker-timeout", "1h", "--idle-timeout", "1h"}

// resident returns a process's VmRSS, or with VmHWM its peak, in MiB.
func resident(b *testing.B, pid int, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	servertest.Check(b, err)
	_, rest, _ := strings.Cut(string(status), field+":")
	var kib float64
	_, err = fmt.Sscan(rest, &kib)
	servertest.Check(b, err)
	return kib / 1024
}

func report(b *testing.B, value float64, unit string, most float64) {
	b.ReportMetric(0, "ns/op")
	if b.ReportMetric(value, unit); value > most {
		b.Errorf("%.0f %s, want at most %.0f", value, unit, most)
	}
}

// BenchmarkIdleClients gives the whole node's peak with 10,000 clients, each of which has polled five times.
func BenchmarkIdleClients(b *testing.B) {
	hold := func(b *testing.B, config *tls.Config, flags ...string) float64 {
		node := servertest.Run(b, append(flags, unhurried...)...)
		populate(&node.Endpoint, 1)
		clients := make([]socket, 10_000)
		for i := range clients {
			if clients[i] = dial(b, "127.0.0.1", node.Addr); config != nil {
				clients[i] = clients[i].secured(config)
			}
			clients[i].must(lookup("T"))
		}
		for range 4 {
			for _, c := range clients {
				servertest.Check(b, c.SetDeadline(time.Now().Add(servertest.Patience)))
				c.must(lookup("T"))
			}
		}
		node.AwaitMetric("routelog_connections", float64(len(clients)+1))
		return resident(b, node.PID(), "VmHWM")
	}
	b.Run("plain", func(b *testing.B) { report(b, hold(b, nil), "peak-MiB", 150) })
	b.Run("tls", func(b *testing.B) {
		ca := certtest.New(b)
		cert, key := ca.IssueFiles(b.TempDir(), "node")
		b.ReportMetric(hold(b, ca.Client(), "--tls-cert", cert, "--tls-key", key), "peak-MiB")
		b.ReportMetric(0, "ns/op")
	})
}

// BenchmarkBadCallers gives what each kind of bad caller, and then all at once, adds to the memory of an
// empty node at its peak, 20,000 topics included, and how long a client and a new broker of 10,000 topics wait meanwhile.
func BenchmarkBadCallers(b *testing.B) {
	callers, total := badCallers(), 0
	for _, c := range callers {
		total += c.conns
		b.Run(c.name, func(b *testing.B) {
			report(b, endure(b, []badCaller{c}, func(c badCaller) int { return c.conns }), "added-MiB", 256)
		})
	}
	for _, conns := range []int{1000, 17_000} {
		b.Run(fmt.Sprintf("all-on-%d-connections", conns), func(b *testing.B) {
			share := func(c badCaller) int { return c.conns * conns / total }
			if conns <= 1000 { // by weight, the kinds that need few connections would get almost none
				share = func(badCaller) int { return conns / len(callers) }
			}
			report(b, endure(b, callers, share), "added-MiB", 256)
		})
	}
}

func endure(b *testing.B, callers []badCaller, share func(badCaller) int) (addedMiB float64) {
	node := servertest.Run(b, unhurried...)
	node.UseFeed()
	empty := resident(b, node.PID(), "VmRSS")
	populate(&node.Endpoint, 20_000)
	registration := servertest.Broker("b", 0, 2).Register(servertest.Body(1, topics(10_000)...))
	node.AwaitMetric("routelog_feed_lag_events", 0)
	node.Stop() // so that the peak is not the registration's
	node.Start()
	client := node.Dial()

	crowd := gather(b, node.Addr, callers, share)
	var lookups []time.Duration
	for end := time.Now().Add(5 * time.Second); time.Now().Before(end); time.Sleep(5 * time.Millisecond) {
		lookups = append(lookups, timed(client, lookup("T")))
	}
	registered := timed(node.Dial(), registration)
	peak := resident(b, node.PID(), "VmHWM")
	crowd.stop()

	slices.Sort(lookups)
	b.ReportMetric(lookups[len(lookups)/2].Seconds()*1000, "lookup-p50-ms")
	b.ReportMetric(lookups[len(lookups)*99/100].Seconds()*1000, "lookup-p99-ms")
	b.ReportMetric(registered.Seconds()*1000, "registration-ms")
	b.ReportMetric(float64(strings.Count(node.Log.String(), "\n")), "log-lines")
	b.ReportMetric(0, "ns/op")
	return peak - empty
}

func timed(conn *servertest.Conn, req *remoting.Frame) time.Duration {
	began := time.Now()
	conn.Must(req)
	return time.Since(began)
}
