package server_test

import (
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/snapshots"
)

func TestASecondNodeIsToldEveryClashAtOnce(t *testing.T) {
	t.Parallel()
	first := servertest.Start(t, servertest.WithNATS, withOutside)
	config := first.Config
	config.Outside.Listen = first.OutsideAddr
	config.MetricsListen = servertest.AnyPort()

	_, err := server.Start(t.Context(), config)
	if !errors.Is(err, snapshots.ErrInUse) {
		t.Fatalf("got %v, want a directory in use", err)
	}
	servertest.Contains(t, err.Error(), "--data-dir", "--listen", "--outside-listen", "--http", "--nats-listen")
	servertest.Equal(t, len(strings.Split(err.Error(), "\n")), 5)
}

// A child process that this one is starting holds a closed port in the same way.
func TestAStartWaitsForAPortThatIsBeingReleased(t *testing.T) {
	t.Parallel()
	holder, err := net.Listen("tcp", servertest.AnyPort())
	servertest.Check(t, err)

	node := servertest.Start(t, func(c *server.Config) {
		c.Listen = holder.Addr().String()
		time.AfterFunc(100*time.Millisecond, func() { _ = holder.Close() })
	})
	servertest.Equal(t, node.Addr, holder.Addr().String())
}
