//go:build apache && unix

package apachetest

import (
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

const newestClient = "5.5.1"

var (
	agentClients = flag.String("agent-clients", oldClientJars+","+v4+","+newestClient, "releases of the Java client")
	agentJava    = flag.String("agent-java", "java", "the JVM that runs them")
)

// eachClient runs a test for each release of the Java client.
func eachClient(t *testing.T, test func(t *testing.T, version string)) {
	t.Parallel()
	for version := range strings.SplitSeq(*agentClients, ",") {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

func build(program string, args ...string) error {
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %v: %w\n%s", program, args, err, out)
	}
	return nil
}

const agentProject = "../../../../cmd/routelog-agent"

var buildAgent = sync.OnceValue(func() error {
	return build("mvn", "-B", "-q", "-f", agentProject+"/pom.xml", "package")
})

// withAgent returns the JVM's flag for the agent, which it builds the first time.
func withAgent(t *testing.T) string {
	t.Helper()
	servertest.Check(t, buildAgent())
	return "-javaagent:" + agentProject + "/target/routelog-agent.jar"
}

var compileApp sync.Once

// appClasses returns the folder of App and Container, which it compiles the first time. It is beside the routelog
// command, so that it is removed with that.
func appClasses(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(filepath.Dir(servertest.Binary(t)), "classes")
	compileApp.Do(func() {
		classPath := filepath.Join(jars(t, v4), "*")
		servertest.Check(t, build("javac", "--release", "8", "-proc:none", "-cp", classPath, "-d", dir,
			"testdata/agent/App.java", "testdata/agent/Container.java"))
	})
	return dir
}

// app is a JVM with the agent and Apache's client: see testdata/agent/App.java.
type app struct {
	*driver
	stdin io.Closer
}

func startApp(t *testing.T, version string, flags ...string) *app {
	t.Helper()
	classPath := appClasses(t) + ":" + filepath.Join(jars(t, version), "*")
	return startWithAgent(t, append(flags, "-cp", classPath, "App")...)
}

// startWithAgent starts any program. When the test ends, the agent must have printed nothing into its output.
func startWithAgent(t *testing.T, args ...string) *app {
	t.Helper()
	home := t.TempDir()
	const noTimedRebalance = "-Drocketmq.client.rebalance.waitInterval=3600000" // which would look topics up
	cmd := java(t, v4, home, "client", append([]string{withAgent(t), noTimedRebalance}, args...)...)
	// Only the Netty of old clients needs a module opened. Java 8 knows no modules.
	flags := slices.DeleteFunc(cmd.Args[1:], func(arg string) bool {
		return arg == "--add-opens" || strings.HasSuffix(arg, "=ALL-UNNAMED")
	})
	opens := []string{"-XX:+IgnoreUnrecognizedVMOptions", "--add-opens=java.base/java.nio=ALL-UNNAMED"}
	cmd = exec.Command(*agentJava, append(opens, flags...)...)
	input, err := cmd.StdinPipe()
	servertest.Check(t, err)
	a := &app{driver: &driver{process: start(t, cmd), home: home, input: input}, stdin: input}
	t.Cleanup(func() {
		if out := a.printed(); strings.Contains(out, "routelog.agent") {
			t.Errorf("the agent shows in the application's output:\n%s", out)
		}
	})
	return a
}

// ask returns the answer to a command.
func (a *app) ask(words ...string) string {
	a.t.Helper()
	_, answer, _ := strings.Cut(a.once(words), "answer:")
	return strings.TrimSpace(answer)
}

// must runs a command that answers "ok".
func (a *app) must(words ...string) {
	a.t.Helper()
	if answer := a.ask(words...); answer != "ok" {
		a.t.Fatalf("%q: %s", words, answer)
	}
}

// awaitAnswer repeats a command until it gives an answer.
func (a *app) awaitAnswer(want string, words ...string) {
	a.t.Helper()
	servertest.Eventually(a.t, func() error {
		if got := a.ask(words...); got != want {
			return fmt.Errorf("%q answers %q, want %q", words, got, want)
		}
		return nil
	})
}

// awaitBrokers waits until the producer would send "orders" to these brokers.
func (a *app) awaitBrokers(want string) {
	a.t.Helper()
	a.awaitAnswer(want, "brokers", "orders")
}

// follows checks that the producer, which holds the route of broker-a, sees another broker come and go.
func (a *app) follows(namesrv, name string) {
	a.t.Helper()
	conn := joinMadeUp(a.t, namesrv, name)
	a.awaitBrokers("broker-a," + name)
	conn.Close()
	a.awaitBrokers("broker-a")
}

// exit ends the application's input, so that its main method returns. The JVM must then end by itself.
func (a *app) exit() {
	a.t.Helper()
	servertest.Check(a.t, a.stdin.Close())
	select {
	case <-a.Exited():
		servertest.Equal(a.t, a.Wait(), 0)
	case <-servertest.Context(a.t).Done():
		a.t.Fatal("the JVM does not exit")
	}
}

// complaints returns the warnings and errors in the logs under a JVM's home.
func complaints(t *testing.T, home string) (lines []string) {
	t.Helper()
	logs := 0
	servertest.Check(t, fs.WalkDir(os.DirFS(home), ".", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) != ".log" {
			return err
		}
		logs++
		for line := range strings.Lines(readFile(t, filepath.Join(home, path))) {
			if strings.Contains(line, " WARN ") || strings.Contains(line, " ERROR ") {
				lines = append(lines, line)
			}
		}
		return err
	}))
	if logs == 0 {
		t.Fatalf("no log under %s", home)
	}
	return lines
}

// madeUp returns a broker that nothing answers for. Its address comes from the last letter of its name.
func madeUp(name string) remoting.Broker {
	b := servertest.Broker(name, 0, int(name[len(name)-1]))
	b.Timeout = 2 * patience
	return b
}

// joinMadeUp registers a made-up broker of the topic "orders". It leaves when the connection is closed.
func joinMadeUp(t *testing.T, namesrv, name string) *caller {
	t.Helper()
	c := dial(t, namesrv)
	c.Must(madeUp(name).Register(body(1, 4, "orders", "shop%orders")))
	return c
}

// startProducer starts a producer, and waits until it holds the route of broker-a.
func (a *app) startProducer(namesrv string) {
	a.t.Helper()
	a.must("producer", namesrv)
	a.awaitBrokers("broker-a")
}
