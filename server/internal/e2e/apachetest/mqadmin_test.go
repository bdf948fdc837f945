//go:build apache && unix

package apachetest

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// TestMixedFleet has two real brokers registered with both Apache's NameServer and routelog.
func TestMixedFleet(t *testing.T) {
	t.Parallel()
	apache, node, admin := startApache(t), startRoutelog(t), startDriver(t, v5)
	both := apache.addr + ";" + node.addr
	a, b := startBroker(t, v5, both, "broker-a", "traceTopicEnable=true"), startBroker(t, v5, both, "broker-b")
	dial(t, apache.addr).awaitRoute("TBW102", a.addr, b.addr)
	createTopic(t, admin, node.addr, "orders", a, b)
	dial(t, apache.addr).awaitRoute("orders", a.addr, b.addr)

	sameQueues(t, admin, apache.addr, node.addr, "orders")
	eventually(t, func() error { return sameRoutes(dial(t, apache.addr), dial(t, node.addr)) })
	routelog(t, 0, "compare", apache.addr, node.addr)
	everyCommand(t, admin, apache.addr, node.addr)
	theirs, ours := dial(t, apache.addr), dial(t, node.addr)
	eventually(t, func() error {
		err := sameRoutes(theirs, ours)
		if err != nil {
			// A registration that came between the two runs of addWritePerm has undone only the first.
			theirs.ask(remoting.AddWritePerm, "brokerName", "broker-b")
			ours.ask(remoting.AddWritePerm, "brokerName", "broker-b")
		}
		return err
	})
	node.verify()
}

// everyCommand runs testdata/mqadmin.txt through each NameServer in turn.
func everyCommand(t *testing.T, admin *driver, apache, ours string) {
	admin.run("consume", ours, "orders", "readers", "1")
	sent := strings.Fields(admin.run("send", ours, "orders", "sought"))
	group, queue, _ := strings.Cut(sent[2], "/")
	dir := t.TempDir()
	fill := strings.NewReplacer("$ID", sent[3], "$GROUP", group, "$QUEUE", queue, "$DIR", dir, "$NAMESRV", ours,
		"$TOPICS", writeFile(t, filepath.Join(dir, "topics.json"), `[{"topicName":"listed","readQueueNums":2,"writeQueueNums":2,"perm":6}]`),
		"$READERS", writeFile(t, filepath.Join(dir, "groups.json"), `[{"groupName":"listed-readers"}]`))

	covered := map[string]bool{}
	for line := range strings.Lines(readFile(t, "testdata/mqadmin.txt")) {
		line, want, _ := strings.Cut(fill.Replace(strings.TrimSpace(line)), " => ")
		switch words := strings.Fields(line); {
		case line == "" || line[0] == '#':
		case words[0] == "elsewhere":
			for _, name := range words[1:] {
				covered[name] = true
			}
		case words[0] == "await":
			for _, namesrv := range []string{apache, ours} {
				eventually(t, func() error { return contains(admin.mqadmin(namesrv, strings.Join(words[1:], " ")), want) })
			}
		case words[0] == "forever":
			covered[words[1]] = true
			runForever(t, ours, words[1:], want)
		default:
			covered[words[0]] = true
			for name, namesrv := range map[string]string{"Apache's NameServer": apache, "routelog": ours} {
				if out := admin.mqadmin(namesrv, line); !regexp.MustCompile("(?s)" + want).MatchString(out) {
					t.Errorf("through %s, mqadmin %s should print %q, but printed:\n%s", name, line, want, out)
				}
			}
		}
	}

	listed := map[string]bool{}
	for _, m := range regexp.MustCompile(`(?m)^   (\w+) `).FindAllStringSubmatch(admin.run("mqadmin", ours), -1) {
		listed[m[1]] = true
	}
	if diff := cmp.Diff(listed, covered); diff != "" {
		t.Errorf("-mqadmin's commands +ours:\n%s", diff)
	}
}

// runForever gives a command that never ends a JVM of its own.
func runForever(t *testing.T, namesrv string, words []string, want string) {
	home := t.TempDir()
	cmd := java(t, v5, home, "tools", slices.Concat([]string{"org.apache.rocketmq.tools.command.MQAdminStartup"}, words, []string{"-n", namesrv})...)
	p := start(t, cmd)
	defer p.Kill()
	p.await(func() error {
		logs, err := filepath.Glob(filepath.Join(home, "logs", "*", "*.log"))
		servertest.Check(t, err)
		said := p.printed()
		for _, log := range logs {
			said += readFile(t, log)
		}
		return contains(said, want)
	})
}

func TestSignedMqadmin(t *testing.T) {
	t.Parallel()
	keys := writeFile(t, filepath.Join(t.TempDir(), "keys"), "operator=example-secret", "reader=other-secret")
	node := startRoutelog(t, "--allow-admin", "key:operator", "--access-keys", keys)
	for _, version := range []string{v5, v4} {
		admin := startDriver(t, version)
		put := "updateKvConfig -s signed -v 1 -k " + version
		for _, identity := range [][]string{nil, {"accessKey: operator", "secretKey: wrong-secret"}, {"accessKey: reader", "secretKey: other-secret"}} {
			if identity != nil {
				writeFile(t, filepath.Join(admin.home, "conf", "tools.yml"), identity...)
			}
			servertest.Check(t, contains(admin.mqadmin(node.addr, put), "CODE: 16"))
		}
		if reply := dial(t, node.addr).ask(remoting.GetKV, "namespace", "signed", "key", version); reply.Code != remoting.NotFound {
			t.Errorf("a refused write was applied: %+v", reply)
		}
		writeFile(t, filepath.Join(admin.home, "conf", "tools.yml"), "accessKey: operator", "secretKey: example-secret")
		admin.expect(node.addr, put, "success")
		admin.expect(node.addr, "updateNamesrvConfig -k orderMessageEnable -v true", "success") // a signed body
		admin.expect(node.addr, "getNamesrvConfig", "orderMessageEnable")
	}
	servertest.Check(t, contains(node.cli("events", "--kind", "kv.put", "--json"), `"identity":"key:operator","verified":true`))
}
