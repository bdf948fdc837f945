package httpapi_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/httpapi"
	"github.com/routelog/routelog/server/internal/servertest"
)

// stuck is a history whose routes take until the question is cancelled, and whose backups break off.
type stuck struct{ history.History }

func (stuck) Status(context.Context) (*history.Status, error) { return &history.Status{}, nil }

func (stuck) Route(ctx context.Context, _ string, _ history.Position) (*history.Route, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func (stuck) Backup(_ context.Context, w io.Writer) error {
	_, _ = io.WriteString(w, "half")
	return io.ErrUnexpectedEOF
}

// arriving makes up a request that reached the given address of ours. No socket is opened.
func arriving(ctx context.Context, local, method, url string) *http.Request {
	addr := net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(local), 9880))
	return httptest.NewRequestWithContext(context.WithValue(ctx, http.LocalAddrContextKey, addr), method, url, nil)
}

func TestHostAndTokenGuardHistory(t *testing.T) {
	const loopback, wide = "127.0.0.1", "192.0.2.1"
	for _, c := range []struct {
		token, local, url, authorization string
		want                             int
	}{
		{"", loopback, "http://127.0.0.1:9880/v1/status", "", 200},
		{"", loopback, "http://LOCALHOST/v1/status", "", 200},
		{"", "::1", "http://[::1]:9880/v1/status", "", 200},
		{"", loopback, "http://rebound.example:9880/v1/status", "", 403},
		{"", loopback, "http://localhost.example/v1/status", "", 403},
		{"", loopback, "http://127.0.0.1.example/", "", 403},
		{"", loopback, "http://rebound.example/v1/status", "Bearer ", 403},
		{"", wide, "http://localhost/v1/status", "", 403},
		{"", wide, "http://ns1.example/v1/status", "Bearer ", 403},
		{"s3cret", loopback, "http://localhost/v1/status", "", 401},
		{"s3cret", loopback, "http://proxy.example/v1/status", "Bearer s3cret", 200},
		{"s3cret", wide, "http://ns1.example/v1/status", "bearer s3cret", 200},
		{"s3cret", wide, "http://ns1.example/v1/status", "Bearer s3cre", 401},
		{"s3cret", wide, "http://ns1.example/v1/status", "Basic s3cret", 401},
		{"s3cret", wide, "http://ns1.example/v1/backup", "", 401},
		{"s3cret", wide, "http://ns1.example/v1/nothing", "", 401},
		{"s3cret", wide, "http://ns1.example/v1/nothing", "Bearer s3cret", 404},
		{"s3cret", wide, "http://ns1.example/", "", http.StatusTeapot}, // the console must load before it can ask for the token
	} {
		console := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
		r, w := arriving(t.Context(), c.local, "GET", c.url), httptest.NewRecorder()
		r.Header.Set("Authorization", c.authorization)
		httpapi.New(httpapi.Config{History: stuck{}, Token: c.token, Console: console}).ServeHTTP(w, r)
		if w.Code != c.want || strings.Contains(w.Body.String(), "s3cret") || (w.Code == 401) != (w.Header().Get("WWW-Authenticate") != "") {
			t.Errorf("%+v: got %d %v %s", c, w.Code, w.Header(), w.Body)
		}
	}
}

func TestTheAPIIsReadOnly(t *testing.T) {
	w := httptest.NewRecorder()
	httpapi.New(httpapi.Config{History: stuck{}}).ServeHTTP(w, arriving(t.Context(), "127.0.0.1", "POST", "http://localhost/v1/status"))
	if w.Code != http.StatusMethodNotAllowed || w.Header().Get("Allow") != "GET" {
		t.Errorf("got %d %v", w.Code, w.Header())
	}
}

func TestQuestionsAreBoundedAndCancellable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := httpapi.New(httpapi.Config{History: stuck{}})
		expect := func(ctx context.Context, path string, status int, text string, after time.Duration) {
			began, w := time.Now(), httptest.NewRecorder()
			api.ServeHTTP(w, arriving(ctx, "127.0.0.1", "GET", "http://localhost/v1/"+path))
			if took := time.Since(began); w.Code != status || !strings.Contains(w.Body.String(), text) || took != after {
				t.Errorf("%s: got %d %s after %s; want %d %s after %s", path, w.Code, w.Body, took, status, text, after)
			}
		}
		leaving, leave := context.WithCancel(t.Context())
		var running sync.WaitGroup
		for range httpapi.MaxQueries {
			running.Go(func() { expect(leaving, "route?topic=t", 503, "", httpapi.QueueTimeout) })
		}
		synctest.Wait()
		expect(t.Context(), "status", 200, `"seq":0`, 0)
		expect(t.Context(), "route?topic=t", 503, "too many requests", httpapi.QueueTimeout)
		leave()
		running.Wait()
		expect(t.Context(), "route?topic=t", 503, "took over 1m0s", httpapi.QueryTimeout)
	})
}

func TestHalfABackupIsAnError(t *testing.T) {
	server := httptest.NewServer(httpapi.New(httpapi.Config{History: stuck{}}))
	defer server.Close()
	h, err := history.Dial(server.URL, history.DialOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	if err := h.Backup(t.Context(), &got); err == nil || got.String() != "half" {
		t.Errorf("got %q and %v", &got, err)
	}
}

func TestAStreamResumesAndEndsWithTheServer(t *testing.T) {
	node := servertest.Start(t)
	conn := node.Dial()
	conn.Register(servertest.Broker("a", 0, 1), 1, "orders", "refunds")
	conn.Register(servertest.Broker("b", 0, 2), 1, "orders", "refunds")

	req, err := http.NewRequestWithContext(servertest.Context(t), "GET", node.HTTPURL+"/v1/events/stream?after=1", nil)
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Last-Event-ID", "2")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	lines := bufio.NewScanner(resp.Body)
	expect := func(want ...string) string {
		t.Helper()
		for lines.Scan() && !strings.HasPrefix(lines.Text(), "id:") && !strings.HasPrefix(lines.Text(), "event:") {
		}
		if !slices.Contains(want, lines.Text()) {
			t.Fatalf("got %q, %v; want %q", lines.Text(), lines.Err(), want)
		}
		return lines.Text()
	}
	expect("id: 3")
	conn.Register(servertest.Broker("c", 0, 3), 1, "orders", "refunds")
	expect("id: 4")
	node.Stop()
	if expect("event: error", "id: 5") == "id: 5" { // node.stopped, if it gets out before the port closes
		expect("event: error")
	}
}
