package transport

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/pires/go-proxyproto"
)

// The first byte tells what a connection starts with. A frame would have to be over 200 MiB to share one.
const (
	startsProxyV1 = 'P'
	startsProxyV2 = '\r'
	startsTLS     = 0x16
)

// open reads up to the first frame: an optional PROXY header, then an optional TLS handshake.
func (c *Conn) open() (secure bool, err error) {
	first, err := c.firstByte()
	switch {
	case err != nil:
		return false, err
	case first[0] == startsTLS && c.l.tls == nil:
		return false, refuse(CauseTLS, "started TLS, but --tls-mode is %s: turn TLS off in the caller, or on here",
			TLSOff)
	case first[0] == startsTLS:
		return true, c.shakeHands(first)
	case c.l.config.TLS.Mode == TLSEnforcing:
		plain := refuse(CauseTLS, "did not start TLS, but --tls-mode is %s", TLSEnforcing)
		if 'A' <= first[0] && first[0] <= 'Z' { // no frame starts so
			return false, c.refuseStart(first, plain)
		}
		return false, plain
	}
	space, err := c.space()
	if err != nil {
		return false, err
	}
	return false, c.received(copy(space, first))
}

// firstByte reads the first byte that is not part of a PROXY header.
func (c *Conn) firstByte() ([]byte, error) {
	first, err := c.readMore(nil, 1)
	if err != nil {
		return nil, err
	}
	if first[0] != startsProxyV1 && first[0] != startsProxyV2 {
		return first, nil
	}
	if err := c.readProxyHeader(first); err != nil {
		return nil, err
	}
	return c.readMore(nil, 1)
}

// readMore appends exactly n bytes, so that nothing is taken from what follows.
func (c *Conn) readMore(b []byte, n int) ([]byte, error) {
	b = append(b, make([]byte, n)...)
	_, err := io.ReadFull(c.tcp, b[len(b)-n:])
	return b, err
}

func (c *Conn) readProxyHeader(first []byte) error {
	c.frame.begin()
	defer c.frame.end()
	raw, err := c.proxyHeaderBytes(first)
	if err != nil {
		return err
	}
	header, err := proxyproto.Read(bufio.NewReaderSize(bytes.NewReader(raw), len(raw)))
	if err != nil {
		return refuse(CauseMalformed, "bad PROXY header: %v", err)
	}
	source, ok := header.SourceAddr.(*net.TCPAddr)
	switch {
	case !ok || !header.Command.IsProxy():
	case c.l.proxies.Contains(c.peer.Addr()):
		c.l.recount(c, unmapped(source), 1)
	default:
		c.claimed = unmapped(source).Addr()
	}
	return nil
}

// proxyHeaderBytes gathers a whole header, because the library refuses one that arrives in pieces.
func (c *Conn) proxyHeaderBytes(raw []byte) (_ []byte, err error) {
	const (
		maxV1   = 107 // bytes in a whole header
		fixedV2 = 16  // bytes up to the end of the length field
	)
	signature := proxyproto.SIGV2
	if raw[0] == startsProxyV1 {
		signature = proxyproto.SIGV1
	}
	for err == nil && len(raw) < len(signature) {
		raw, err = c.readMore(raw, 1)
		if err == nil && !bytes.HasPrefix(signature, raw) {
			return nil, c.refuseStart(raw,
				refuse(CauseMalformed, "starts with %q, which is neither a frame, TLS nor a PROXY header", raw))
		}
	}
	if raw[0] == startsProxyV1 {
		for err == nil && len(raw) < maxV1 && raw[len(raw)-1] != '\n' {
			raw, err = c.readMore(raw, 1)
		}
		return raw, err
	}
	if err == nil {
		raw, err = c.readMore(raw, fixedV2-len(raw))
	}
	if err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint16(raw[fixedV2-2:]))
	if size > smallFrame {
		return nil, refuse(CauseMalformed, "a PROXY header of %d bytes is over the limit of %d", size, smallFrame)
	}
	return c.readMore(raw, size)
}

func (c *Conn) shakeHands(first []byte) error {
	if c.l.config.TLS.CertFile == "" {
		c.l.recount(c, c.peer, builtInTLSCost)
	}
	slot := c.take(c.l.handshakes, 1)
	if slot == nil {
		return c.waitFailed(fmt.Sprintf("%d TLS handshakes", maxHandshakes))
	}
	defer slot.release()
	c.handshake.begin()
	defer c.handshake.end()
	config, err := c.l.tls.current()
	if err != nil {
		return refuse(CauseTLS, "%v", err)
	}
	socket := &rewound{Conn: c.tcp, first: first}
	conn := tls.Server(socket, config)
	if err := conn.Handshake(); err != nil {
		if socket.gone || errors.Is(err, io.EOF) { // a probe, most likely
			return err
		}
		return refuse(CauseTLS, "TLS handshake: %v", err)
	}
	c.stream = conn
	if chains := conn.ConnectionState().VerifiedChains; len(chains) > 0 {
		c.certNames = names(chains[0][0])
	}
	return nil
}

// rewound is a socket whose first bytes were already read.
type rewound struct {
	net.Conn
	first []byte
	gone  bool // a read has failed
}

func (r *rewound) Read(b []byte) (int, error) {
	if len(r.first) > 0 {
		n := copy(b, r.first)
		r.first = r.first[n:]
		return n, nil
	}
	n, err := r.Conn.Read(b)
	r.gone = err != nil
	return n, err
}
