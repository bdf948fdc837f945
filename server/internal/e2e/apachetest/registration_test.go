//go:build apache && unix

package apachetest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// Requests that a broker answers.
const (
	brokerTopics    remoting.Code = 21
	brokerMaxOffset remoting.Code = 30
)

type brokerTopic struct{ ReadQueueNums, WriteQueueNums, Perm int32 }

func topicsOn(broker *caller) map[string]brokerTopic {
	var table struct{ TopicConfigTable map[string]brokerTopic }
	servertest.Check(broker.t, json.Unmarshal(broker.Must(remoting.NewRequest(brokerTopics)).Body, &table))
	return table.TopicConfigTable
}

func awaitTopicOn(t *testing.T, broker *javaServer, topic string) {
	t.Helper()
	c := dial(t, broker.addr)
	eventually(t, func() error {
		if _, ok := topicsOn(c)[topic]; !ok {
			return fmt.Errorf("the broker has no topic %s", topic)
		}
		return nil
	})
}

// awaitAllTopics waits until every topic that the only broker says it has is routed as it says.
func awaitAllTopics(t *testing.T, broker *javaServer, namesrv string) {
	t.Helper()
	b, c := dial(t, broker.addr), dial(t, namesrv)
	eventually(t, func() error {
		for topic, want := range topicsOn(b) {
			if got := c.route(topic).QueueDatas; len(got) != 1 || want != (brokerTopic{got[0].Read, got[0].Write, got[0].Perm}) {
				return fmt.Errorf("%s is routed as %+v, but the broker has %+v", topic, got, want)
			}
		}
		return nil
	})
}

// TestWaysToRegister listens in on each broker, to be sure that its settings had the effect intended.
func TestWaysToRegister(t *testing.T) {
	t.Parallel()
	const binaryHeaders = "-Drocketmq.serialize.type=ROCKETMQ"
	compressedAndBinary := func(t *testing.T, line *tap, _ *node) {
		line.await(t, remoting.RegisterBroker, func(f *remoting.Frame) bool { return f.Binary && remoting.Compressed(f.Body) })
	}
	for name, way := range map[string]struct {
		version  string
		settings []string
		check    func(*testing.T, *tap, *node)
	}{
		"5.x compressed with binary header": {v5, []string{"compressedRegister=true", binaryHeaders}, compressedAndBinary},
		"4.x compressed with binary header": {v4, []string{"compressedRegister=true", binaryHeaders}, compressedAndBinary},
		"split and single-topic": {v5, []string{"enableSplitRegistration=true", "splitRegistrationSize=5", "enableSingleTopicRegister=true"},
			func(t *testing.T, line *tap, _ *node) {
				line.await(t, remoting.RegisterTopic, func(f *remoting.Frame) bool { return f.Fields.Get("topic") == "orders" })
				for _, f := range line.seen(remoting.RegisterBroker) {
					if body, err := remoting.ParseRegistration(f.Body, 0, 0); err != nil || len(body.Topics) > 5 {
						t.Fatalf("not a piece of five topics: %+v, %v", body, err)
					}
				}
			}},
		"only when told": {v5, []string{"forceRegister=false"}, registersOnlyWhenTold},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := startRoutelog(t)
			line := startTap(t, node.addr)
			broker := startBroker(t, way.version, line.addr, "broker-a", way.settings...)
			broker.awaitOutput("boot success")
			dial(t, node.addr).awaitRoute("TBW102", broker.addr)
			const updateTopic = 17
			for _, queues := range []string{"4", "8"} {
				dial(t, broker.addr).Must(remoting.NewRequest(updateTopic, "topic", "orders", "defaultTopic", "TBW102", "perm", "6",
					"readQueueNums", queues, "writeQueueNums", queues, "topicFilterType", "SINGLE_TAG", "order", "false"))
				awaitAllTopics(t, broker, node.addr)
			}
			way.check(t, line, node)
			goSend(t, node.addr, "orders", "hello")
			node.verify()
		})
	}
}

// registersOnlyWhenTold sees a broker fall back to asking for its data version, and register again
// after our restart only because we answer that it has changed.
func registersOnlyWhenTold(t *testing.T, line *tap, node *node) {
	const asked, registered = remoting.QueryDataVersion, remoting.RegisterBroker
	eventually(t, func() error {
		before := len(line.seen(registered))
		if line.awaitMore(t, asked, 2); len(line.seen(registered)) != before {
			return fmt.Errorf("the broker registers although nothing has changed")
		}
		return nil
	})
	before := len(line.seen(registered))
	node.Kill()
	node.Start()
	line.await(t, registered, func(*remoting.Frame) bool { return len(line.seen(registered)) > before })
}

func TestBrokerAndClientsOverTLS(t *testing.T) {
	t.Parallel()
	cert, key := selfSigned(t)
	node := startRoutelog(t, "--tls-mode", "enforcing", "--tls-cert", cert, "--tls-key", key)
	broker, admin := startBroker(t, v5, node.addr, "broker-a", "-Dtls.enable=true"), startDriver(t, v5, "-Dtls.enable=true")
	eventually(t, func() error { return contains(admin.mqadmin(node.addr, "topicRoute -t TBW102"), broker.addr) })
	admin.expect(node.addr, "updateTopic -c DefaultCluster -t orders", "success")
	eventually(t, func() error { return contains(admin.mqadmin(node.addr, "topicRoute -t orders"), broker.addr) })
	admin.send(node.addr, "orders", "secret")
	admin.consume(node.addr, "orders", "readers", "secret")

	if route, err := dial(t, node.addr).Route(t.Context(), "orders"); err == nil {
		t.Errorf("a plain caller got %+v, so the others may not have used TLS", route)
	}
}

// selfSigned writes a certificate for 127.0.0.1 and its key, and returns their paths.
func selfSigned(t *testing.T) (cert, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	servertest.Check(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	template.Subject.CommonName = "routelog"
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	servertest.Check(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	servertest.Check(t, err)
	write := func(kind string, der []byte) string {
		return writeFile(t, filepath.Join(t.TempDir(), "file.pem"), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return write("CERTIFICATE", certDER), write("PRIVATE KEY", keyDER)
}
