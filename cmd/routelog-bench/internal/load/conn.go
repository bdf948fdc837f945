package load

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/routelog/routelog/server/remoting"
)

// patience is how long a server may take over anything.
const patience = 2 * time.Minute

// conn is a connection without a goroutine, and with buffers that it reuses. The generator shares
// the cores with the server, so it has to be cheaper than remoting.Client.
type conn struct {
	net.Conn
	unhook func() bool
	reader *bufio.Reader
	in     []byte
	reply  remoting.Frame
}

// dial opens a connection that ends with ctx.
func dial(ctx context.Context, addr string) (*conn, error) { return dialFrom(ctx, nil, addr, 32<<10) }

// dialFrom is dial with a source address, which may be nil, and a size for the read buffer.
func dialFrom(ctx context.Context, source net.Addr, addr string, buffer int) (*conn, error) {
	c, err := (&net.Dialer{Timeout: patience, LocalAddr: source}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	unhook := context.AfterFunc(ctx, func() { _ = c.Close() })
	return &conn{Conn: c, unhook: unhook, reader: bufio.NewReaderSize(c, buffer)}, nil
}

func (c *conn) close() {
	if c != nil {
		c.unhook()
		_ = c.Close()
	}
}

// reset ends the connection as a failed network device does, with a TCP reset.
func (c *conn) reset() {
	if c == nil {
		return
	}
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // it fails only on a connection that has ended
	}
	c.close()
}

func (c *conn) send(parts ...[]byte) error {
	if err := c.SetDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	buffers := net.Buffers(slices.Clone(parts)) // WriteTo empties its list
	_, err := buffers.WriteTo(c.Conn)
	return err
}

// read returns the next reply, which lasts until the next read.
func (c *conn) read() (*remoting.Frame, error) {
	prefix, err := c.reader.Peek(remoting.PrefixSize)
	if err != nil {
		return nil, fmt.Errorf("wait for a reply from %s: %w", c.RemoteAddr(), err)
	}
	size, err := remoting.FrameSize(prefix, remoting.DefaultMaxFrame)
	if err != nil {
		return nil, err
	}
	c.in = slices.Grow(c.in[:0], size)[:size]
	if _, err := io.ReadFull(c.reader, c.in); err != nil {
		return nil, err
	}
	return &c.reply, c.reply.Decode(c.in)
}

// request is a frame that is ready to be sent, in parts.
type request [][]byte

// newRequest puts a body behind a frame, without copying the body.
func newRequest(frame *remoting.Frame, body ...[]byte) request {
	head := encode(frame)
	size := binary.BigEndian.Uint32(head)
	for _, part := range body {
		size += uint32(len(part))
	}
	binary.BigEndian.PutUint32(head, size)
	return append(request{head}, body...)
}

func (c *conn) call(req request) (*remoting.Frame, error) {
	if err := c.send(req...); err != nil {
		return nil, err
	}
	return c.read()
}

// do is call for a request that must succeed.
func (c *conn) do(req request) error {
	if err := c.send(req...); err != nil {
		return err
	}
	return c.awaitSuccess()
}

// awaitSuccess reads the next reply, and returns its error.
func (c *conn) awaitSuccess() error {
	reply, err := c.read()
	if err != nil {
		return err
	}
	return reply.Err()
}

// encode writes a request as a Java 5.5.0 caller does.
func encode(req *remoting.Frame) []byte {
	req.Version = remoting.Version550
	return req.Append(nil)
}
