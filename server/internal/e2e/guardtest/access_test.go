package guardtest

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

const (
	brokersHost = "127.0.0.2"
	adminsHost  = "127.0.0.3"
	clientsHost = "127.0.0.4"
	outsider    = "127.0.0.5"
)

func byNetwork(c *server.Config) {
	c.Access = server.AccessConfig{Brokers: []string{brokersHost}, Admin: []string{adminsHost + "/32"}, Clients: []string{clientsHost}}
}

func bodied(req *remoting.Frame, body string) *remoting.Frame {
	req.Body = []byte(body)
	return req
}

// Each of these would succeed, and each write would change something or renew a lease.
func brokerRequests() []*remoting.Frame {
	return []*remoting.Frame{
		brokerA.Register(servertest.Body(2, "T", "V")), brokerA.Heartbeat(), brokerA.QueryDataVersion(remoting.DataVersion{}),
		bodied(remoting.NewRequest(remoting.RegisterTopic, "topic", "W"), `{"queueDatas":[{"brokerName":"a","perm":6}]}`),
		brokerA.Unregister(),
	}
}

func adminRequests() []*remoting.Frame {
	return []*remoting.Frame{
		putKV("k", "other"), remoting.NewRequest(remoting.DeleteKV, "namespace", "n", "key", "k"),
		remoting.NewRequest(remoting.AddWritePerm, "brokerName", "a"), remoting.NewRequest(remoting.WipeWritePerm, "brokerName", "a"),
		remoting.NewRequest(remoting.DeleteTopic, "topic", "U"),
		bodied(remoting.NewRequest(remoting.UpdateConfig), "orderMessageEnable=true"), remoting.NewRequest(remoting.GetConfig),
	}
}

func clientRequests() []*remoting.Frame {
	return []*remoting.Frame{
		lookup("T"), remoting.NewRequest(remoting.GetClusterInfo), remoting.NewRequest(remoting.GetAllTopics),
		remoting.NewRequest(remoting.GetKV, "namespace", "n", "key", "k"),
	}
}

func TestARefusalIsCode16ChangesNothingAndIsInTheHistory(t *testing.T) {
	node := servertest.Start(t, byNetwork)
	from := map[string]socket{}
	for _, host := range []string{brokersHost, adminsHost, clientsHost, outsider} {
		from[host] = dial(t, host, node.Addr)
	}
	from[brokersHost].must(brokerA.Register(servertest.Body(1, "T", "U")))
	from[adminsHost].must(putKV("k", "v"))
	before, seq := digest(t, &node.Endpoint), len(node.Events())

	classes := []struct {
		flag     string
		requests []*remoting.Frame
		allowed  []string
	}{
		{"--allow-clients", clientRequests(), []string{clientsHost, brokersHost, adminsHost}},
		{"--allow-admin", adminRequests(), []string{adminsHost}},
		{"--allow-brokers", brokerRequests(), []string{brokersHost}},
	}
	var want, got []string
	for _, class := range classes {
		for host, s := range from {
			for _, req := range class.requests {
				if !slices.Contains(class.allowed, host) {
					reply := s.ask(req)
					servertest.WantReply(t, reply, remoting.NoPermission, host, class.flag)
					servertest.Equal(t, string(reply.Body), "")
					want = append(want, fmt.Sprint(s.port(), " ", req.Code, " ", reply.Remark))
				}
			}
		}
	}
	servertest.Equal(t, digest(t, &node.Endpoint), before)
	for _, e := range node.Events()[seq:] {
		refused, ok := e.Data.(*event.Refused)
		if !ok {
			t.Fatalf("a refused request caused %s", e.Summary)
		}
		got = append(got, fmt.Sprint(e.Caller.Addr, " ", refused.Code, " ", refused.Reason))
	}
	servertest.Equal(t, strings.Join(got, "\n"), strings.Join(want, "\n"))

	// A caller that spoke in a broker's name and was refused does not take the broker with it.
	servertest.Check(t, from[outsider].Close())
	node.AwaitMetric("routelog_connections", 3)
	for _, class := range classes {
		for _, host := range class.allowed {
			for _, req := range class.requests {
				from[host].must(req)
			}
		}
	}
	servertest.Equal(t, len(node.Events("channel.closed")), 0)
}

