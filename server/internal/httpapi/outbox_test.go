package httpapi_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/httpapi"
)

// largeAnswer is more than a socket's buffers take.
const largeAnswer = 15 << 20

// bulky is a history whose tables are large.
type bulky struct {
	history.History
	tables *event.Tables
}

func (b bulky) Tables(context.Context, history.Position) (*event.Tables, history.Moment, error) {
	return b.tables, history.Moment{}, nil
}

func TestStalledReadersCostOnlyThemselves(t *testing.T) {
	tables := &event.Tables{Namespaces: []event.Namespace{{Name: strings.Repeat("n", largeAnswer)}}}
	server := httptest.NewServer(httpapi.New(httpapi.Config{History: bulky{tables: tables}}))
	t.Cleanup(server.Close)
	ask := func() *http.Response {
		resp, err := server.Client().Get(server.URL + "/v1/tables")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { resp.Body.Close() })
		if resp.StatusCode != http.StatusOK {
			t.Fatalf("got %s", resp.Status)
		}
		return resp
	}

	var stalled []*http.Response
	for range httpapi.MaxQueries {
		stalled = append(stalled, ask())
	}
	if n, err := io.Copy(io.Discard, ask().Body); err != nil || n < largeAnswer {
		t.Errorf("a caller that reads got %d bytes and %v", n, err)
	}
	kept := 0
	for _, resp := range stalled {
		n, err := io.Copy(io.Discard, resp.Body)
		if err == nil {
			kept += int(n)
		} else if !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("a caller that was cut off got %v", err)
		}
	}
	if kept == 0 || kept > httpapi.MaxUnread {
		t.Errorf("%d bytes were kept for stalled callers; the limit is %d", kept, httpapi.MaxUnread)
	}
}
