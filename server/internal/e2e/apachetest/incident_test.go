//go:build apache && unix

package apachetest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"

	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/servertest"
)

// TestWhoHeldARouteToAFrozenBroker compares an incident's report with what real clients say of themselves.
func TestWhoHeldARouteToAFrozenBroker(t *testing.T) {
	t.Parallel()
	names := writeFile(t, filepath.Join(t.TempDir(), "names"),
		"127.0.0.11 shop", "127.0.0.12 billing", "127.0.0.13 shipping", "127.0.0.14 mailer", "127.0.0.15 reports")
	// On a busy machine, a JVM that is only starting must not become a suspect.
	node := startRoutelog(t, "--failover", "on", "--suspect-after", "10s", "--client-names", names)
	// A client whose first lookup is slow would create mail on both brokers.
	a := startBroker(t, v5, node.addr, "broker-a", "autoCreateTopicEnable=false")
	b := startBroker(t, v4, node.addr, "broker-b", "autoCreateTopicEnable=false")
	admin := startDriver(t, v5)
	createQuietly(t, admin, node.addr, "orders", a, b)
	createQuietly(t, admin, node.addr, "mail", b)

	hit := map[string]sender{
		"shop":     startSender(t, v5, relayFrom(t, "127.0.0.11", node.addr), "orders", 30*time.Second),
		"billing":  startSender(t, v4, relayFrom(t, "127.0.0.12", node.addr), "orders", 7*time.Second),
		"shipping": startGoSender(t, relayFrom(t, "127.0.0.13", node.addr), "orders"),
	}
	spared := []sender{
		startSender(t, v5, relayFrom(t, "127.0.0.14", node.addr), "mail", 5*time.Second),
		startGoSender(t, relayFrom(t, "127.0.0.15", node.addr), "mail"),
	}
	for _, s := range hit {
		s.await(time.Time{}, 5, "sent broker-a")
	}
	for _, s := range spared {
		s.await(time.Time{}, 5, "sent broker-b")
	}

	frozen := time.Now()
	a.Freeze()
	recovered := map[string]time.Time{}
	for name, s := range hit {
		recovered[name] = s.await(frozen, 1, "queues broker-b")
	}
	a.Signal(syscall.SIGCONT)

	var list history.Incidents
	eventually(t, func() error {
		servertest.Check(t, json.Unmarshal([]byte(node.cli("incidents", "--json")), &list))
		if len(list.Incidents) != 1 || list.Incidents[0].End.IsZero() {
			return fmt.Errorf("want one incident that has ended, got %+v", list.Incidents)
		}
		return nil
	})
	id := list.Incidents[0].ID
	t.Log(node.cli("incidents", id))
	node.Stop()

	var report history.IncidentReport
	servertest.Check(t, json.Unmarshal([]byte(routelog(t, 0, "incidents", id, "--json", "--data-dir", node.DataDir)), &report))
	servertest.Equal(t, report.Summary, "broker-a hung")
	servertest.Equal(t, report.Topics, []string{"orders"})
	var named []string
	for _, c := range report.Clients {
		named = append(named, strings.Join([]string{c.Application, c.Host, c.Language, c.Version, c.Outcome}, " "))
		apart := recovered[c.Application].Sub(c.Until)
		t.Logf("%s logged its recovery %v after the time in the report", c.Application, apart)
		if apart.Abs() > time.Second {
			t.Errorf("%s recovered at %v by the report, and at %v by its own log", c.Application, c.Until, recovered[c.Application])
		}
	}
	slices.Sort(named)
	servertest.Equal(t, named, []string{
		"billing 127.0.0.12 JAVA 4.9.7 good_route",
		"shipping 127.0.0.13 GO 4.5.2 good_route",
		"shop 127.0.0.11 JAVA 5.5.0 good_route",
	})
}

// relayFrom returns an address whose callers reach a NameServer from a host of their own. Apache's clients cannot choose
// the address that they connect from.
func relayFrom(t *testing.T, host, namesrv string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	servertest.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(host)}}
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for in, err := listener.Accept(); err == nil; in, err = listener.Accept() {
			out, err := dialer.Dial("tcp", namesrv)
			if err != nil {
				_ = in.Close()
				continue
			}
			go pump(out, in)
			go pump(in, out)
		}
	}()
	return listener.Addr().String()
}

// goSender is testdata/Sender.java with Apache's Go client, which always polls every 30 s.
type goSender struct {
	output servertest.Buffer
	mu     sync.Mutex // guards the rest
	known  string
	turn   int
}

func startGoSender(t *testing.T, namesrv, topic string) sender {
	t.Helper()
	s := new(goSender)
	p, err := producer.NewDefaultProducer(producer.WithNameServer([]string{namesrv}), producer.WithInstanceName(rand.Text()),
		producer.WithGroupName("go-senders"), producer.WithQueueSelector(s), producer.WithRetry(0))
	servertest.Check(t, err)
	servertest.Check(t, p.Start())
	t.Cleanup(func() { _ = p.Shutdown() })

	send := func() {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if sent, err := p.SendSync(ctx, primitive.NewMessage(topic, []byte{1})); err == nil {
			s.log("sent " + sent.MessageQueue.BrokerName)
		}
	}
	go func() {
		for t.Context().Err() == nil {
			go send()
			time.Sleep(100 * time.Millisecond)
		}
	}()
	return sender{t: t, printed: s.output.String}
}

func (s *goSender) log(text string) { fmt.Fprintln(&s.output, time.Now().UnixMilli(), text) }

// Select implements producer.QueueSelector.
func (s *goSender) Select(_ *primitive.Message, queues []*primitive.MessageQueue, _ string) *primitive.MessageQueue {
	s.mu.Lock()
	defer s.mu.Unlock()
	brokers := map[string]bool{}
	for _, q := range queues {
		brokers[q.BrokerName] = true
	}
	if known := strings.Join(slices.Sorted(maps.Keys(brokers)), ","); known != s.known {
		s.known = known
		s.log("queues " + known)
	}
	s.turn++
	return queues[s.turn%len(queues)]
}
