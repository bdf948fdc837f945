//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/routelog/routelog/server/history"
)

// demoRun is `routelog demo` with a temporary directory and a working directory that start empty.
type demoRun struct {
	t      *testing.T
	cmd    *exec.Cmd
	dir    string
	stdout io.ReadCloser
	lines  *bufio.Scanner
	stderr bytes.Buffer
}

func runDemo(t *testing.T, pause string, env ...string) *demoRun {
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	d := &demoRun{t: t, dir: t.TempDir(), cmd: exec.CommandContext(ctx, "routelog", "demo", "--pause", pause)}
	d.cmd.Dir, d.cmd.Stderr = d.dir, &d.stderr
	d.cmd.Env = slices.Concat(os.Environ(), []string{"TMPDIR=" + d.dir}, env)
	var err error
	if d.stdout, err = d.cmd.StdoutPipe(); err != nil {
		t.Fatal(err)
	}
	if err := d.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cancel()
		_ = d.cmd.Wait() // it has usually been waited for
	})
	d.lines = bufio.NewScanner(d.stdout)
	return d
}

// until returns what the demo prints, up to a line that holds the text.
func (d *demoRun) until(text string) (printed string) {
	d.t.Helper()
	for d.lines.Scan() {
		if printed += d.lines.Text() + "\n"; strings.Contains(d.lines.Text(), text) {
			return printed
		}
	}
	d.t.Fatalf("the demo ended (%v) before it printed %q:\n%s%s", d.cmd.Wait(), text, printed, &d.stderr)
	return ""
}

func (d *demoRun) signal(signals ...syscall.Signal) {
	d.t.Helper()
	if entries, _ := os.ReadDir(d.dir); len(entries) != 1 {
		d.t.Fatalf("want the demo's directory in TMPDIR while it runs, got %v", entries)
	}
	for _, signal := range signals {
		_ = d.cmd.Process.Signal(signal) // the first may have ended it
	}
}

func (d *demoRun) wantExit(status int, stderr string) {
	d.t.Helper()
	err := d.cmd.Wait()
	if d.cmd.ProcessState.ExitCode() != status || !regexp.MustCompile(stderr).Match(d.stderr.Bytes()) {
		d.t.Errorf("got %v and %q, want status %d and %s", err, &d.stderr, status, stderr)
	}
	if entries, err := os.ReadDir(d.dir); err != nil || len(entries) > 0 {
		d.t.Errorf("left behind: %v, %v", entries, err)
	}
}

func TestDemoPrintsCommandsThatWork(t *testing.T) {
	for name, c := range map[string]struct{ path, program string }{
		"installed":       {os.Getenv("PATH"), "routelog "},
		"not on the PATH": {filepath.Join(t.TempDir(), "empty"), "/"},
	} {
		t.Run(name, func(t *testing.T) {
			// A server's variables must reach neither the demo nor the commands that it prints.
			env := []string{"PATH=" + c.path, "ROUTELOG_LISTEN=no", "ROUTELOG_HTTP=no", "ROUTELOG_DATA_DIR=missing", "ROUTELOG_TOKEN=t"}
			d := runDemo(t, "0", env...)
			printed := d.until("Ctrl-C")
			commands := regexp.MustCompile(`(?m)^  ([^#].*)$`).FindAllStringSubmatch(printed, -1)
			answers := [][]string{
				{"fails its probes", "suspect, out of writes"},
				{"Producers cannot send to it", "broker-a has no master", "broker-b was wiped", "It lost broker-c", "expired after"},
				{"broker-c", "hung", application("billing")},
				{"typo", "notifications", application("mailer")},
				{"wiped the write permission of broker-b", "lifted the wipe"},
				{"deleted audit-log from broker-a, broker-b and broker-c"},
			}
			if len(commands) != len(answers) {
				t.Fatalf("want %d commands:\n%s", len(answers), printed)
			}
			for i, command := range commands {
				shell := exec.Command("/bin/sh", "-c", command[1])
				shell.Env = env
				out, err := shell.CombinedOutput()
				missing := func(want string) bool { return !strings.Contains(string(out), want) }
				if err != nil || slices.ContainsFunc(answers[i], missing) || !strings.HasPrefix(strings.TrimLeft(command[1], "'"), c.program) {
					t.Errorf("%s: %v\n%s\nwant %q", command[1], err, out, answers[i])
				}
			}
			addrs := regexp.MustCompile(`^Console +(http://127\.0\.0\.1:\d+)/\nNameServer +127\.0\.0\.1:\d+\nNATS +nats://127\.0\.0\.1:\d+\n`).FindStringSubmatch(printed)
			if addrs == nil {
				t.Fatalf("want three loopback addresses first:\n%s", printed)
			}
			wantRecoveredDemo(t, addrs[1])
			d.signal(syscall.SIGINT)
			d.wantExit(0, `^$`)
		})
	}
}

// application returns how the demo's node names an application. Only Linux is sure to give each an address.
func application(name string) string {
	if runtime.GOOS != "linux" {
		return ""
	}
	return name
}

func wantRecoveredDemo(t *testing.T, url string) {
	reply, err := http.Get(url + "/")
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if page, _ := io.ReadAll(reply.Body); !bytes.Contains(page, []byte("<title>routelog</title>")) {
		t.Errorf("the console's address gave %s: %.100s", reply.Status, page)
	}
	h, err := history.Dial(url, history.DialOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	status, err := h.Status(t.Context())
	if err != nil || status.Brokers != 5 || len(status.Wiped) > 0 {
		t.Errorf("want all five brokers back and none wiped, got %+v, %v", status, err)
	}
}

func TestDemoStoppedEarlyLeavesNothing(t *testing.T) {
	for name, signals := range map[string][]syscall.Signal{
		"Ctrl-C":          {syscall.SIGINT},
		"Ctrl-C, held":    slices.Repeat([]syscall.Signal{syscall.SIGINT}, 200),
		"terminated":      {syscall.SIGTERM},
		"terminal closed": {syscall.SIGHUP},
	} {
		t.Run(name, func(t *testing.T) {
			d := runDemo(t, "1h")
			d.until("Five brokers register")
			d.signal(signals...)
			d.wantExit(0, `^$`)
		})
	}
}

func TestDemoIntoAClosedPipeLeavesNothing(t *testing.T) {
	d := runDemo(t, "0")
	d.until("Console")
	if err := d.stdout.Close(); err != nil {
		t.Fatal(err)
	}
	d.wantExit(1, `broken pipe`)
}

func TestDemoNamesWhatKeepsItFromStarting(t *testing.T) {
	t.Run("no temporary directory", func(t *testing.T) {
		runDemo(t, "0", "TMPDIR="+filepath.Join(t.TempDir(), "missing")).wantExit(1, `set TMPDIR`)
	})
	t.Run("negative pause", func(t *testing.T) { runDemo(t, "-1s").wantExit(2, `--pause cannot be negative`) })
}
