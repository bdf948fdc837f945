// Package wiretest helps tests to control the network: it spoils the replies of a real NameServer, and answers
// DNS lookups inside the process.
package wiretest

import (
	"bufio"
	"net"
	"sync"
	"testing"

	"github.com/routelog/routelog/server/remoting"
)

// Serve runs handle on each connection to addr, until the test ends. It returns the address that it listens on.
func Serve(t testing.TB, addr string, handle func(net.Conn)) string {
	t.Helper()
	l, err := net.Listen("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return l.Addr().String()
}

// Tap returns an address that passes requests to the NameServer at addr, on a connection for each
// caller. It shows edit each reply, one at a time, before it passes that reply back. If edit returns
// false, it hangs up instead.
func Tap(t testing.TB, addr string, edit func(req, reply *remoting.Frame) bool) string {
	t.Helper()
	var mu sync.Mutex // held while edit runs
	return Serve(t, "127.0.0.1:0", func(conn net.Conn) {
		upstream, err := remoting.Dial(t.Context(), addr, remoting.Options{})
		if err != nil {
			return
		}
		defer upstream.Close()
		reader := bufio.NewReader(conn)
		for {
			req, err := remoting.ReadFrame(reader, remoting.DefaultMaxFrame)
			if err != nil {
				return
			}
			reply, err := upstream.Call(t.Context(), req)
			if err != nil {
				return
			}
			reply.Opaque = req.Opaque
			mu.Lock()
			pass := edit(req, reply)
			mu.Unlock()
			if !pass {
				return
			}
			_, _ = conn.Write(reply.Append(nil)) // the next read fails too
		}
	})
}
