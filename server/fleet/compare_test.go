package fleet_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/fleet"
	"github.com/routelog/routelog/server/internal/servertest"
)

// What Compare finds is tested with package peers, which does the work.

func TestUnusableAddresses(t *testing.T) {
	a := servertest.Start(t).Addr
	for list, want := range map[string]string{
		"":             "two or more",
		a + ";":        "two or more",
		a + "," + a:    a + " is given twice",
		a + ";ns2":     `cannot read "ns2"`,
		a + " ns2:":    `cannot read "ns2:"`,
		a + ";::1:100": `cannot read "::1:100"`,
	} {
		_, err := fleet.Compare(t.Context(), []string{list}, fleet.Options{})
		if !errors.Is(err, fleet.ErrAddresses) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", list, err, want)
		}
	}
}

// BenchmarkLargeFleet has nodes of 100 groups, each of which holds the same 10,000 topics. The nodes
// share the process, and so the cores, with what reads them.
func BenchmarkLargeFleet(b *testing.B) {
	topics := make([]string, 10_000)
	for i := range topics {
		topics[i] = fmt.Sprintf("payment-settlement-%05d", i)
	}
	var addrs []string
	var conns []*servertest.Conn
	for range 2 {
		n := servertest.Start(b, func(c *server.Config) { c.BrokerTimeout, c.IdleTimeout = time.Hour, server.NoLimit })
		conn := n.Dial()
		addrs, conns = append(addrs, n.Addr), append(conns, conn)
		for i := range 100 {
			conn.Register(servertest.Broker(fmt.Sprint("broker-", i), 0, i), 1, topics...)
		}
	}
	compare := func(b *testing.B, differences int) {
		for b.Loop() {
			report, err := fleet.Compare(b.Context(), addrs, fleet.Options{})
			if err != nil || report.Nodes[0].Topics != len(topics) || report.Nodes[1].Topics != len(topics) ||
				len(report.Differences) != differences || differences > 0 && len(report.Differences[0].Topics) != len(topics) {
				b.Fatalf("error %v, report %.500s", err, fmt.Sprintf("%+v", report))
			}
		}
		b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s/op")
	}
	b.Run("compare equal", func(b *testing.B) { compare(b, 0) })
	conns[1].Must(servertest.Broker("broker-7", 0, 7).Unregister())
	b.Run("compare with a broker missing", func(b *testing.B) { compare(b, 1) })
	b.Run("start from a peer", func(b *testing.B) {
		for b.Loop() {
			s, err := server.Start(b.Context(), server.Config{
				Listen: servertest.AnyPort(), DataDir: b.TempDir(), NATS: server.NATSConfig{Off: true},
				Peers: server.PeersConfig{Addrs: addrs},
			})
			if err != nil {
				b.Fatal(err)
			}
			b.StopTimer()
			if info, err := s.Info(), s.Close(); err != nil || info.Brokers != 100 || info.Topics != len(topics) {
				b.Fatalf("error %v, started with %+v", err, info)
			}
			b.StartTimer()
		}
		b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s/op")
	})
	// Equal routes are parsed and compared once, so this is the worst case.
	body := servertest.Body(2, topics...)
	for i := range body.Topics {
		body.Topics[i].Read = int32(i + 1)
	}
	for _, conn := range conns {
		conn.Must(servertest.Broker("broker-0", 0, 0).Register(body))
	}
	b.Run("compare with a broker missing and no two routes alike", func(b *testing.B) { compare(b, 1) })
}
