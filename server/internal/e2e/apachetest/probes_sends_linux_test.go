//go:build apache && root

package apachetest

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/servertest"
)

// The perms of TBW102, which every broker has, in writes and out of them.
const (
	inWrites    = 7
	outOfWrites = 5
)

// registerSpare gives TBW102 a made-up second master, so that a real one is not its last writable broker.
func registerSpare(t *testing.T, n *node) {
	spare := servertest.StartMaster(t, "spare", nil)
	spare.Timeout = patience
	n.Dial().Register(spare.Broker, 1, "TBW102", "other")
}

// whileThreadIsStopped stops one thread of a JVM where it waits, so that the others can go on.
func (s *javaServer) whileThreadIsStopped(name string, work func()) {
	t := s.t
	runtime.LockOSThread() // only the thread that traces can let go
	defer runtime.UnlockOSThread()
	tasks, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", s.PID()))
	servertest.Check(t, err)
	for _, task := range tasks {
		if comm, _ := os.ReadFile(filepath.Join(task, "comm")); !strings.HasPrefix(string(comm), name) {
			continue
		}
		id, err := strconv.Atoi(filepath.Base(task))
		servertest.Check(t, err)
		eventually(t, func() error {
			servertest.Check(t, unix.PtraceSeize(id))
			servertest.Check(t, unix.PtraceInterrupt(id))
			_, err := unix.Wait4(id, nil, unix.WALL, nil)
			servertest.Check(t, err)
			if call := readFile(t, filepath.Join(task, "syscall")); !strings.HasPrefix(call, fmt.Sprint(unix.SYS_FUTEX, " ")) {
				servertest.Check(t, unix.PtraceDetach(id))
				return fmt.Errorf("the thread is in %s", call)
			}
			return nil
		})
		defer func() { servertest.Check(t, unix.PtraceDetach(id)) }()
		work()
		return
	}
	t.Fatalf("the JVM has no thread %s", name)
}

func TestProbesFindAStalledFlushAndAFullDisk(t *testing.T) {
	t.Parallel()
	store := t.TempDir()
	servertest.Check(t, unix.Mount("tmpfs", store, "tmpfs", 0, "size=200m"))
	t.Cleanup(func() { servertest.Check(t, unix.Unmount(store, unix.MNT_DETACH)) })
	sending := startRoutelog(t, "--failover", "on")
	observing := startRoutelog(t)
	registerSpare(t, sending)
	broker := startBroker(t, v4, sending.addr+";"+observing.addr, "broker-a",
		"flushDiskType=SYNC_FLUSH", "storePathRootDir="+store, "storePathCommitLog="+store+"/commitlog")
	sending.awaitPerm("TBW102", "broker-a", inWrites)
	sending.awaitGoodProbes(6)

	broker.whileThreadIsStopped("GroupCommit", func() {
		sending.awaitPerm("TBW102", "broker-a", outOfWrites)
		sending.awaitDoctor("sends_failing", "FLUSH_DISK_TIMEOUT")
	})
	sending.awaitPerm("TBW102", "broker-a", inWrites)

	var fs unix.Statfs_t
	servertest.Check(t, unix.Statfs(store, &fs))
	filler := filepath.Join(store, "filler")
	servertest.Check(t, os.WriteFile(filler, make([]byte, int64(fs.Bfree-fs.Blocks/25)*fs.Bsize), 0o600))
	observing.Kill() // it reads the disk soon after a start, and otherwise within a minute
	observing.Start()
	sending.awaitPerm("TBW102", "broker-a", outOfWrites)
	sending.awaitDoctor("sends_failing", "the broker's disk is full")
	observing.awaitDoctor("sends_failing", "its limit is 90%")

	servertest.Check(t, os.Remove(filler))
	sending.awaitPerm("TBW102", "broker-a", inWrites)
	observing.awaitDoctor("All is well")
}

func TestProbesFindAFrozenSlaveButNotOneThatRestartsByTheManual(t *testing.T) {
	t.Parallel()
	node := startRoutelog(t, "--failover", "on")
	registerSpare(t, node)
	startBroker(t, v5, node.addr, "broker-a", "brokerRole=SYNC_MASTER", "totalReplicas=2", "inSyncReplicas=2")
	node.awaitPerm("broker-a", "broker-a", inWrites)
	slave := startBroker(t, v5, node.addr, "broker-a", "brokerRole=SLAVE", "brokerId=1")
	slave.await(func() error { return contains(node.cli("brokers"), slave.addr) })
	node.awaitDoctor("All is well")
	node.awaitGoodProbes(4)

	slave.Freeze()
	node.awaitPerm("TBW102", "broker-a", outOfWrites)
	node.awaitDoctor("sends_failing", "FLUSH_SLAVE_TIMEOUT")
	slave.Signal(syscall.SIGCONT)
	node.awaitPerm("TBW102", "broker-a", inWrites)

	// Without its slave this master lets every send wait for 3 s, so the manual drains it first.
	suspicions := len(node.Events(string(event.BrokerSuspected)))
	routelog(t, 0, "drain", "broker-a", "--nodes", node.addr)
	slave.Signal(syscall.SIGTERM)
	slave.Wait()
	node.awaitGoodProbes(16) // of two masters, so longer than --suspect-after
	servertest.Equal(t, len(node.Events(string(event.BrokerSuspected))), suspicions)
}
