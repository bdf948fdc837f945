package feedtest

import (
	"io"
	"os"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/routelog/routelog/server/internal/servertest"
)

// natsConfigVariable makes the test binary a NATS server, so that a test has one that it can kill.
const natsConfigVariable = "FEEDTEST_NATS_CONFIG"

func TestMain(m *testing.M) {
	file := os.Getenv(natsConfigVariable)
	if file == "" {
		servertest.Main(m)
		return
	}
	options, err := server.ProcessConfigFile(file)
	if err != nil {
		panic(err)
	}
	s, err := server.NewServer(options)
	if err != nil {
		panic(err)
	}
	s.ConfigureLogger()
	s.Start()
	_, _ = io.Copy(io.Discard, os.Stdin) // until the test has gone
}