func TestARefusalRenewsNoLease(t *testing.T) {
	node := servertest.Start(t, byNetwork)
	broker := brokerA
	broker.Timeout = time.Second
	registration := broker.Register(servertest.Body(1, "T", "U"))
	impostor, client := dial(t, outsider, node.Addr), dial(t, clientsHost, node.Addr)
	dial(t, brokersHost, node.Addr).must(registration)
	servertest.Eventually(t, func() error {
		for _, req := range []*remoting.Frame{registration, broker.Heartbeat(), broker.QueryDataVersion(remoting.DataVersion{Counter: 1})} {
			servertest.WantReply(t, impostor.ask(req), remoting.NoPermission)
		}
		if client.ask(lookup("T")).Code != remoting.NoTopic {
			return fmt.Errorf("%s is still routed", broker.Name)
		}
		return nil
	})
	servertest.Equal(t, len(node.Events("broker.expired")), 1)
	servertest.Equal(t, len(node.Events("broker.heartbeat")), 0)
}

func TestAFloodOfRefusalsHidesNoOtherCallers(t *testing.T) {
	node := servertest.Start(t, byNetwork)
	flooder, began := dial(t, outsider, node.Addr), time.Now()
	oneWay := putKV("k", "v")
	oneWay.Flag = remoting.FlagOneWay
	flooder.send(bytes.Repeat(oneWay.Append(nil), 5000)).ask(putKV("k", "v"))
	other := dial(t, clientsHost, node.Addr)
	other.ask(putKV("k", "v"))

	events, counted := node.Events("request.refused"), int64(0)
	for _, e := range events {
		counted += 1 + e.Data.(*event.Refused).Suppressed
	}
	servertest.Equal(t, counted, 5002)
	servertest.Equal(t, events[len(events)-1].Caller.Addr, other.port())
	if most := 52 + int(time.Since(began)/(5*time.Second)); len(events) > most {
		t.Errorf("history keeps %d refusals, want at most %d", len(events), most)
	}
}

func TestOnlyAnOpenNodeWarnsAndOnlyOnce(t *testing.T) {
	for want, edit := range []func(*server.Config){byNetwork, patient} {
		node := servertest.Start(t, edit)
		dial(t, brokersHost, node.Addr).must(brokerA.Register(servertest.Body(1, "T", "U")))
		dial(t, adminsHost, node.Addr).must(putKV("k", "v"))
		node.Stop()
		servertest.Equal(t, strings.Count(node.Log.String(), "level=WARN"), want)
		servertest.Equal(t, strings.Count(node.Log.String(), "--allow-brokers and --allow-admin"), want)
	}
}

func keysFile(t testing.TB, lines string) string {
	path := filepath.Join(t.TempDir(), "keys")
	servertest.Check(t, os.WriteFile(path, []byte(lines), 0o600))
	return path
}

func signed(req *remoting.Frame, key, secret string) *remoting.Frame {
	req.Sign(key, secret)
	return req
}

func TestAccessKeys(t *testing.T) {
	node := servertest.Start(t, func(c *server.Config) {
		c.Access = server.AccessConfig{Admin: []string{"key:ops"}, KeysFile: keysFile(t, "ops=ops-secret\napp=app-secret\n")}
	})
	altered := signed(putKV("k", "v"), "ops", "ops-secret")
	altered.Fields.Set("value", "other")
	s := dial(t, "127.0.0.1", node.Addr)
	for _, c := range []struct {
		req      *remoting.Frame
		code     remoting.Code
		identity string
		verified bool
	}{
		{signed(putKV("k", "v"), "ops", "ops-secret"), remoting.Success, "key:ops", true},
		{putKV("k", "unsigned, after a signed one"), remoting.NoPermission, "", false},
		{altered, remoting.NoPermission, "key:ops", false},
		{signed(putKV("k", "x"), "ops", "app-secret"), remoting.NoPermission, "key:ops", false},
		{signed(putKV("k", "x"), "app", "app-secret"), remoting.NoPermission, "key:app", true},
		{signed(putKV("k", "x"), "nobody", ""), remoting.NoPermission, "key:nobody", false},
	} {
		servertest.WantReply(t, s.ask(c.req), c.code)
		caller := lastCaller(&node.Endpoint)
		servertest.Equal(t, caller.Identity, c.identity)
		servertest.Equal(t, caller.Verified, c.verified)
	}
	servertest.Equal(t, s.must(remoting.NewRequest(remoting.GetKV, "namespace", "n", "key", "k")).Fields.Get("value"), "v")
}

