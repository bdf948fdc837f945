package server_test

import (
	"errors"
	"strings"
	"testing"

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
