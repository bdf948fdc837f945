package server_test

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/history"
	st "github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func TestMain(m *testing.M) { st.Main(m) }

// Made-up brokers, and how a route with one of them alone is sketched.
var (
	masterA, slaveA = st.Broker("a", 0, 1), st.Broker("a", 1, 2)
	masterB         = st.Broker("b", 0, 3)
)

const (
	onlyA = "a q4 p6 0=127.0.1.1"
	onlyB = "b q4 p6 0=127.0.1.3"
)

// logged returns the payloads of one kind of event, in order.
func logged[P event.Payload](e *st.Endpoint) (payloads []P) {
	var zero P
	for _, found := range e.Events(string(zero.Kind())) {
		payloads = append(payloads, found.Data.(P))
	}
	return payloads
}

func digest(t *testing.T, e *st.Endpoint) event.Hash {
	t.Helper()
	state, err := e.History().State(t.Context(), "", history.Page{})
	st.Check(t, err)
	return state.Digest
}

func updateConfig(text string) *remoting.Frame {
	req := remoting.NewRequest(remoting.UpdateConfig)
	req.Body = []byte(text)
	return req
}

func TestBadConfigIsRefusedBeforeAnyEvent(t *testing.T) {
	t.Parallel()
	for want, edit := range map[string]func(*server.Config){
		"--listen wants HOST:PORT":    func(c *server.Config) { c.Listen = "9876" },
		"set --token":                 func(c *server.Config) { c.HTTP = ":0" },
		"--peers wants HOST:PORT":     func(c *server.Config) { c.Peers.Addrs = []string{"ns1"} },
		"must be above zero":          func(c *server.Config) { c.BrokerTimeout = -time.Second },
		"--no-nats goes with none of": func(c *server.Config) { c.NATS.URL = "nats://127.0.0.1:1" },
		"not both":                    func(c *server.Config) { c.NATS = server.NATSConfig{URL: "127.0.0.1:1", Listen: st.AnyPort()} },
		"--tls-client-ca":             func(c *server.Config) { c.Access.Admin = []string{"cert:ops"} },
		"--allow-brokers":             func(c *server.Config) { c.Access.Brokers = []string{"10.0.0.0/33"} },
		"--tls-mode":                  func(c *server.Config) { c.TLS.Mode = "on" },
		"--max-frame":                 func(c *server.Config) { c.MaxFrame = 10 },
	} {
		config := server.Config{Listen: st.AnyPort(), DataDir: t.TempDir(), NATS: server.NATSConfig{Off: true}}
		edit(&config)
		if _, err := server.Start(t.Context(), config); !errors.Is(err, server.ErrConfig) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a configuration error with %q", err, want)
		}
		st.Equal(t, st.Start(t, func(c *server.Config) { c.DataDir = config.DataDir }).Seq, 0)
	}
}

func TestAFailedStartSaysWhatToDoAndUnwinds(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", st.AnyPort())
	st.Check(t, err)
	defer taken.Close()
	running, n := st.Start(t), st.Start(t, st.WithNATS)
	n.Stop()
	for flag, edit := range map[string]func(*server.Config){
		"--listen":         func(c *server.Config) { c.Listen = taken.Addr().String() },
		"--http":           func(c *server.Config) { c.HTTP = taken.Addr().String() },
		"--metrics-listen": func(c *server.Config) { c.MetricsListen = taken.Addr().String() },
		"--nats-listen":    func(c *server.Config) { c.NATS.Listen = taken.Addr().String() },
		"--data-dir":       func(c *server.Config) { c.DataDir = running.Config.DataDir },
	} {
		config := n.Config
		edit(&config)
		_, err := server.Start(t.Context(), config)
		if err == nil || strings.Contains(err.Error(), "\n") {
			t.Fatalf("%s: got %v, want one line", flag, err)
		}
		st.Contains(t, err.Error(), "in use", flag)
	}
	n.Start() // every port and the directory are free again
	st.Equal(t, len(logged[*event.Started](&n.Endpoint)), 2)
}

func TestShutdownClosesConnectionsAndRemovesNobody(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	broker, client := n.Dial(), n.Dial()
	broker.Register(masterA, 1, "T", "U")
	client.WantRoute("T", onlyA)
	n.Restart()
	<-broker.Done()
	<-client.Done()
	var kinds []event.Kind
	for _, e := range n.Events() {
		kinds = append(kinds, e.Kind())
	}
	st.Equal(t, kinds, []event.Kind{event.NodeStarted, event.BrokerRegistered, event.NodeStopped, event.NodeStarted})
	st.Equal(t, [3]int{int(n.Seq), n.Brokers, n.Topics}, [3]int{3, 1, 2})
}

func TestReplayServesAMomentAndRefusesWrites(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	c := n.Dial()
	c.Must(updateConfig("orderMessageEnable=true"))
	c.Register(masterA, 1, "T", "U")
	then := c.Lookup("T")
	c.Must(masterA.Unregister())

	tables, _, err := n.History().Tables(t.Context(), "3")
	st.Check(t, err)
	replay, err := server.StartReplay(st.AnyPort(), tables)
	st.Check(t, err)
	defer replay.Close()
	past := st.Dial(t, replay.Addr(), remoting.Options{})
	for _, write := range []*remoting.Frame{
		masterA.Unregister(), masterB.Register(st.Body(1, "T", "U")), remoting.NewRequest(remoting.DeleteTopic, "topic", "T"),
	} {
		st.WantReply(t, past.Ask(write), remoting.NoPermission, "read-only")
	}
	st.Equal(t, past.Lookup("T"), then)
	st.Contains(t, string(past.Must(remoting.NewRequest(remoting.GetConfig)).Body), "orderMessageEnable=true")
}

func TestFlagBeatsVariableBeatsFile(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "namesrv.properties")
	st.Check(t, os.WriteFile(file, []byte("scanNotActiveBrokerInterval=1000\norderMessageEnable=true\nlistenPort=1\nlistenProt=2\n"), 0o600))
	p := st.NewProcess(t, "-c", file)
	for _, want := range []string{"1000", "2000", "3000"} {
		switch want {
		case "2000":
			p.Env = []string{"ROUTELOG_SCAN_INTERVAL=2s", "ROUTELOG_NO_NATS=true"}
		case "3000":
			p.Flags = append(p.Flags, "--scan-interval", "3s")
		}
		p.Start()
		config := p.Dial().Must(remoting.NewRequest(remoting.GetConfig))
		st.Contains(t, string(config.Body), "scanNotActiveBrokerInterval="+want+"\n", "orderMessageEnable=true\n")
		st.Contains(t, p.NATSURL, "nats://")
		st.Equal(t, p.Stop(), 0)
	}
	st.Contains(t, p.Log.String(), "did you mean listenPort")
}
