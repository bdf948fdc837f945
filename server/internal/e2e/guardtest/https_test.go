package guardtest

import (
	"errors"
	"testing"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/internal/transport/certtest"
)

func TestTheHTTPPortServesTLS(t *testing.T) {
	t.Parallel()
	first := certtest.New(t)
	dir := t.TempDir()
	node := servertest.Start(t, func(c *server.Config) {
		c.HTTP = "127.0.0.1:0"
		c.Token = "a-token"
		c.HTTPTLS.CertFile, c.HTTPTLS.KeyFile = first.IssueFiles(dir, "node")
	})
	node.Dial().Register(brokerA, 1, "orders", "refunds")
	route := func(url string, flags ...string) string {
		_, out := servertest.Command(t, append([]string{"route", "orders", "--token", "a-token", "--server", url}, flags...)...)
		return out
	}
	servertest.Contains(t, route(node.HTTPURL, "--server-ca", first.File), brokerA.Addr)
	servertest.Contains(t, route(node.HTTPURL), "unknown authority")
	servertest.Contains(t, route(node.Config.HTTP), "https://")

	renewed := certtest.New(t)
	renewed.IssueFiles(dir, "node")
	servertest.Eventually(t, func() error {
		if out := route(node.HTTPURL, "--server-ca", renewed.File); !hasAll(out, []string{brokerA.Addr}) {
			return errors.New(out)
		}
		return nil
	})
}
