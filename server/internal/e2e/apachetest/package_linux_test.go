//go:build apache && root

package apachetest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/routelog/routelog/server/internal/servertest"
)

const (
	repository  = "../../../.."
	defaultPort = "127.0.0.1:9876"

	installedAgent = "/usr/share/routelog/routelog-agent.jar"
)

// enterOwnNetwork frees the default ports for a test, and for every process that it starts.
func enterOwnNetwork(t *testing.T) {
	jars(t, v5) // Maven needs the machine's own network
	newNetwork(t)
}

// released returns the one file of GoReleaser's output that matches.
func released(t *testing.T, pattern string) string {
	t.Helper()
	dist, err := filepath.Abs(filepath.Join(repository, "dist"))
	servertest.Check(t, err)
	found, err := filepath.Glob(filepath.Join(dist, pattern))
	if err != nil || len(found) != 1 {
		t.Fatalf("want one %s in %s, found %q; run: ONLY_LINUX_AMD64=1 goreleaser release --snapshot --clean", pattern, dist, found)
	}
	return found[0]
}

// unpackArchive returns a directory with the files of the release's archive.
func unpackArchive(t *testing.T) string {
	dir := t.TempDir()
	mustRun(t, exec.Command("tar", "-xpzf", released(t, "*_linux_amd64.tar.gz"), "-C", dir))
	return dir
}

// wantAgentJar checks that any user may read a jar, and that a JVM takes it as an agent. It refuses to start otherwise.
func wantAgentJar(t *testing.T, jar string) {
	t.Helper()
	info, err := os.Stat(jar)
	servertest.Check(t, err)
	servertest.Equal(t, info.Mode().Perm(), 0o644)
	mustRun(t, exec.Command("java", "-javaagent:"+jar, "-version"))
}

func TestArchiveHasTheAgent(t *testing.T) {
	t.Parallel()
	wantAgentJar(t, unpackArchive(t)+"/routelog-agent.jar")
}

// machine is a real systemd, booted on a copy-on-write view of this machine's files.
type machine struct {
	t   *testing.T
	pid string
}

const bootScript = `set -e
for group in $3; do echo $$ >"$group/cgroup.procs"; done
mount -t tmpfs scratch "$1"
mkdir "$1/upper" "$1/work" "$1/root"
mount -t overlay -o "lowerdir=/,upperdir=$1/upper,workdir=$1/work" overlay "$1/root"
cp "$2" "$1/root/routelog.${2##*.}"
rm -rf "$1"/root/etc/systemd/system/*.wants "$1/root/etc/fstab" "$1/root/usr/local/bin/routelog"
exec systemd-nspawn --quiet --register=no --keep-unit --console=pipe --machine=routelog-test --directory="$1/root" --boot systemd.unit=basic.target`

