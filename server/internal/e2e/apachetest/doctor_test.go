//go:build apache && unix

package apachetest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// site is three nodes, three real brokers, and a producer and a consumer of each release.
type site struct {
	t                *testing.T
	nodes            []*node
	namesrv          string
	master, slave    *javaServer // 5.x, of broker-a
	old              *javaServer // 4.x, of broker-b
	admin, oldClient *driver
}

// TestDoctorAndAlertsBesideRealBrokers takes one site through quiet days, the manual's rolling restarts,
// and then two faults. Each step leaves the site well for the next.
func TestDoctorAndAlertsBesideRealBrokers(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Fatal(err)
	}
	s := startSite(t)
	prometheus := startScraper(t, s.nodes...)

	stopWatching := s.watchDoctor()
	began := time.Now()
	s.startTraffic()
	time.Sleep(2*time.Minute - time.Since(began))
	s.awaitTraffic()
	s.restartBrokers()
	s.awaitTraffic()
	stopWatching()

	s.restartNodes()
	s.awaitWell()
	s.awaitTraffic()
	prometheus.wantFired(20 * time.Minute)

	s.awaitRoute("only-on-b", s.old) // its loss is critical only if somebody asks for it
	s.old.Kill()
	for _, n := range s.nodes {
		servertest.Contains(t, n.awaitFinding("broker_lost", "broker-b/0").Text, s.old.addr)
		servertest.Equal(t, n.awaitFinding("topic_unrouted", "only-on-b").Severity, "critical")
		servertest.Contains(t, n.cli("brokers"), s.old.addr)
		if _, status := servertest.Command(t, "status", "--server", n.HTTPURL); strings.Contains(status, "All is well") {
			t.Errorf("after kill -9 of a broker:\n%s", status)
		}
	}
	prometheus.wantFired(time.Minute,
		`{alertname="RoutelogBrokersLost",broker="broker-b"}`,
		`{alertname="RoutelogCriticalFinding",subject="only-on-b"}`)
	s.old.startAgain()
	s.awaitBrokers()
	s.awaitWell()

	s.deleteUnsigned("refunds")
	s.awaitWell()
}

func startSite(t *testing.T) *site {
	s := &site{t: t, nodes: []*node{newNode(t), newNode(t), newNode(t)}}
	addrs := []string{s.nodes[0].addr, s.nodes[1].addr, s.nodes[2].addr}
	s.namesrv = strings.Join(addrs, ";")
	keys := writeFile(t, filepath.Join(t.TempDir(), "keys"), "operator=example-secret")
	for _, n := range s.nodes {
		n.Flags = []string{"--peers", strings.Join(addrs, ","), "--allow-admin", "key:operator", "--access-keys", keys}
		n.Start()
	}
	s.master = startBroker(t, v5, s.namesrv, "broker-a")
	s.slave = startBroker(t, v5, s.namesrv, "broker-a", "brokerRole=SLAVE", "brokerId=1")
	s.old = startBroker(t, v4, s.namesrv, "broker-b")
	s.admin = startDriver(t, v5)
	s.oldClient = startDriver(t, v4)
	s.sign()
	s.awaitBrokers()
	s.awaitWell()
	return s
}

// servers names every node, for --server.
func (s *site) servers() string {
	var urls []string
	for _, n := range s.nodes {
		urls = append(urls, n.HTTPURL)
	}
	return strings.Join(urls, ",")
}

func (s *site) identity() string { return filepath.Join(s.admin.home, "conf", "tools.yml") }

func (s *site) sign() {
	writeFile(s.t, s.identity(), "accessKey: operator", "secretKey: example-secret")
}

func (s *site) awaitRoute(topic string, brokers ...*javaServer) {
	s.t.Helper()
	var addrs []string
	for _, b := range brokers {
		b.awaitOutput("boot success")
		addrs = append(addrs, b.addr)
	}
	for _, n := range s.nodes {
		dial(s.t, n.addr).awaitRoute(topic, addrs...)
	}
}

func (s *site) awaitBrokers() { s.awaitRoute("TBW102", s.master, s.slave, s.old) }

func (s *site) startTraffic() {
	for _, topic := range []string{"orders", "refunds"} {
		s.admin.expect(s.namesrv, "updateTopic -c DefaultCluster -r 4 -w 4 -t "+topic, "success")
		s.awaitRoute(topic, s.master, s.slave, s.old)
	}
	s.admin.expect(s.namesrv, "updateTopic -t only-on-b -b "+s.old.addr, "success")
	servertest.Equal(s.t, s.admin.run("traffic", s.namesrv, "orders", "new-readers"), "")
	s.oldClient.run("traffic", s.namesrv, "orders", "old-readers")
}

