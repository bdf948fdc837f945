package transport

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pires/go-proxyproto"

	"github.com/routelog/routelog/server/internal/transport/certtest"
	"github.com/routelog/routelog/server/remoting"
)

func proxyHeader(version byte, source string) []byte {
	from := must(net.ResolveTCPAddr("tcp", source))
	header := proxyproto.HeaderProxyFromAddrs(version, from, &net.TCPAddr{IP: from.IP, Port: 9876})
	_ = header.SetTLVs([]proxyproto.TLV{{Type: proxyproto.PP2_TYPE_AUTHORITY, Value: []byte("name")}})
	return must(header.Format())
}

var localHeader = string(proxyproto.SIGV2) + "\x20\x00\x00\x00"

func TestProxyHeaders(t *testing.T) {
	trusting, wary := start(t, Config{TrustedProxies: []string{"127.0.0.0/30"}}), start(t, Config{TrustedProxies: []string{"127.0.0.9"}})
	for header, source := range map[string]string{
		string(proxyHeader(1, "127.0.0.7:1234")): "127.0.0.7:1234",
		string(proxyHeader(2, "127.0.0.7:1234")): "127.0.0.7:1234",
		string(proxyHeader(1, "[::1]:1234")):     "[::1]:1234",
		string(proxyHeader(2, "[::1]:1234")):     "[::1]:1234",
		"PROXY UNKNOWN\r\n":                      "",
		localHeader:                              "",
	} {
		for _, f := range []*fixture{trusting, wary} {
			p := f.dial()
			p.write(append([]byte(header), request(echo, 0)...))
			want := source
			if f == wary || source == "" {
				want = p.LocalAddr().String()
			}
			equal(t, p.read().Fields.Get("remote"), want)
		}
	}
}

func TestBadPrefacesAreNamed(t *testing.T) {
	for preface, want := range map[string]string{
		"P\x00\x01\x02":                               "neither a frame, TLS nor a PROXY header",
		"PROXY TCP4 nobody 127.0.0.1 1 2\r\n":         "bad PROXY header",
		"PROXY " + strings.Repeat("x", 200):           "bad PROXY header",
		string(proxyproto.SIGV2) + "\x21\x11\xff\xff": "PROXY header of 65535 bytes",
		"PROXY UNKNOWN\r\nPROXY UNKNOWN\r\n":          "not a frame",
		"\x16\x03\x01\x00\x04\x01\x00\x00\x00":        "TLS handshake",
	} {
		f := start(t, Config{})
		p := f.dial()
		p.write([]byte(preface))
		p.wantEnd()
		f.wantLog(want)
	}
}

func TestAMisdirectedCallerIsToldApart(t *testing.T) {
	for sent, want := range map[string]string{
		"GET /metrics HTTP/1.1\r\n\r\n":        "--http",
		"POST /v1/ HTTP/1.1\r\n\r\n":           "--http",
		"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n":     "RocketMQ Proxy",
		"CONNECT {\"pass\":\"hidden\"}\r\n":    "--nats-listen",
		"PING\r\n":                             "--nats-listen",
		"SSH-2.0-OpenSSH_9.2\r\n":              "spoke SSH",
		"AMQP\x00\x00\x09\x01":                 "spoke AMQP",
		"*1\r\n$4\r\nPING\r\n":                 "Redis",
		"\x10\x0c\x00\x04MQTT\x04\x02\x00\x3c": "spoke MQTT",
		"hidden\r\n":                           "not a frame",
	} {
		f := start(t, Config{})
		p := f.dial()
		p.write([]byte(sent))
		p.wantEnd()
		f.wantLog("cause=malformed", want)
		equal(t, strings.Contains(f.logged(), "hid"), false)
	}
}

func TestAnHTTPClientIsToldWhereToGo(t *testing.T) {
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	for _, mode := range []string{TLSPermissive, TLSEnforcing} {
		for _, scheme := range []string{"http://", "https://"} {
			f := start(t, Config{TLS: TLSConfig{Mode: mode}})
			req := must(http.NewRequestWithContext(t.Context(), http.MethodGet, scheme+f.Addr().String(), nil))
			reply := must(transport.RoundTrip(req))
			equal(t, reply.StatusCode, http.StatusBadRequest)
			equal(t, strings.Contains(string(must(io.ReadAll(reply.Body))), "--http"), true)
			equal(t, reply.Body.Close(), nil)
			f.wantLog("an HTTP request")
		}
	}
}

func TestProbesLeaveNoTrace(t *testing.T) {
	f := start(t, Config{TLS: TLSConfig{Mode: TLSEnforcing}})
	prefaces := []string{"", "PROXY UNKNOWN\r\n", "PROX", localHeader, "\x16\x03\x01"}
	for _, preface := range prefaces {
		closing, resetting := f.dial(), f.dial()
		closing.write([]byte(preface))
		resetting.write([]byte(preface))
		_ = closing.Close()
		resetting.reset()
	}
	conn := tls.Client(f.dial(), &tls.Config{InsecureSkipVerify: true})
	equal(t, conn.Handshake(), nil)
	_ = conn.Close()
	f.eventually("the closes", func() bool { return f.Stats().Connections == 0 })
	equal(t, f.logged(), "")
	equal(t, len(f.closes), 0)
}

