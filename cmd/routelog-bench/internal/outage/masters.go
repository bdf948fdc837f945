package outage

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"sync/atomic"

	"github.com/routelog/routelog/server/remoting"
)

// Masters are made-up masters that answer probes, each on a port of its own.
type Masters struct {
	Probes atomic.Int64
}

// Register starts that many masters, and registers them. They last until ctx ends.
func (m *Masters) Register(ctx context.Context, namesrv string, count int) error {
	client, err := remoting.Dial(ctx, namesrv, remoting.Options{})
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = client.Close() })
	for i := range count {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { _ = l.Close() })
		go m.serve(l)

		b := remoting.Broker{Cluster: "probed", Name: fmt.Sprint("broker-", i), Addr: l.Addr().String(), Timeout: patience}
		topics := remoting.Topics(4, fmt.Sprint("topic-", i), fmt.Sprint("topic-", (i+1)%count))
		if _, err := client.Do(ctx, b.Register(&remoting.Registration{Topics: topics})); err != nil {
			return err
		}
	}
	return nil
}

// serve takes one connection at a time, which is all that a node keeps.
func (m *Masters) serve(l net.Listener) {
	for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
		in := bufio.NewReader(conn)
		for req, err := remoting.ReadFrame(in, remoting.MaxHeader); err == nil; req, err = remoting.ReadFrame(in, remoting.MaxHeader) {
			m.Probes.Add(1)
			reply := req.Reply(remoting.SystemError)
			reply.Remark = "the topic is blank"
			_, _ = conn.Write(reply.Append(nil)) // the next read fails too
		}
		_ = conn.Close()
	}
}
