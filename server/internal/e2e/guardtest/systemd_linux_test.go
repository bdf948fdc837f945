package guardtest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// systemd plays systemd's part: it holds a node's sockets, and takes its notifications.
type systemd struct {
	t       *testing.T
	addrs   map[string]string // by FileDescriptorName
	notices *net.UnixConn
}

func underSystemd(t *testing.T, node *servertest.Process, names ...string) *systemd {
	path := fmt.Sprintf("@routelog-test-%d-%s", os.Getpid(), filepath.Base(filepath.Dir(node.DataDir)))
	notices, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: path})
	servertest.Check(t, err)
	t.Cleanup(func() { _ = notices.Close() })
	s := &systemd{t: t, addrs: map[string]string{}, notices: notices}

	var files []*os.File
	for _, name := range names {
		l, err := net.Listen("tcp", servertest.AnyPort())
		servertest.Check(t, err)
		file, err := l.(*net.TCPListener).File()
		servertest.Check(t, err)
		servertest.Check(t, l.Close())
		t.Cleanup(func() { _ = file.Close() })
		files = append(files, file)
		s.addrs[name] = l.Addr().String()
	}
	node.Env = []string{"NOTIFY_SOCKET=" + path, fmt.Sprint("LISTEN_FDS=", len(files)), "LISTEN_FDNAMES=" + strings.Join(names, ":")}
	node.Launch = func(cmd *exec.Cmd) error {
		cmd.Path = "/bin/sh"
		cmd.Args = append([]string{"sh", "-c", `LISTEN_PID=$$ exec "$@"`, "sh"}, cmd.Args...)
		cmd.ExtraFiles = files
		return cmd.Start()
	}
	return s
}

func (s *systemd) wantNotice(parts ...string) {
	s.t.Helper()
	servertest.Check(s.t, s.notices.SetDeadline(time.Now().Add(servertest.Patience)))
	notice := make([]byte, 4096)
	n, err := s.notices.Read(notice)
	servertest.Check(s.t, err)
	servertest.Contains(s.t, string(notice[:n]), parts...)
}

func TestRestartsUnderSocketActivationFailNoCall(t *testing.T) {
	t.Parallel()
	node := servertest.NewProcess(t, "--no-nats")
	manager := underSystemd(t, node, "routelog.socket")
	node.Start()
	manager.wantNotice("READY=1")
	addr := manager.addrs["routelog.socket"]
	servertest.Equal(t, node.Addr, addr)
	node.Dial().Register(brokerA, 1, "orders", "refunds")

	// Each caller connects, makes one lookup or one write, and hangs up.
	var calls atomic.Int64
	call := func(req *remoting.Frame) error {
		ctx, cancel := context.WithTimeout(context.Background(), servertest.Patience)
		defer cancel()
		client, err := remoting.Dial(ctx, addr, remoting.Options{})
		if err != nil {
			return err
		}
		defer client.Close()
		reply, err := client.Call(ctx, req)
		if err != nil {
			return err
		}
		return reply.Err()
	}
	load, stopLoad := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stopLoad()
	for i := range 16 {
		callers.Go(func() {
			for load.Err() == nil {
				req := lookup("orders")
				if i%4 == 0 {
					req = putKV("k", fmt.Sprint(calls.Load()))
				}
				if err := call(req); err != nil {
					t.Errorf("request %d failed: %v", req.Code, err)
					return
				}
				calls.Add(1)
				time.Sleep(5 * time.Millisecond)
			}
		})
	}

	for range 3 {
		awaitMore(t, &calls, 100)
		servertest.Equal(t, node.Stop(), 0)
		manager.wantNotice("STOPPING=1")
		node.Start()
		manager.wantNotice("READY=1")
	}
	awaitMore(t, &calls, 100)
}

func awaitMore(t *testing.T, count *atomic.Int64, more int64) {
	t.Helper()
	want := count.Load() + more
	servertest.Eventually(t, func() error {
		if got := count.Load(); got < want && !t.Failed() {
			return fmt.Errorf("%d calls, want %d", got, want)
		}
		return nil
	})
}

func TestABrokerThatGaveUpWaitingForTheNodeStays(t *testing.T) {
	t.Parallel()
	node := servertest.NewProcess(t, "--no-nats")
	manager := underSystemd(t, node, "listen")
	broker := dial(t, "127.0.0.1", manager.addrs["listen"])
	broker.send(brokerA.Register(servertest.Body(1, "orders", "refunds")).Append(nil))
	servertest.Check(t, broker.Close())

	node.Start()
	node.AwaitMetric(`routelog_brokers{role="master"}`, 1)
	node.AwaitMetric("routelog_connections", 0)
	client := node.Dial()
	client.Must(putKV("behind", "the close")) // the writer has now seen the close
	client.WantRoute("orders", routeA)
}

func TestAnEmptyNodeTakesAPeersRoutesBeforeItAnswersThoseWhoQueued(t *testing.T) {
	t.Parallel()
	peer := servertest.Start(t)
	peer.Dial().Register(brokerA, 1, "orders", "refunds")
	node := servertest.NewProcess(t, "--no-nats", "--outside-address", "127.0.1.1=127.0.9.1")
	manager := underSystemd(t, node, "routelog.socket", "outside-listen", "http")
	addr := manager.addrs["routelog.socket"]
	node.Flags = append(node.Flags, "--peers", addr+","+peer.Addr)
	client := dial(t, "127.0.0.1", addr).send(lookup("orders").Append(nil))

	node.Start()
	reply, err := remoting.ReadFrame(client, remoting.DefaultMaxFrame)
	servertest.Check(t, err)
	servertest.Contains(t, string(reply.Body), brokerA.Addr)
	servertest.Dial(t, manager.addrs["outside-listen"], remoting.Options{}).WantRoute("orders", "a q4 p6 0=127.0.9.1")
	servertest.Equal(t, node.HTTPURL, "http://"+manager.addrs["http"])
}

func TestSystemdIsToldOfAReload(t *testing.T) {
	t.Parallel()
	list := filepath.Join(t.TempDir(), "admins")
	writeFile(t, list, "127.0.0.1\n")
	node := servertest.NewProcess(t, "--no-nats", "--allow-admin", "file:"+list)
	manager := underSystemd(t, node)
	node.Start()
	manager.wantNotice("READY=1")
	writeFile(t, list, "localhost\n")
	node.Signal(syscall.SIGHUP)
	manager.wantNotice("RELOADING=1\nMONOTONIC_USEC=")
	manager.wantNotice("READY=1\nSTATUS=kept the old access lists")
}
