// Package servertest starts real nodes for tests, in this process or as the routelog command, and plays
// brokers and clients against them. A helper that cannot do its job fails the test.
package servertest

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"time"
)

// Patience is how long a test waits for what should take moments. It is long enough for a busy machine.
const Patience = time.Minute

// Context returns a context that ends after Patience. It still works while the test cleans up.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Eventually waits until check returns nil.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	if err := Poll(Patience, check); err != nil {
		t.Fatalf("after %v: %v", Patience, err)
	}
}

// Poll calls check until it returns nil or the limit has passed, and returns its last result.
func Poll(limit time.Duration, check func() error) error {
	deadline := time.Now().Add(limit)
	pause := time.Millisecond
	for {
		err := check()
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
		pause = min(2*pause, 100*time.Millisecond)
	}
}

// AnyPort returns an address with port 0. Where the system allows, its host is a loopback address of its
// own, so that nothing else takes the port while its node restarts.
func AnyPort() string {
	addr := fmt.Sprintf("127.%d.%d.%d:0", 100+rand.N(100), rand.N(256), 1+rand.N(254))
	l, err := net.Listen("tcp", addr)
	if err != nil || l.Close() != nil {
		return "127.0.0.1:0"
	}
	return addr
}

// FreeAddr returns an address that nothing listens on, for a program that cannot be given port 0.
func FreeAddr(t testing.TB) string {
	t.Helper()
	l, err := net.Listen("tcp", AnyPort())
	Check(t, err)
	defer l.Close()
	return l.Addr().String()
}

// Buffer collects what several goroutines write.
type Buffer struct {
	mu  sync.Mutex // guards buf
	buf bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

func (b *Buffer) showOnFailure(t testing.TB) {
	t.Cleanup(func() {
		if t.Failed() {
			log := b.String()
			t.Logf("the node's log ends:\n%s", log[max(0, len(log)-8<<10):])
		}
	})
}
