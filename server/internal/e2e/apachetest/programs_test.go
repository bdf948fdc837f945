//go:build apache && unix

package apachetest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/remoting"
)

// More of Apache's programs, as jars names them.
const (
	containerJars  = "container@" + v5
	proxyJars      = "proxy@" + v5
	grpcClientJars = "client-java@5.0.8"
	oldClientJars  = "4.2.0"
)

// TestContainerProxyAndOldClient runs two brokers in one BrokerContainer. After our own death, a proxy with a gRPC client
// and an old Java client use a topic that neither has asked for before.
func TestContainerProxyAndOldClient(t *testing.T) {
	t.Parallel()
	node := startRoutelog(t)
	line := startTap(t, node.addr)
	home := t.TempDir()
	var addrs, configs []string
	for _, name := range []string{"broker-a", "broker-b"} {
		port := freePort()
		addrs = append(addrs, loopback(port))
		settings := append(brokerSettings(filepath.Join(home, name), port, line.addr, name), fmt.Sprint("listenPort=", port))
		configs = append(configs, writeFile(t, filepath.Join(home, name+".properties"), settings...))
	}
	container := launch(t, containerJars, home, "broker", "org.apache.rocketmq.container.BrokerContainerStartup", freePort(),
		[]string{"namesrvAddr=" + line.addr, "brokerContainerIP=127.0.0.1", "brokerConfigPaths=" + strings.Join(configs, ":")})
	admin := startDriver(t, v5)
	old := startDriver(t, oldClientJars)

	c := dial(t, node.addr)
	c.awaitRoute("TBW102", addrs...)
	admin.expect(node.addr, "updateTopic -c DefaultCluster -t orders -a +message.type=NORMAL", "success")
	admin.expect(node.addr, "updateSubGroup -c DefaultCluster -g grpc-readers", "success")
	c.awaitRoute("orders", addrs...)
	proxy := startProxy(t, node.addr) // it fails if it finds no broker
	proxy.awaitOutput("startup successfully")

	line.cut.Store(true)
	node.Kill()
	node.Start()
	old.send(node.addr, "orders", "from-an-old-client")
	old.consume(node.addr, "orders", "old-readers", "from-an-old-client")
	line.cut.Store(false)
	grpc := start(t, java(t, grpcClientJars, t.TempDir(), "client", "testdata/GrpcClient.java", proxy.addr, "orders", "grpc-readers"))
	eventually(t, func() error { return contains(grpc.printed(), "received") })

	// Both brokers register over one connection, and both go with it.
	line.awaitMore(t, remoting.RegisterBroker, 4)
	container.Kill()
	dial(t, node.addr).awaitRoute("orders")
	node.verify()
}

func startProxy(t *testing.T, namesrv string) *javaServer { return startProxyWith(t, namesrv, "") }

// startProxyWith takes more members of the JSON config, each followed by a comma, and flags for the JVM.
func startProxyWith(t *testing.T, namesrv, settings string, flags ...string) *javaServer {
	home := t.TempDir()
	port := freePort()
	config := writeFile(t, filepath.Join(home, "conf", "rmq-proxy.json"), fmt.Sprintf(
		`{%s"rocketMQClusterName": "DefaultCluster", "proxyMode": "CLUSTER", "namesrvAddr": %q, "localServeAddr": "127.0.0.1",
		"remotingAccessAddr": "127.0.0.1", "grpcServerPort": %d, "remotingListenPort": %d, "useEndpointPortFromRequest": true}`,
		settings, namesrv, port, port+1))
	flags = append(flags, "-Drocketmq.namesrv.addr="+namesrv, "org.apache.rocketmq.proxy.ProxyStartup", "-pc", config)
	cmd := java(t, proxyJars, home, "proxy", flags...)
	cmd.Env = append(cmd.Env, "RMQ_PROXY_HOME="+home)
	return &javaServer{process: start(t, cmd), addr: loopback(port), home: home}
}
