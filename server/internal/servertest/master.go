package servertest

import (
	"bufio"
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/routelog/routelog/server/remoting"
)

// Master is a made-up master of the cluster "prod" that listens on 127.0.0.1, and answers probes.
type Master struct {
	remoting.Broker
	Connections atomic.Int64 // how many it has accepted
	Requests    atomic.Int64 // how many it has read

	answer atomic.Pointer[func(req *remoting.Frame) remoting.Frame]
	frozen sync.RWMutex // held for writing while it is frozen
}

// StartMaster starts a healthy master. It does not register. With a config, it takes only TLS.
func StartMaster(t testing.TB, name string, config *tls.Config) *Master {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	if config != nil {
		l = tls.NewListener(l, config)
	}
	t.Cleanup(func() { _ = l.Close() })

	m := &Master{Broker: remoting.Broker{Cluster: "prod", Name: name, Addr: l.Addr().String()}}
	m.Answer(func(req *remoting.Frame) remoting.Frame { return req.Reply(remoting.SystemError) })
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			m.Connections.Add(1)
			go m.serve(conn)
		}
	}()
	return m
}

// Answer sets how it replies from now on.
func (m *Master) Answer(answer func(req *remoting.Frame) remoting.Frame) { m.answer.Store(&answer) }

// Freeze makes it keep its connections and answer nothing, until Thaw.
func (m *Master) Freeze() { m.frozen.Lock() }

// Thaw ends Freeze.
func (m *Master) Thaw() { m.frozen.Unlock() }

func (m *Master) serve(conn net.Conn) {
	defer conn.Close()
	in := bufio.NewReader(conn)
	for {
		req, err := remoting.ReadFrame(in, remoting.DefaultMaxFrame)
		if err != nil {
			return
		}
		m.Requests.Add(1)
		m.frozen.RLock()
		reply := (*m.answer.Load())(req)
		m.frozen.RUnlock()
		if _, err := conn.Write(reply.Append(nil)); err != nil {
			return
		}
	}
}
