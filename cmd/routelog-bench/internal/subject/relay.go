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
	cut   atomic.Bool
}

// NewRelay listens on a free port, and passes connections on to target until Close.
func NewRelay(target string) (*Relay, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{Listener: l, Addr: l.Addr().String()}
	go r.serve(target)
	return r, nil
}

// Bytes returns how many have passed, in both directions.
func (r *Relay) Bytes() int64 { return r.bytes.Load() }

// Cut says whether to end each connection as soon as it carries something.
func (r *Relay) Cut(isCut bool) { r.cut.Store(isCut) }

func (r *Relay) serve(target string) {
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
	_, _ = io.Copy(to, io.TeeReader(from, counter{relay: r})) // it ends when either side does
}

type counter struct{ relay *Relay }

func (c counter) Write(p []byte) (int, error) {
	if c.relay.cut.Load() {
		return 0, net.ErrClosed
	}
	c.relay.bytes.Add(int64(len(p)))
	return len(p), nil
}
