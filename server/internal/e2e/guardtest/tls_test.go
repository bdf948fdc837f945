package guardtest

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pires/go-proxyproto"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/internal/transport/certtest"
	"github.com/routelog/routelog/server/remoting"
)

func (s socket) secured(config *tls.Config) socket { return socket{tls.Client(s.Conn, config), s.t} }

// answers reports whether a request gets any reply.
func (s socket) answers() bool {
	_, _ = s.Write(lookup("T").Append(nil)) // a failure shows in the read
	_, err := remoting.ReadFrame(s, remoting.DefaultMaxFrame)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		s.t.Fatal("neither a reply nor a close")
	}
	return err == nil
}

func TestWhoGetsThroughEachTLSMode(t *testing.T) {
	ca, foreign := certtest.New(t), certtest.New(t)
	cert, key := ca.IssueFiles(t.TempDir(), "node")
	versions := func(most uint16) *tls.Config {
		config := ca.Client(ca.Issue("app"))
		config.MinVersion, config.MaxVersion = tls.VersionTLS10, most
		return config
	}
	callers := []struct {
		name   string
		config *tls.Config
	}{
		{"plain", nil}, {"anonymous", ca.Client()}, {"foreign", ca.Client(foreign.Issue("app"))},
		{"1.1", versions(tls.VersionTLS11)}, {"1.2", versions(tls.VersionTLS12)}, {"1.3", versions(tls.VersionTLS13)},
	}
	for _, c := range []struct {
		tls          server.TLSConfig
		want, logged string
	}{
		{server.TLSConfig{Mode: "off"}, "plain", "started TLS, but --tls-mode is off"},
		{server.TLSConfig{}, "plain anonymous foreign 1.2 1.3", "unsupported versions"},
		{server.TLSConfig{Mode: "enforcing"}, "anonymous foreign 1.2 1.3", "did not start TLS, but --tls-mode is enforcing"},
		{server.TLSConfig{ClientCAFile: ca.File}, "plain anonymous 1.2 1.3", "unknown authority"},
		{server.TLSConfig{Mode: "enforcing", ClientCAFile: ca.File, ClientAuth: "require"}, "1.2 1.3", "didn't provide a certificate"},
	} {
		c.tls.CertFile, c.tls.KeyFile = cert, key
		node := servertest.Start(t, func(config *server.Config) { config.TLS = c.tls })
		var got []string
		for i, caller := range callers {
			s := dial(t, fmt.Sprint("127.0.3.", i+1), node.Addr) // the log keeps only a few refusals of one host
			if caller.config != nil {
				s = s.secured(caller.config)
			}
			if s.answers() {
				got = append(got, caller.name)
			}
		}
		servertest.Equal(t, strings.Join(got, " "), c.want)
		awaitLog(t, node.Log, c.logged)
	}
}

func TestTLSNeedsNoSettings(t *testing.T) {
	node := servertest.Start(t)
	conn := servertest.Dial(t, node.Addr, remoting.Options{TLS: &tls.Config{InsecureSkipVerify: true}})
	names := topics(2000) // many TLS records
	conn.Register(brokerA, 1, names...)
	node.Dial().WantRoute(names[1999], routeA)
	servertest.Check(t, conn.Close())
	node.Dial().AwaitRoute(names[0], "")
}

func TestCertificateNamesInAccessLists(t *testing.T) {
	ca := certtest.New(t)
	node := servertest.Start(t, func(c *server.Config) {
		c.TLS.CertFile, c.TLS.KeyFile = ca.IssueFiles(t.TempDir(), "node")
		c.TLS.ClientCAFile = ca.File
		c.Access = server.AccessConfig{Brokers: []string{"cert:mq.prod.internal"}, Admin: []string{"cert:ops"}}
	})
	as := func(cert ...tls.Certificate) socket {
		return dial(t, "127.0.0.1", node.Addr).secured(ca.Client(cert...))
	}
	registration := brokerA.Register(servertest.Body(1, "T", "U"))
	broker, admin := as(ca.Issue("broker-a", "mq.prod.internal")), as(ca.Issue("ops"))

	servertest.WantReply(t, dial(t, "127.0.0.1", node.Addr).ask(registration), remoting.NoPermission, "--allow-brokers")
	servertest.WantReply(t, as().ask(registration), remoting.NoPermission, "--allow-brokers")
	servertest.WantReply(t, admin.ask(registration), remoting.NoPermission, "as cert:ops", "--allow-brokers")
	servertest.WantReply(t, broker.ask(putKV("k", "v")), remoting.NoPermission, "as cert:broker-a", "--allow-admin")
	admin.must(putKV("k", "v"))
	broker.must(registration)
	caller := lastCaller(&node.Endpoint)
	servertest.Equal(t, fmt.Sprint(caller.Identity, " ", caller.Verified), "cert:mq.prod.internal true")
}

