package faulttest

import (
	"bytes"
	"flag"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
)

var everyStep = flag.Bool("every-step", false, "also fail each repeat of an operation on the same file, and writes with EIO too")

// step is the nth time that a run does an operation. Goroutines interleave differently from run to run,
// so counting all operations together would name another one each time.
type step struct {
	operation
	nth int
}

// outcome is how a run with a fault ended.
type outcome struct {
	root           string
	status         int // -1 if it was killed
	stdout, stderr string
	fault          fault
}

// A fault befalls one step. An errno of 0 kills the process just before it.
type fault struct {
	step
	errno syscall.Errno
}

func (f fault) String() string {
	what := "killed"
	if f.errno != 0 {
		what = f.errno.Error()
	}
	return fmt.Sprintf("%s %s #%d: %s", f.name, f.file, f.nth, what)
}

// trial is a command to run again and again, each time in a new directory.
type trial struct {
	prepare func(t *testing.T, root string) (args []string)
	check   func(t *testing.T, o outcome)
}

var randomPart = regexp.MustCompile(`[0-9A-Z]{26}|\d{8}T[\d.]+Z|\.\d+\.tmp`)

// run returns the steps that the command took, up to its end or its death.
func (tr trial) run(t *testing.T, f fault) []step {
	o := outcome{root: t.TempDir(), fault: f}
	args := tr.prepare(t, o.root)
	cmd := exec.CommandContext(servertest.Context(t), args[0], args[1:]...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	var mu sync.Mutex // the judge may still be at a call when the process has died
	var steps []step
	seen := map[operation]int{}
	servertest.Check(t, trap(t, func(c call) syscall.Errno {
		op, ok := c.under(o.root)
		if !ok {
			return pass
		}
		mu.Lock()
		defer mu.Unlock()
		op.file = randomPart.ReplaceAllString(op.file, "*")
		seen[op]++
		if steps = append(steps, step{op, seen[op]}); steps[len(steps)-1] != f.step {
			return pass
		}
		if f.errno == 0 {
			_ = cmd.Process.Kill()
			return pass
		}
		return f.errno
	})(cmd))
	_ = cmd.Wait() // the check judges the status
	o.status, o.stdout, o.stderr = cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()
	mu.Lock()
	defer mu.Unlock()
	if !slices.Contains(steps, f.step) {
		o.fault = fault{}
	}
	killed := o.fault != fault{} && f.errno == 0
	if o.status != 0 && !killed && (o.status != 1 || o.stderr == "" || o.fault == fault{}) {
		t.Fatalf("status %d:\n%s", o.status, o.stderr)
	}
	tr.check(t, o)
	return slices.Clone(steps)
}

// everyFault runs a trial once to learn its steps, and then once for each thing that can befall each.
func (tr trial) everyFault(t *testing.T, wanted ...operation) {
	steps := tr.run(t, fault{})
	for _, op := range wanted {
		if !slices.Contains(steps, step{op, 1}) {
			t.Fatalf("the run does not include %+v", op)
		}
	}
	var faults []fault
	for _, s := range steps {
		switch {
		case !*everyStep && s.nth > 1 && (s.name != "fdatasync" || s.nth > 2): // the second makes a commit durable
		case !s.writes:
			faults = append(faults, fault{s, syscall.EIO})
		case !*everyStep:
			faults = append(faults, fault{s, syscall.ENOSPC}, fault{s, 0})
		default:
			faults = append(faults, fault{s, syscall.ENOSPC}, fault{s, syscall.EIO}, fault{s, 0})
		}
	}
	var ran, struck atomic.Int64
	t.Cleanup(func() {
		// A step may not come again: how often the keeper looks at a directory varies.
		if t.Logf("%d of %d faults struck, in a run of %d operations", struck.Load(), ran.Load(), len(steps)); !t.Failed() && struck.Load() < ran.Load()/2 {
			t.Error("that is too few")
		}
	})
	for _, f := range faults {
		t.Run(f.String(), func(t *testing.T) {
			t.Parallel()
			if ran.Add(1); slices.Contains(tr.run(t, f), f.step) {
				struck.Add(1)
			}
		})
	}
}
