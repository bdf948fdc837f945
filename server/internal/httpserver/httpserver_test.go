package httpserver

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"testing"
)

func TestIdleCallersMakeRoomButAStreamStays(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() {
		Serve(ctx, l, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
			fmt.Fprint(w, "goodbye")
		}), slog.New(slog.DiscardHandler))
	})
	dial := func(request string) net.Conn {
		conn, err := net.Dial("tcp", l.Addr().String())
		if err == nil {
			_, err = io.WriteString(conn, request)
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	get := func() *http.Response {
		reply, err := http.ReadResponse(bufio.NewReader(dial("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")), nil)
		if err != nil {
			t.Fatal(err)
		}
		return reply
	}

	stream, oldest := get(), dial("")
	for range maxWaiting {
		dial("GET /slowly")
	}
	get()
	_, _ = io.WriteString(oldest, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
	if n, _ := oldest.Read(make([]byte, 1)); n > 0 {
		t.Error("the connection that waited longest is still served")
	}
	stop()
	if body, err := io.ReadAll(stream.Body); string(body) != "goodbye" {
		t.Errorf("the stream ended with %q, %v", body, err)
	}
	serving.Wait()
}