// newControlGroups makes a group below ours in each hierarchy that systemd manages. Without one, two machines would
// keep their units in the same group, and each would stop the other's.
func newControlGroups(t *testing.T) (groups []string) {
	name := "routelog-test-" + rand.Text()
	mounts := map[string][]string{
		"":             {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"},
		"name=systemd": {"/sys/fs/cgroup/systemd"},
	}
	for line := range strings.Lines(readFile(t, "/proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		for _, mount := range mounts[fields[1]] {
			ours := filepath.Join(mount, fields[2])
			if _, err := os.Stat(filepath.Join(ours, "cgroup.procs")); err != nil {
				continue
			}
			group := filepath.Join(ours, name)
			servertest.Check(t, os.Mkdir(group, 0o755))
			groups = append(groups, group)
			t.Cleanup(func() {
				// A group cannot be removed until its last process has ended.
				eventually(t, func() error { return exec.Command("find", group, "-depth", "-type", "d", "-delete").Run() })
			})
		}
	}
	return groups
}

// boot puts the package into the machine as /routelog.deb or /routelog.rpm.
func boot(t *testing.T, packageFile string) *machine {
	groups := strings.Join(newControlGroups(t), " ")
	nspawn := start(t, exec.Command("unshare", "--mount", "sh", "-c", bootScript, "boot", t.TempDir(), packageFile, groups))
	m := &machine{t: t}
	nspawn.await(func() error {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", nspawn.PID())) // await sees its end
		m.pid = strings.TrimSpace(string(children))
		if name, _ := os.ReadFile("/proc/" + m.pid + "/comm"); string(name) != "systemd\n" {
			return errors.New("systemd has not started")
		}
		return m.command("systemctl is-active basic.target").Run()
	})
	t.Cleanup(func() {
		// The machine would outlive systemd-nspawn.
		defer mustRun(t, exec.Command("sh", "-c", "kill -KILL "+m.pid))
		if t.Failed() {
			out, _ := m.command("journalctl --lines 40 --unit routelog.service --unit routelog.socket").CombinedOutput()
			t.Logf("the journal:\n%s", out)
		}
	})
	return m
}

func (m *machine) command(line string) *exec.Cmd {
	cmd := exec.Command("nsenter", "--target", m.pid, "--all", "sh", "-c", line)
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	return cmd
}

// expect runs a shell line, which must succeed and print every part.
func (m *machine) expect(line string, parts ...string) string {
	m.t.Helper()
	out := mustRun(m.t, m.command(line))
	servertest.Check(m.t, contains(out, parts...))
	return out
}

func (m *machine) await(line string, parts ...string) {
	m.t.Helper()
	eventually(m.t, func() error {
		out, _ := m.command(line).CombinedOutput() // the parts decide
		return contains(string(out), parts...)
	})
}

// wantAgent starts a JVM with the installed agent, as a user who is neither root nor routelog.
func (m *machine) wantAgent() {
	m.t.Helper()
	m.expect("runuser --user nobody -- java -javaagent:" + installedAgent + " -version")
}

// TestPackageUnderSystemd installs the .deb, and takes the README's first walk with it.
func TestPackageUnderSystemd(t *testing.T) {
	t.Parallel()
	enterOwnNetwork(t)
	m := boot(t, released(t, "*_amd64.deb"))
	m.expect("dpkg --install /routelog.deb")
	m.await("systemctl is-active routelog", "inactive")
	m.expect("systemctl enable --now routelog.socket routelog.service && routelog status --json", `"recording": true`)
	m.expect("routelog version", "linux/amd64")
	m.wantAgent()

	broker, admin := startBroker(t, v5, defaultPort, "broker-a"), startDriver(t, v5)
	createTopic(t, admin, defaultPort, "orders", broker)
	route := m.expect("routelog route orders --json", broker.addr)

	// While the broker is frozen, only the event log can bring the route back.
	broker.Freeze()
	m.expect("systemctl kill --signal KILL routelog")
	dial(t, defaultPort).awaitRoute("orders", broker.addr) // on the first connection, which systemd holds meanwhile
	m.await("systemctl show --property NRestarts,ActiveState routelog", "ActiveState=active")
	servertest.Equal(t, m.expect("routelog route orders --json"), route)
	broker.Signal(unix.SIGCONT)

	// Installing it again is an upgrade. It restarts the node, and refuses no connection.
	before := m.expect("systemctl show --property MainPID routelog")
	upgrade := start(t, m.command("dpkg --install /routelog.deb"))
	upgrade.whileRunning(func() {
		conn, err := net.Dial("tcp", defaultPort)
		servertest.Check(t, err)
		servertest.Check(t, conn.Close())
	})
	servertest.Equal(t, upgrade.Wait(), 0)
	if m.expect("systemctl show --property MainPID routelog") == before {
		t.Error("the upgrade did not restart the node")
	}
	m.expect("systemctl reload routelog")
	m.await("journalctl --unit routelog", "reloaded")

	admin.send(defaultPort, "orders", "from-the-package")
	seq := strings.TrimSpace(m.expect(`routelog status --json | sed -n 's/^  "seq": \([0-9]*\),/\1/p'`))
	watch := start(t, m.command("exec routelog watch orders"))
	watch.awaitOutput("watching")
	broker.Signal(unix.SIGTERM)
	watch.awaitOutput("unregistered")
	m.await("routelog explain orders", "no route", "unregistered")
	m.expect("routelog route orders --at "+seq, broker.addr)

	m.expect("dpkg --remove routelog && stat -c '%U %a' /var/lib/routelog && ls /var/lib/routelog", "routelog 700", "log")
	m.await("systemctl is-active routelog.service routelog.socket", "inactive\ninactive")
}

// TestRPMUnderSystemd checks what differs from the .deb: rpm runs the old package's scripts last, and with other arguments.
func TestRPMUnderSystemd(t *testing.T) {
	t.Parallel()
	newNetwork(t)
	m := boot(t, released(t, "*_amd64.rpm"))
	m.expect("rpm --upgrade --nodeps /routelog.rpm") // rpm does not know Debian's own packages
	m.wantAgent()
	m.await("systemctl is-active routelog", "inactive")
	m.expect("echo ROUTELOG_NODE=edited >>/etc/routelog/routelog.env && systemctl enable --now routelog.socket routelog.service")
	before := m.expect("systemctl show --property MainPID routelog")

	m.expect("rpm --reinstall --nodeps /routelog.rpm") // which runs the scripts as an upgrade does
	if m.expect("systemctl show --property MainPID routelog") == before {
		t.Error("the upgrade did not restart the node")
	}
	m.expect("systemctl is-enabled routelog.service routelog.socket", "enabled\nenabled")
	m.expect("routelog status --json", `"node": "edited"`, `"recording": true`)

	m.expect("rpm --erase routelog && stat -c '%U %a' /var/lib/routelog && ls /var/lib/routelog", "routelog 700", "log")
	m.await("systemctl is-active routelog.service routelog.socket", "inactive\ninactive")
}

// whileRunning calls step again and again until the process has ended.
func (p *process) whileRunning(step func()) {
	eventually(p.t, func() error {
		step()
		select {
		case <-p.Exited():
			return nil
		default:
			return errors.New(p.name + " is still running")
		}
	})
}
