package transport

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
)

// otherProtocol is something that callers speak on this port by mistake.
type otherProtocol struct {
	start  *regexp.Regexp
	advice string
	http   bool // the caller can show a person a reply
}

var otherProtocols = []otherProtocol{
	{
		start: regexp.MustCompile(`^PRI \* `),
		advice: "spoke HTTP/2, as RocketMQ's gRPC clients do, on the NameServer's port: " +
			"point a gRPC client at a RocketMQ Proxy (port 8081 by default), not at a NameServer",
	},
	{
		start:  regexp.MustCompile(`^(CONNECT \{|PING\r|PUB |SUB )`),
		advice: "spoke NATS on the NameServer's port: the feed is at the address of --nats-listen",
	},
	{
		start: regexp.MustCompile(`^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|TRACE|CONNECT) `),
		advice: "sent an HTTP request to the NameServer's port: the console, history, metrics and health " +
			"checks are at the address of --http, and metrics and health checks also at --metrics-listen",
		http: true,
	},
	{start: regexp.MustCompile(`^SSH-`), advice: "spoke SSH" + onlyRemoting},
	{start: regexp.MustCompile(`^AMQP`), advice: "spoke AMQP" + onlyRemoting},
	{start: regexp.MustCompile(`^\*\d+\r\n`), advice: "spoke Redis's protocol" + onlyRemoting},
	{start: regexp.MustCompile(`(?s)^\x10.{2,6}MQ(TT|Is)`), advice: "spoke MQTT" + onlyRemoting},
	// As a frame's length, four bytes of text are over 144 MiB.
	{start: regexp.MustCompile(`^[\t\r\n -~]{4}`), advice: "sent text that is not a frame" + onlyRemoting},
}

const onlyRemoting = ": this is a NameServer's port, for RocketMQ's brokers, remoting clients and mqadmin"

// misdirected returns a refusal if the start of a connection is in another protocol, or else nil. The
// refusal does not quote the bytes, which may hold a password.
func (c *Conn) misdirected(start []byte) error {
	for _, p := range otherProtocols {
		if !p.start.Match(start) {
			continue
		}
		if p.http && !bytes.HasPrefix(start, []byte("HEAD ")) {
			c.answerHTTP("You " + p.advice + ".\n")
		}
		return refuse(CauseMalformed, "%s", p.advice)
	}
	return nil
}

// answerHTTP cannot block, because nothing else was written to the socket.
func (c *Conn) answerHTTP(text string) {
	const head = "HTTP/1.0 400 Bad Request\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n"
	_, _ = io.WriteString(c.stream, fmt.Sprintf(head, len(text))+text) // the process log has it too
}

// refuseStart turns down a connection whose first bytes are known to be wrong. It reads a little more, to
// tell what the caller is, and otherwise returns fallback.
func (c *Conn) refuseStart(start []byte, fallback error) error {
	c.frame.begin()
	rest := make([]byte, smallFrame)
	n, _ := c.stream.Read(rest) // after an error, start is all that there is
	if err := c.misdirected(append(start, rest[:n]...)); err != nil {
		return err
	}
	return fallback
}