// ask returns the certificate names that the server saw, or "refused".
func (f *fixture) ask(config *tls.Config) string {
	c, err := remoting.Dial(f.t.Context(), f.Addr().String(), remoting.Options{TLS: config})
	if err != nil {
		return "refused"
	}
	defer c.Close()
	reply, err := c.Call(f.t.Context(), remoting.NewRequest(echo))
	if err != nil {
		return "refused"
	}
	return reply.Fields.Get("certs")
}

func TestTLSModes(t *testing.T) {
	ca, stranger := certtest.New(t), certtest.New(t)
	cert, key := ca.IssueFiles(t.TempDir(), "server")
	old := ca.Client()
	old.MinVersion, old.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
	twelve := ca.Client(ca.Issue("ops", "ops.test"))
	twelve.MaxVersion = tls.VersionTLS12
	callers := []*tls.Config{nil, ca.Client(), ca.Client(ca.Issue("ops", "ops.test")), twelve, ca.Client(stranger.Issue("ops")), old}
	for config, want := range map[TLSConfig]string{
		{Mode: TLSOff}:          ",refused,refused,refused,refused,refused",
		{}:                      ",,,,,refused",
		{Mode: TLSEnforcing}:    "refused,,,,,refused",
		{ClientCAFile: ca.File}: ",,ops ops.test,ops ops.test,refused,refused",
		{Mode: TLSEnforcing, ClientCAFile: ca.File, ClientAuth: ClientAuthRequire}: "refused,refused,ops ops.test,ops ops.test,refused,refused",
	} {
		config.CertFile, config.KeyFile = cert, key
		f := start(t, Config{TLS: config})
		var got []string
		for _, caller := range callers {
			got = append(got, f.ask(caller))
		}
		equal(t, strings.Join(got, ","), want)
	}
}

func TestBadTLSFilesKeepTheLastGoodOnes(t *testing.T) {
	first, second, dir := certtest.New(t), certtest.New(t), t.TempDir()
	cert, key := first.IssueFiles(dir, "server")
	f := start(t, Config{TLS: TLSConfig{CertFile: cert, KeyFile: key}})
	equal(t, os.WriteFile(key, []byte("half written"), 0o600), nil)
	f.eventually("a warning", func() bool {
		equal(t, f.ask(first.Client()), "")
		return strings.Contains(f.logged(), "keeping the last good ones")
	})
	second.IssueFiles(dir, "server")
	f.eventually("the new certificate", func() bool { return f.ask(second.Client()) == "" })
}

func TestBadConfigIsNamed(t *testing.T) {
	ca := certtest.New(t)
	cert, key := ca.IssueFiles(t.TempDir(), "server")
	for want, config := range map[string]Config{
		"--max-frame is 10 bytes":      {MaxFrame: 10},
		"--max-connections is -1":      {MaxConnections: -1},
		`--trusted-proxies: "proxy-1"`: {TrustedProxies: []string{"127.0.0.1;proxy-1"}},
		`--tls-mode is "on"`:           {TLS: TLSConfig{Mode: "on"}},
		`--tls-client-auth is "yes"`:   {TLS: TLSConfig{ClientAuth: "yes"}},
		"give --tls-client-ca too":     {TLS: TLSConfig{ClientAuth: ClientAuthRequire}},
		"go together":                  {TLS: TLSConfig{CertFile: cert}},
		"--tls-key: open":              {TLS: TLSConfig{CertFile: cert, KeyFile: filepath.Join(t.TempDir(), "none")}},
		"does not match":               {TLS: TLSConfig{CertFile: ca.File, KeyFile: key}},
		"holds no PEM certificate":     {TLS: TLSConfig{ClientCAFile: key}},
	} {
		if _, err := Listen("127.0.0.1:0", config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzConnection sends anything and hangs up. The server must end the connection and keep nothing.
func FuzzConnection(f *testing.F) {
	for _, preface := range [][]byte{nil, proxyHeader(1, "127.0.0.7:1"), proxyHeader(2, "[::1]:1"), {startsTLS, 3, 1}} {
		f.Add(append(preface, request(0, 0)...))
		f.Add(append(preface, sized(2*smallFrame)...))
	}
	l := must(Listen("127.0.0.1:0", Config{TrustedProxies: behindProxy}))
	l.Serve(func(c *Conn) Session { return agreeable{session{&fixture{}, c}} })
	f.Cleanup(func() { _ = l.Close() })
	f.Fuzz(func(t *testing.T, stream []byte) {
		server := &fixture{Listener: l, t: t}
		p := server.dial()
		defer p.reset() // leaves no port in TIME_WAIT
		_, _ = p.Write(stream)
		_ = p.tcp().CloseWrite()
		p.wantEnd()
		server.eventually("the end", func() bool { return l.Stats().Connections == 0 })
		equal(t, l.Stats().BufferedBytes, 0)
		equal(t, l.Stats().Refused[CausePanic], 0)
	})
}

// agreeable answers every request with success.
type agreeable struct{ session }

func (a agreeable) Handle(req *remoting.Frame) {
	req.Code = 0
	a.session.Handle(req)
}
