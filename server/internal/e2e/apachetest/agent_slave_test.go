//go:build apache && unix

package apachetest

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wiretest"
)

const clientHeartbeat remoting.Code = 34

// holdHeartbeat adds a made-up slave to a real group, and returns when a consumer waits for the slave's reply to a
// heartbeat. The slave replies after release is called, and stays until the test ends.
func holdHeartbeat(t *testing.T, namesrv, group string) (release func()) {
	t.Helper()
	var heard atomic.Bool
	released := make(chan struct{})
	serve := func(conn net.Conn) {
		for {
			req, err := remoting.ReadFrame(conn, remoting.DefaultMaxFrame)
			if err != nil {
				return
			}
			if req.Code == clientHeartbeat { // only consumers send one to a slave
				heard.Store(true)
				<-released
			}
			reply := req.Reply(remoting.Success)
			_, _ = conn.Write(reply.Append(nil)) // the next read fails too
		}
	}

	slave := remoting.Broker{
		Cluster: "DefaultCluster",
		Name:    group,
		ID:      1,
		Addr:    wiretest.Serve(t, "127.0.0.1:0", serve),
	}
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	dial(t, namesrv).Must(slave.Register(body(1, 4, "madeUp")))

	servertest.Eventually(t, func() error {
		if !heard.Load() {
			return errors.New("the slave has had no heartbeat")
		}
		return nil
	})
	return release
}
