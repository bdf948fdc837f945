//go:build apache && unix

package apachetest

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// startNodeWithBroker starts a node that routes "orders" to a made-up broker-a.
func startNodeWithBroker(t *testing.T, flags ...string) *node {
	t.Helper()
	n := startRoutelog(t, flags...)
	joinMadeUp(t, n.addr, "broker-a")
	return n
}

// TestAgentInSeveralInstances gives the agent twice, as JAVA_TOOL_OPTIONS and a start script together may.
func TestAgentInSeveralInstances(t *testing.T) {
	eachClient(t, func(t *testing.T, version string) {
		node := startNodeWithBroker(t)
		a := startApp(t, version, withAgent(t))
		servertest.Equal(t, a.ask("threads"), "1")
		a.startProducer(node.addr)
		a.follows(node.addr, "broker-b")

		a.must("producer", node.addr)
		a.awaitBrokers("broker-a broker-a")
		a.awaitAnswer("3", "threads") // one for each instance, and one that finds them
		joinMadeUp(t, node.addr, "broker-c")
		a.awaitBrokers("broker-a,broker-c broker-a,broker-c")

		a.must("shutdown")
		a.awaitAnswer("1", "threads")

		// This instance has the id of the first.
		a.must("producer", node.addr)
		a.awaitBrokers("broker-a,broker-c")
		a.awaitAnswer("2", "threads")
		joinMadeUp(t, node.addr, "broker-d")
		a.awaitBrokers("broker-a,broker-c,broker-d")
		a.exit()
	})
}

// TestAgentMovesNoKeyOfAnOrderTopicConf follows the manual's advice for producers that send by key.
func TestAgentMovesNoKeyOfAnOrderTopicConf(t *testing.T) {
	eachClient(t, func(t *testing.T, version string) {
		node := startNodeWithBroker(t)
		brokerB := joinMadeUp(t, node.addr, "broker-b")
		admin := dial(t, node.addr)
		servertest.Check(t, admin.configure("orderMessageEnable=true").Err())
		admin.ask(remoting.PutKV, "namespace", "ORDER_TOPIC_CONFIG", "key", "orders", "value", "broker-a:4;broker-b:4")

		const unordered = "shop%orders"
		a := startApp(t, version)
		a.must("producer", node.addr)
		a.awaitBrokers("broker-a,broker-b")
		a.awaitAnswer("broker-a,broker-b", "brokers", unordered)

		brokerB.Close()
		a.awaitAnswer("broker-a", "brokers", unordered)
		joinMadeUp(t, node.addr, "broker-c") // the agent ends its work on one notice before it takes the next
		a.awaitAnswer("broker-a,broker-c", "brokers", unordered)
		servertest.Equal(t, a.ask("brokers", "orders"), "broker-a,broker-b")
	})
}

// TestAgentWithEveryGuard has TLS, an access key, a namespace and the port for outside clients, all at once.
func TestAgentWithEveryGuard(t *testing.T) {
	eachClient(t, func(t *testing.T, version string) {
		cert, key := selfSigned(t)
		outside := loopback(freePort())
		flags := []string{
			"--tls-mode", "enforcing", "--tls-cert", cert, "--tls-key", key,
			"--outside-listen", outside, "--outside-address", "127.0.1.97=127.0.2.97",
		}
		properties := []string{"-Dtls.enable=true"}
		if version >= "4.4.0" { // the first that can sign
			keys := writeFile(t, filepath.Join(t.TempDir(), "keys"), "shop=example-secret")
			flags = append(flags, "--allow-clients", "key:shop", "--access-keys", keys)
			properties = append(properties, "-Dapp.key=shop", "-Dapp.secret=example-secret")
		}
		if version >= "4.5.1" {
			properties = append(properties, "-Dapp.namespace=shop")
		}
		node := startRoutelog(t, flags...)
		join := func(name string) {
			options := remoting.Options{TLS: &tls.Config{InsecureSkipVerify: true}}
			servertest.Dial(t, node.addr, options).Register(madeUp(name), 1, "orders", "shop%orders")
		}

		join("broker-a")
		a := startApp(t, version, properties...)
		a.startProducer(outside)
		join("broker-b")
		a.awaitBrokers("broker-a,broker-b")
		join("broker-c")
		a.awaitBrokers("broker-a,broker-b,broker-c")
		servertest.Equal(t, len(node.Events("request.refused")), 0)
	})
}

func TestAgentInPackagedApplications(t *testing.T) {
	t.Parallel()
	for project, main := range map[string]string{"spring": "-jar JAR", "shaded": "-cp JAR App"} {
		t.Run(project, func(t *testing.T) {
			t.Parallel()
			out := t.TempDir()
			pom := "testdata/agent/" + project + ".xml"
			servertest.Check(t, build("mvn", "-B", "-q", "-f", pom, "-Dout="+out, "package"))
			node := startNodeWithBroker(t)
			args := []string{"-Drocketmq.name-server=" + node.addr, "-Drocketmq.producer.group=producers"}
			for word := range strings.FieldsSeq(main) {
				args = append(args, strings.Replace(word, "JAR", filepath.Join(out, "app.jar"), 1))
			}

			a := startWithAgent(t, args...)
			if project == "shaded" { // Spring starts its own
				a.must("producer", node.addr)
			}
			a.awaitBrokers("broker-a")
			a.follows(node.addr, "broker-b")
			a.exit()
		})
	}
}

func TestAgentLetsAClassLoaderGo(t *testing.T) {
	eachClient(t, func(t *testing.T, version string) {
		if version == "4.6.0" {
			t.Skip("this client leaves threads of its own running")
		}
		node := startNodeWithBroker(t)
		line := startTap(t, node.addr)
		classes := appClasses(t) + string(os.PathSeparator)
		// The client's own log threads would keep the loader, with or without the agent.
		noLogs := writeFile(t, filepath.Join(t.TempDir(), "logback.xml"), "<configuration/>")
		a := startWithAgent(t, "-Drocketmq.client.logUseSlf4j=true", "-Drmq.logback.configurationFile="+noLogs,
			"-XX:SoftRefLRUPolicyMSPerMB=0", "-cp", classes, "Container", line.addr, classes, jars(t, version))
		line.await(t, remoting.AwaitChange, func(*remoting.Frame) bool { return true })
		servertest.Check(t, a.stdin.Close())
		servertest.Eventually(t, func() error { return contains(a.printed(), "brokers broker-a", "collected") })
	})
}
