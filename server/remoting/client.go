package remoting

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"
)

// Options say how a Client speaks. The zero value is a plain 5.5.0 caller that does not sign.
type Options struct {
	TLS               *tls.Config // nil: no TLS. Only Dial uses it
	Binary            bool        // write binary headers
	Version           int32       // for requests that set none; 0: Version550
	AccessKey, Secret string      // sign each request, unless AccessKey is empty
	MaxFrame          int         // the largest reply; 0: DefaultMaxFrame
}

// Client is one connection to a NameServer. Calls from several goroutines are pipelined. It does not
// reconnect: after a failure every call returns that error.
type Client struct {
	conn    net.Conn
	options Options
	writing chan struct{} // holds a token during each write
	done    chan struct{} // closed once err is set

	mu      sync.Mutex // guards the rest
	opaque  int32
	waiting map[int32]chan *Frame
	err     error
}

// Dial connects to the NameServer at addr. The context bounds only the connecting.
func Dial(ctx context.Context, addr string, options Options) (*Client, error) {
	dial := new(net.Dialer).DialContext
	if options.TLS != nil {
		dial = (&tls.Dialer{Config: options.TLS}).DialContext
	}
	conn, err := dial(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return NewClient(conn, options), nil
}

// NewClient takes over a connection that is already open. It does not use options.TLS.
func NewClient(conn net.Conn, options Options) *Client {
	c := &Client{
		conn:    conn,
		options: options,
		writing: make(chan struct{}, 1),
		done:    make(chan struct{}),
		waiting: map[int32]chan *Frame{},
	}
	go c.read()
	return c
}

// Close ends the connection, and the calls that wait on it.
func (c *Client) Close() error {
	c.fail(net.ErrClosed)
	return nil
}

// Done is closed when the connection has ended, from either side.
func (c *Client) Done() <-chan struct{} { return c.done }

// Call sends a request and returns its reply, whatever the reply's code. It does not change req.
func (c *Client) Call(ctx context.Context, req *Frame) (*Frame, error) {
	p := c.Begin(ctx, req)
	defer c.claim(p.opaque)
	return p.Wait(ctx)
}

// Pending is a request whose reply has not been taken. The Client keeps a place for that reply until it comes.
type Pending struct {
	client *Client
	req    *Frame
	opaque int32
	answer chan *Frame
	err    error // of the write
}

// Begin is the first half of Call. The context bounds only the write.
func (c *Client) Begin(ctx context.Context, req *Frame) Pending {
	p := Pending{client: c, req: req, answer: make(chan *Frame, 1)}
	p.opaque = c.expect(p.answer)
	p.err = c.write(ctx, *req, p.opaque, 0)
	return p
}

// Wait is the second half of Call. If the context ends first, it may be called again.
func (p Pending) Wait(ctx context.Context) (*Frame, error) {
	err := p.err
	if err == nil {
		select {
		case reply := <-p.answer:
			return reply, nil
		case <-ctx.Done():
			err = ctx.Err()
		case <-p.client.done:
			err = p.client.err
		}
	}
	select {
	case reply := <-p.answer: // a refusal, say, that came just before the close
		return reply, nil
	default:
		return nil, p.client.describe(p.req, err)
	}
}

// Do is Call for a request that should succeed: any other reply is a *ReplyError.
func (c *Client) Do(ctx context.Context, req *Frame) (*Frame, error) {
	reply, err := c.Call(ctx, req)
	if err != nil {
		return nil, err
	}
	if err := reply.Err(); err != nil {
		return nil, c.describe(req, err)
	}
	return reply, nil
}

// Send sends a request one-way.
func (c *Client) Send(ctx context.Context, req *Frame) error {
	if err := c.write(ctx, *req, c.expect(nil), FlagOneWay); err != nil {
		return c.describe(req, err)
	}
	return nil
}

// Route returns a topic's route. For a topic that has none, the error is a *ReplyError with NoTopic.
func (c *Client) Route(ctx context.Context, topic string) (*Route, error) {
	return fetch(ctx, c, NewRequest(GetRoute, "topic", topic), ParseRoute)
}

// ClusterInfo returns the brokers and their clusters.
func (c *Client) ClusterInfo(ctx context.Context) (*ClusterInfo, error) {
	return fetch(ctx, c, NewRequest(GetClusterInfo), ParseClusterInfo)
}

// Topics returns the names of all topics.
func (c *Client) Topics(ctx context.Context) ([]string, error) {
	return fetch(ctx, c, NewRequest(GetAllTopics), ParseTopicList)
}

// KVList returns a namespace of the KV config. For an unknown one, the error is a *ReplyError with NotFound.
func (c *Client) KVList(ctx context.Context, namespace string) (map[string]string, error) {
	return fetch(ctx, c, NewRequest(GetKVList, "namespace", namespace), ParseKVTable)
}

func fetch[T any](ctx context.Context, c *Client, req *Frame, parse func([]byte) (T, error)) (T, error) {
	reply, err := c.Do(ctx, req)
	if err != nil {
		var none T
		return none, err
	}
	return parse(reply.Body)
}

func (c *Client) describe(req *Frame, err error) error {
	return fmt.Errorf("request %d to %s: %w", req.Code, c.conn.RemoteAddr(), err)
}

// expect returns a new opaque, whose reply goes to answer unless that is nil.
func (c *Client) expect(answer chan *Frame) int32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.opaque++
	if answer != nil {
		c.waiting[c.opaque] = answer
	}
	return c.opaque
}

// claim returns the channel that waits for a reply, once.
func (c *Client) claim(opaque int32) chan *Frame {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer := c.waiting[opaque]
	delete(c.waiting, opaque)
	return answer
}

func (c *Client) write(ctx context.Context, req Frame, opaque, flag int32) error {
	req.Opaque = opaque
	req.Flag = req.Flag&^FlagOneWay | flag
	req.Binary = req.Binary || c.options.Binary
	req.Version = cmp.Or(req.Version, c.options.Version, Version550)
	req.Language = cmp.Or(req.Language, "GO")
	if c.options.AccessKey != "" {
		req.Fields = slices.Clone(req.Fields)
		req.Sign(c.options.AccessKey, c.options.Secret)
	}
	b := req.Append(make([]byte, 0, 256+len(req.Body)))
	select {
	case c.writing <- struct{}{}:
		defer func() { <-c.writing }()
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// Half a frame would spoil the stream, so giving up on a write ends the connection.
	stop := context.AfterFunc(ctx, func() { c.fail(fmt.Errorf("a write was abandoned: %w", ctx.Err())) })
	defer stop()
	if _, err := c.conn.Write(b); err != nil {
		// The reader fails too, once it has delivered what had arrived.
		select {
		case <-c.done:
		case <-time.After(time.Second):
			c.fail(err)
		}
		return c.err
	}
	return nil
}

func (c *Client) read() {
	r := bufio.NewReader(c.conn)
	for {
		f, err := ReadFrame(r, cmp.Or(c.options.MaxFrame, DefaultMaxFrame))
		if err != nil {
			c.fail(fmt.Errorf("the connection ended: %w", err))
			return
		}
		if !f.IsReply() {
			continue
		}
		if answer := c.claim(f.Opaque); answer != nil {
			answer <- f
		}
	}
}

func (c *Client) fail(err error) {
	c.mu.Lock()
	first := c.err == nil
	if first {
		c.err = err
		close(c.done)
	}
	c.mu.Unlock()
	if first {
		_ = c.conn.Close()
	}
}
