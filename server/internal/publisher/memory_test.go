package publisher_test

import (
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	. "github.com/routelog/routelog/server/internal/e2e/feedtest"
	"github.com/routelog/routelog/server/internal/publisher"
	"github.com/routelog/routelog/server/internal/servertest"
)

// The limit is the whole process's, so this test does not run in parallel.
func TestAResumeThatWouldNotFitInMemoryIsAReset(t *testing.T) {
	bus := StartNATS(t, &server.Options{})
	n := StartNode(t, publisher.Config{URL: bus.URL})
	n.Register("a", "orders", "refunds")
	n.Stop()
	n.Register("b", "orders", "refunds")

	tables := make([]byte, 64<<20)
	runtime.GC()
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(200 << 20))
	n.Start()
	stores(t, n, "broker.registered@1 reset@2")
	servertest.Contains(t, Changes(t, n.URL(), n.Node)[1].Reason, "too little memory")
	runtime.KeepAlive(tables)
}