func TestCertificatesAreReloadedWhileConnectionsStay(t *testing.T) {
	old, renewed, dir := certtest.New(t), certtest.New(t), t.TempDir()
	node := servertest.Start(t, func(c *server.Config) {
		c.TLS = server.TLSConfig{Mode: "enforcing", ClientAuth: "require", ClientCAFile: old.File}
		c.TLS.CertFile, c.TLS.KeyFile = old.IssueFiles(dir, "node")
	})
	under := func(ca *certtest.CA) socket {
		return dial(t, "127.0.0.1", node.Addr).secured(ca.Client(ca.Issue("app")))
	}
	broker := under(old)
	broker.must(brokerA.Register(servertest.Body(1, "T", "U")))
	servertest.Equal(t, under(renewed).answers(), false)

	servertest.Check(t, os.WriteFile(node.Config.TLS.KeyFile, nil, 0o600))
	servertest.Eventually(t, func() error {
		if under(old).must(lookup("T")); !strings.Contains(node.Log.String(), "keeping the last good ones") {
			return errors.New("the empty key was not noticed")
		}
		return nil
	})

	renewed.IssueFiles(dir, "node")
	servertest.Check(t, os.Rename(renewed.File, old.File))
	servertest.Eventually(t, func() error {
		if !under(renewed).answers() {
			return errors.New("the new files are not in force")
		}
		return nil
	})
	servertest.Equal(t, dial(t, "127.0.0.1", node.Addr).secured(renewed.Client(old.Issue("app"))).answers(), false)
	broker.must(lookup("T"))
	awaitLog(t, node.Log, "reloaded the TLS files")
}

func TestAProxyIsBelievedOnlyIfListed(t *testing.T) {
	const proxy, stated = "127.0.0.2", "127.0.9.9:4000"
	ca := certtest.New(t)
	node := servertest.Start(t, func(c *server.Config) {
		c.TLS.CertFile, c.TLS.KeyFile = ca.IssueFiles(t.TempDir(), "node")
		c.TrustedProxies, c.Access.Admin = []string{proxy}, []string{"127.0.9.0/24"}
	})
	node.Dial().Register(brokerA, 1, "T", "U")
	source, err := net.ResolveTCPAddr("tcp", stated)
	servertest.Check(t, err)
	for _, version := range []byte{1, 2} {
		header, err := proxyproto.HeaderProxyFromAddrs(version, source, source).Format()
		servertest.Check(t, err)
		for _, from := range []string{proxy, outsider} {
			for _, secure := range []bool{false, true} {
				s := dial(t, from, node.Addr)
				for i := range header {
					s.send(header[i : i+1])
				}
				if secure {
					s = s.secured(ca.Client())
				}
				s.must(lookup("T"))
				code, caller := remoting.Success, stated
				if from != proxy {
					code, caller = remoting.NoPermission, s.port()
				}
				servertest.WantReply(t, s.ask(putKV("k", s.port())), code)
				servertest.Equal(t, lastCaller(&node.Endpoint).Addr, caller)
			}
		}
	}
}

// Only the image was swapped, so Apache's settings are all that the node is given.
func TestApacheTLSSettingsAreHonoured(t *testing.T) {
	t.Parallel()
	ca := certtest.New(t)
	cert, key := ca.IssueFiles(t.TempDir(), "node")
	file := keysFile(t, strings.Join([]string{
		"tls.test.mode.enable=false",
		"tls.server.certPath=" + filepath.ToSlash(cert),
		"tls.server.keyPath=" + filepath.ToSlash(key),
		"tls.server.need.client.auth=require",
		"tls.server.authClient=true",
		"tls.server.trustCertPath=" + filepath.ToSlash(ca.File),
		"tls.protocols=TLSv1.3",
	}, "\n"))
	node := servertest.NewProcess(t)
	node.Env = []string{"JAVA_OPT_EXT=-Xmx1g -Dtls.server.mode=enforcing -Dtls.config.file=" + file}
	node.Start()

	connect := func() socket { return dial(t, "127.0.0.1", node.Addr) }
	older := ca.Client(ca.Issue("app"))
	older.MaxVersion = tls.VersionTLS12
	servertest.Equal(t, connect().answers(), false)
	servertest.Equal(t, connect().secured(ca.Client()).answers(), false)
	servertest.Equal(t, connect().secured(older).answers(), false)
	servertest.Equal(t, connect().secured(ca.Client(ca.Issue("app"))).answers(), true)
}
