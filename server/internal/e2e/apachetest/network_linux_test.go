//go:build apache && root

package apachetest

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/routelog/routelog/server/internal/servertest"
)

// network is a network namespace. It ends with the test, having no name.
type network struct {
	t    *testing.T
	file *os.File
}

// newNetwork makes a namespace and enters it.
func newNetwork(t *testing.T) network {
	t.Helper()
	runtime.LockOSThread() // so that no other goroutine finds itself in the namespace
	before := currentNetwork(t)
	// A thread that stays locked ends with the test. Linux then kills each process that the thread once started
	// for another test, taking the thread for its parent.
	t.Cleanup(func() {
		before.enter()
		runtime.UnlockOSThread()
	})

	servertest.Check(t, unix.Unshare(unix.CLONE_NEWNET))
	n := currentNetwork(t)
	n.configure("ip link set lo up")
	return n
}

func currentNetwork(t *testing.T) network {
	file, err := os.Open("/proc/thread-self/ns/net")
	servertest.Check(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return network{t: t, file: file}
}

// enter puts what the test's goroutine next starts or dials into the namespace.
func (n network) enter() {
	n.t.Helper()
	servertest.Check(n.t, unix.Setns(int(n.file.Fd()), unix.CLONE_NEWNET))
}

func (n network) path() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), n.file.Fd()) }

func (n network) configure(commands ...string) {
	n.t.Helper()
	n.enter()
	for _, command := range commands {
		words := strings.Fields(command)
		if out, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
			n.t.Fatalf("%s: %v\n%s", command, err, out)
		}
	}
}

func TestLeavingANetworkEndsNoOtherProcess(t *testing.T) {
	for range 20 {
		cat := exec.Command("cat")
		input, err := cat.StdinPipe()
		servertest.Check(t, err)
		bystander := start(t, cat)

		t.Run("network", func(t *testing.T) { newNetwork(t) })
		mustRun(t, exec.Command("true")) // meanwhile a thread that was going to end has ended

		_ = input.Close() // it is closed already if cat has died
		servertest.Equal(t, bystander.Wait(), 0)
	}
}
