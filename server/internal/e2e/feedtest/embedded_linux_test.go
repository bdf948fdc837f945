package feedtest

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sys/unix"

	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// flip makes a change that is small in the log and large in the stream.
func flip(i int) *remoting.Frame {
	return remoting.NewRequest([]remoting.Code{remoting.WipeWritePerm, remoting.AddWritePerm}[i%2], "brokerName", "a")
}

func TestTheFeedWaitsForRoomInItsStore(t *testing.T) {
	t.Parallel()
	const flips = 121
	n := servertest.Run(t)
	conn := n.Dial()
	conn.Register(servertest.Broker("a", 0, 1), 1, Names("topic", 3000)...)
	Settle(t, &n.Endpoint)
	m := Watch(t, feed.Options{URL: n.NATSURL}, nil)
	limitFiles := func(size uint64) {
		servertest.Check(t, unix.Prlimit(n.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}
	limitFiles(3 << 20)
	for i := range flips {
		servertest.Check(t, conn.Send(t.Context(), flip(i)))
	}
	conn.Register(servertest.Broker("b", 0, 2), 1, "one", "two")
	servertest.Eventually(t, func() error {
		f := n.Status().Live.Feed
		return Unless(strings.Contains(f.Error, unix.EFBIG.Error()) && f.Lag > 0, "the feed is %+v", f)
	})
	time.Sleep(2 * time.Second) // enough failures for a store to be given up, were the cause not known
	limitFiles(unix.RLIM_INFINITY)
	Settle(t, &n.Endpoint)
	m.Await(Told(t, &n.Endpoint))
	if changes := Changes(t, n.NATSURL, n.Node); len(changes) != 2+flips {
		t.Errorf("the stream holds %d changes from %+v", len(changes), changes[0].Header)
	}
	if strings.Contains(n.Log.String(), "replaced") {
		t.Error("a good store was replaced")
	}
}

func TestSubscribersCannotTakeTheFilesOfBrokersAndStorage(t *testing.T) {
	t.Parallel()
	n := servertest.NewProcess(t)
	n.Launch = func(cmd *exec.Cmd) error {
		cmd.Args = append([]string{"sh", "-c", `ulimit -n 400 && exec "$@"`, "sh"}, cmd.Args...)
		cmd.Path = "/bin/sh"
		return cmd.Start()
	}
	n.Start()
	Settle(t, &n.Endpoint)
	m := Watch(t, feed.Options{URL: n.NATSURL}, nil)
	admitted := 1
	for range 400 {
		if nc, err := nats.Connect(n.NATSURL, nats.Timeout(servertest.Patience)); err == nil {
			t.Cleanup(nc.Close)
			admitted++
		}
		if admitted > 25 {
			t.Fatal("more than the feed's share of subscribers were let in")
		}
	}
	for i, group := range Names("broker", 150) {
		n.Dial().Register(servertest.Broker(group, 0, i+1), 1, "orders", "refunds")
	}
	m.Await(Told(t, &n.Endpoint))
	servertest.Eventually(t, func() error {
		return Unless(strings.Contains(n.Log.String(), "NATS server is full"), "the process log does not say that subscribers are refused")
	})
	if status := n.Stop(); status != 0 || strings.Contains(n.Log.String(), unix.EMFILE.Error()) {
		t.Errorf("exit status %d, or files ran out", status)
	}
}

func TestTheEmbeddedStreamSurvivesKills(t *testing.T) {
	t.Parallel()
	n, rng := servertest.Run(t), rand.New(rand.NewPCG(*firstSeed, 0))
	n.Dial().Register(servertest.Broker("a", 0, 1), 1, Names("topic", 1000)...)
	m := Watch(t, feed.Options{URL: n.NATSURL}, nil)
	for range 6 {
		Settle(t, &n.Endpoint)
		conn, changes := n.Dial(), Subscribe(t, n.NATSURL, "routelog.*.change.>")
		for i := range 60 {
			servertest.Check(t, conn.Send(t.Context(), flip(i)))
		}
		for range 1 + rng.IntN(20) {
			Next[feed.Header](t, changes)
		}
		n.Kill()
		servertest.Check(t, changes.Unsubscribe())
		n.Start()
	}
	n.Dial().Register(servertest.Broker("last", 0, 2), 1, "one", "two")
	m.Await(Told(t, &n.Endpoint))
	Changes(t, n.NATSURL, n.Node)
	for _, b := range m.Batches() {
		if b.Break != "" {
			t.Errorf("changes were missed: %s", b.Break)
		}
	}
}
