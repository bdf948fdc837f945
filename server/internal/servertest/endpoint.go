package servertest

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/remoting"
)

// Endpoint is a running node as its callers see it.
type Endpoint struct {
	server.Info
	Log     *Buffer // all that it has logged, over all its starts
	Token   string  // what History presents
	Damaged bool    // the test hurts the directory, so the end of the test does not verify it

	t testing.TB
}

func newEndpoint(t testing.TB) Endpoint {
	e := Endpoint{t: t, Log: new(Buffer)}
	e.Log.showOnFailure(t)
	return e
}

// Dial opens a connection as a 5.5.0 caller.
func (e *Endpoint) Dial() *Conn {
	e.t.Helper()
	return Dial(e.t, e.Addr, remoting.Options{})
}

// History returns the node's history, over HTTP.
func (e *Endpoint) History() history.History {
	e.t.Helper()
	h, err := history.Dial(e.HTTPURL, history.DialOptions{Token: e.Token})
	Check(e.t, err)
	e.t.Cleanup(func() { _ = h.Close() })
	return h
}

// Status returns what `routelog status` shows.
func (e *Endpoint) Status() *history.Status {
	e.t.Helper()
	h := e.History()
	defer h.Close()
	status, err := h.Status(Context(e.t))
	Check(e.t, err)
	return status
}

// Events returns every event of the given kinds, or of all, quiet ones included.
func (e *Endpoint) Events(kinds ...string) (events []history.Event) {
	e.t.Helper()
	h := e.History()
	defer h.Close()
	var page history.Page
	for {
		got, err := h.Events(Context(e.t), history.Filter{Kinds: kinds, All: true}, page)
		Check(e.t, err)
		events = append(events, got.Events...)
		if got.Next == "" {
			return events
		}
		page.After = got.Next
	}
}

// Get fetches a path from the HTTP port.
func (e *Endpoint) Get(path string) (status int, body string) {
	e.t.Helper()
	req, err := http.NewRequestWithContext(Context(e.t), http.MethodGet, e.HTTPURL+path, nil)
	Check(e.t, err)
	req.Close = true
	reply, err := http.DefaultClient.Do(req)
	Check(e.t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	Check(e.t, err)
	return reply.StatusCode, string(text)
}

// Metric returns one series, written as /metrics has it: routelog_brokers{role="master"}.
func (e *Endpoint) Metric(series string) (float64, error) {
	e.t.Helper()
	_, body := e.Get("/metrics")
	for line := range strings.Lines(body) {
		if value, ok := strings.CutPrefix(line, series+" "); ok {
			return strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
	}
	return 0, fmt.Errorf("/metrics has no %s", series)
}

// AwaitMetric waits until a series has a value.
func (e *Endpoint) AwaitMetric(series string, want float64) {
	e.t.Helper()
	Eventually(e.t, func() error {
		got, err := e.Metric(series)
		if err == nil && got != want {
			err = fmt.Errorf("%s is %v, want %v", series, got, want)
		}
		return err
	})
}

// UseFeed connects a subscriber for a moment, so that the node stores every change from now on.
func (e *Endpoint) UseFeed() {
	e.t.Helper()
	conn, err := nats.Connect(e.NATSURL, nats.Timeout(Patience))
	Check(e.t, err)
	conn.Close()
}
