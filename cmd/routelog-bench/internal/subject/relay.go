package subject

import (
	"io"
	"net"
	"sync/atomic"
)

// Relay passes connections on to a server, and counts their bytes.
type Relay struct {
	net.Listener
	Addr  string
	bytes atomic.Int64
}

// NewRelay listens on a free port.
func NewRelay() (*Relay, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return &Relay{Listener: l, Addr: l.Addr().String()}, nil
}

// Bytes returns how many have passed, in both directions.
func (r *Relay) Bytes() int64 { return r.bytes.Load() }

// Serve passes connections on until Close.
func (r *Relay) Serve(target string) {
	for {
		caller, err := r.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", target)
		if err != nil {
			_ = caller.Close()
			continue
		}
		go r.pass(caller, server)
		go r.pass(server, caller)
	}
}

func (r *Relay) pass(to, from net.Conn) {
	defer to.Close()
	_, _ = io.Copy(to, io.TeeReader(from, counter{&r.bytes})) // it ends when either side does
}

type counter struct{ total *atomic.Int64 }

func (c counter) Write(p []byte) (int, error) {
	c.total.Add(int64(len(p)))
	return len(p), nil
}