func lastCaller(node *servertest.Endpoint) event.Caller {
	events := node.Events()
	return events[len(events)-1].Caller
}

func TestNoSecretGetsOutAndFilesArePrivate(t *testing.T) {
	const mark = "s3cr3t" // in each secret
	node := servertest.NewProcess(t, "--log-level", "debug", "--publish-events", "--allow-admin", "key:ops",
		"--access-keys", keysFile(t, "ops="+mark+"-key\n"), "--peers-access-key", "peer")
	node.DataDir, node.Token = filepath.Join(node.DataDir, "new"), mark+"-token"
	node.Env = []string{"ROUTELOG_TOKEN=" + node.Token, "ROUTELOG_NATS_TOKEN=" + mark + "-nats", "ROUTELOG_PEERS_SECRET_KEY=" + mark + "-peer"}
	node.Flags = append(node.Flags, "--peers", servertest.Start(t).Addr)
	node.Start()
	messages := subscribe(t, node.NATSURL, nats.Token(mark+"-nats"))

	seen := map[string]string{"the start-up line": fmt.Sprint(node.Info)}
	withToken := putKV("k", "v")
	withToken.Fields.Set("SecurityToken", mark+"-session")
	good := signed(withToken, "ops", mark+"-key")
	s := dial(t, "127.0.0.1", node.Addr)
	for i, c := range []struct {
		req  *remoting.Frame
		code remoting.Code
	}{
		{good, remoting.Success},
		{signed(remoting.NewRequest(remoting.GetConfig), "ops", mark+"-key"), remoting.Success},
		{signed(putKV("k", "v"), "ops", mark+"-wrong"), remoting.NoPermission},
		{signed(putKV("k", "v"), mark+"-key", "ops"), remoting.NoPermission}, // swapped
		{signed(bodied(remoting.NewRequest(remoting.UpdateConfig), "tls.server.keyPassword="+mark), "ops", mark+"-key"), remoting.NoPermission},
		{signed(bodied(remoting.NewRequest(remoting.UpdateConfig), "password="+mark+`\u12`), "ops", mark+"-key"), remoting.SystemError},
		{brokerA.Register(servertest.Body(1, "T", "U")), remoting.Success},
	} {
		reply := s.ask(c.req)
		servertest.WantReply(t, reply, c.code)
		seen[fmt.Sprint("reply ", i)] = string(reply.Append(nil))
	}
	for i, m := range messages.until("route.U") {
		seen[fmt.Sprint("message ", i, " on ", m.Subject)] = fmt.Sprint(m.Header, string(m.Data))
	}
	seen["the events"] = jsonOf(t, node.Events())
	seen["the status"] = jsonOf(t, node.Status())
	for _, path := range []string{"/", "/metrics", "/v1/status"} {
		_, seen[path] = node.Get(path)
	}
	servertest.Equal(t, node.Stop(), 0)
	seen["the log"] = node.Log.String()

	servertest.Check(t, filepath.WalkDir(node.DataDir, func(path string, entry fs.DirEntry, err error) error {
		servertest.Check(t, err)
		info, err := entry.Info()
		servertest.Check(t, err)
		if info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		if !entry.IsDir() {
			contents, err := os.ReadFile(path)
			servertest.Check(t, err)
			seen[path] = string(contents)
		}
		return nil
	}))
	if !strings.Contains(seen["the events"], "key:ops") {
		t.Error("the events name no access key")
	}
	for where, text := range seen {
		if strings.Contains(text, mark) || strings.Contains(text, good.Fields.Get("Signature")) {
			t.Errorf("%s holds a secret or a signature", where)
		}
	}
}
