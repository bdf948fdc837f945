package server_test

import (
	"errors"
	"testing"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/servertest"
)

func TestSettingsFromFilesWorkLikeCleanOnes(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, func(c *server.Config) {
		c.Token = "\ufeffsesame\r\n"
		c.Node = "ns1\n"
		c.Listen += "\r"
		c.HTTP += "\n"
		c.TLS.Mode = "off\r"
		c.Access.Brokers = []string{"127.0.0.0/8\r"}
	})
	node.Dial().Register(servertest.Broker("a", 0, 1), 1, "T", "U")

	h, err := history.Dial(node.HTTPURL, history.DialOptions{Token: "sesame"})
	servertest.Check(t, err)
	defer h.Close()
	status, err := h.Status(t.Context())
	servertest.Check(t, err)
	servertest.Equal(t, status.Node, "ns1")
}

func TestATokenThatNobodyCouldSendIsRefused(t *testing.T) {
	t.Parallel()
	for token, want := range map[string]string{"\n": "only spaces", "one\ntwo": "control character"} {
		config := server.Config{
			Listen:  servertest.AnyPort(),
			HTTP:    servertest.AnyPort(),
			DataDir: t.TempDir(),
			NATS:    server.NATSConfig{Off: true},
			Token:   token,
		}
		node, err := server.Start(t.Context(), config)
		if err == nil {
			servertest.Check(t, node.Close())
		}
		if !errors.Is(err, server.ErrConfig) {
			t.Fatalf("%q: %v", token, err)
		}
		servertest.Contains(t, err.Error(), "--token", want)
	}
}