// awaitTraffic waits until the consumer of each release has received more messages.
func (s *site) awaitTraffic() {
	for _, client := range []*driver{s.admin, s.oldClient} {
		received := func() int {
			n, err := strconv.Atoi(client.run("received", s.namesrv))
			servertest.Check(s.t, err)
			return n
		}
		want := received() + 5
		eventually(s.t, func() error {
			if got := received(); got < want {
				return fmt.Errorf("a consumer has %d messages, want %d", got, want)
			}
			return nil
		})
	}
}

// restartBrokers follows "Restarting a broker" in docs/operations.md.
func (s *site) restartBrokers() {
	stop := func(b *javaServer) {
		b.Signal(syscall.SIGTERM)
		b.Wait()
	}
	order := func(args ...string) {
		routelog(s.t, 0, append(args, "--nodes", s.namesrv, "--access-key", "operator", "--secret-key", "example-secret")...)
	}
	restartMaster := func(b *javaServer, name string) {
		// Some topics of this test are on one group only.
		order("drain", name, "--wait", "--force")
		stop(b)
		b.startAgain()
		s.awaitBrokers()
		order("undrain", name)
	}
	stop(s.slave)
	s.slave.startAgain()
	s.awaitBrokers()
	restartMaster(s.master, "broker-a")
	restartMaster(s.old, "broker-b")
	for _, q := range dial(s.t, s.nodes[0].addr).route("orders").QueueDatas {
		servertest.Equal(s.t, q.Perm, 6)
	}
}

// restartNodes follows "Restarting the nodes" on the same page.
func (s *site) restartNodes() {
	for _, n := range s.nodes {
		servertest.Equal(s.t, n.Stop(), 0)
		time.Sleep(3 * scrapeInterval) // so that the stop is seen
		n.Start()
		n.AwaitMetric("routelog_brokers_recovered", 0)
	}
}

// deleteUnsigned deletes a topic as a caller whom the brokers obey and the nodes refuse, and then pastes the remedy.
func (s *site) deleteUnsigned(topic string) {
	servertest.Check(s.t, os.Remove(s.identity()))
	servertest.Contains(s.t, s.admin.mqadmin(s.namesrv, "deleteTopic -c DefaultCluster -t "+topic), "CODE: 16")
	var remedy string
	// mqadmin gives up at the first node that refuses it. That node offers to delete the topic, once both groups have
	// stopped naming it.
	eventually(s.t, func() error {
		time.Sleep(time.Second)
		_, remedy = servertest.Command(s.t, "doctor", "--server", s.servers())
		return contains(remedy, " mqadmin deleteTopic")
	})
	_, command, _ := strings.Cut(remedy, " mqadmin deleteTopic")
	command, _, _ = strings.Cut("deleteTopic"+command, "\n")
	s.sign()
	s.admin.expect(s.namesrv, strings.Replace(command, ` -n "$NAMESRV_ADDR"`, "", 1), "from NameServer success")
	for _, n := range s.nodes {
		servertest.Equal(s.t, dial(s.t, n.addr).ask(remoting.GetRoute, "topic", topic).Code, remoting.NoTopic)
	}
}

// watchDoctor fails the test for each warning that doctor gives before stop is called.
func (s *site) watchDoctor() (stop func()) {
	done := make(chan struct{})
	var watching sync.WaitGroup
	for _, n := range s.nodes {
		binary := servertest.Binary(s.t)
		watching.Go(func() {
			for {
				if out, err := exec.Command(binary, "doctor", "--server", n.HTTPURL).CombinedOutput(); err != nil {
					s.t.Errorf("a false alarm (%v):\n%s", err, out)
					return
				}
				select {
				case <-done:
					return
				case <-time.After(time.Second):
				}
			}
		})
	}
	stop = sync.OnceFunc(func() {
		close(done)
		watching.Wait()
	})
	s.t.Cleanup(stop)
	return stop
}

func (s *site) awaitWell() {
	s.t.Helper()
	for _, n := range s.nodes {
		eventually(s.t, func() error {
			if status, out := servertest.Command(s.t, "doctor", "--server", n.HTTPURL); status != 0 {
				time.Sleep(time.Second)
				return fmt.Errorf("doctor exits %d:\n%s", status, out)
			}
			return nil
		})
	}
}

// awaitFinding waits until doctor exits 1 with a finding that is a warning or worse.
func (n *node) awaitFinding(code, subject string) (found history.HealthFinding) {
	n.t.Helper()
	eventually(n.t, func() error {
		status, out := servertest.Command(n.t, "doctor", "--json", "--server", n.HTTPURL)
		var diagnosis history.Diagnosis
		servertest.Check(n.t, json.Unmarshal([]byte(out), &diagnosis))
		i := slices.IndexFunc(diagnosis.Findings, func(f history.HealthFinding) bool {
			return f.Code == code && f.Subject == subject && f.Severity != "info"
		})
		if i < 0 || status != 1 {
			time.Sleep(time.Second)
			return fmt.Errorf("doctor exits %d, and should find %s for %s:\n%s", status, code, subject, out)
		}
		found = diagnosis.Findings[i]
		return nil
	})
	return found
}
