// Package feed is what a subscriber needs to follow routelog's routes over NATS: the subjects, the
// messages, and Watch, which turns them into whole routes and repairs gaps.
//
// A message on a route subject is sent live and not kept, so a plain subscriber misses what happens
// while it is away. Use Watch for anything that holds a copy of the routes.
package feed

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
)

// AnyNode stands for a node's name in GetSubject. Every node answers GetStatus and GetRoute under it.
const AnyNode = "_"

// Get names a request that a node answers.
type Get string

// The requests.
const (
	GetRoute  Get = "route"  // the body is a topic's name; the reply is a RouteReply
	GetRoutes Get = "routes" // the body is a Query; the reply is a Page
	GetStatus Get = "status" // the body is a Query; the reply is a Status
)

const (
	maxToken      = 255 // RocketMQ's longest topic name, that of a retry topic
	maxStreamName = 200 // a stream's name is also a directory's
	hashDigits    = 16
)

// RouteSubject is where a node sends a topic's Updates.
func RouteSubject(node, topic string) string {
	return "routelog." + Token(node) + ".route." + Token(topic)
}

// ChangeSubject is where a node stores Changes of one kind. The kind ">" stands for all.
func ChangeSubject(node string, kind event.Kind) string {
	return "routelog." + Token(node) + ".change." + string(kind)
}

// EventSubject is where a node stores Events of one kind, if it is set to. The kind ">" stands for all.
func EventSubject(node string, kind event.Kind) string {
	return "routelog." + Token(node) + ".event." + string(kind)
}

// GetSubject is where a node answers a request.
func GetSubject(node string, what Get) string {
	return "routelog." + Token(node) + ".get." + string(what)
}

// Stream names the JetStream stream that holds a node's Changes and Events.
func Stream(node string) string {
	return "ROUTELOG_" + escape(node, `/\`, maxStreamName)
}

// Token writes a name as one token of a subject. Each of . * > = and space, and each byte outside
// printable ASCII, becomes =XX. A result above 255 bytes is cut to 237, then given == and the first 16
// hexadecimal digits of the name's SHA-256. The empty name is a lone =.
func Token(name string) string { return escape(name, "", maxToken) }

func escape(name, also string, limit int) string {
	const digits = "0123456789ABCDEF"
	if name == "" {
		return "="
	}
	token := name
	var escaped []byte // nil until a byte needs it
	for i := range len(name) {
		c := name[i]
		reserved := c <= ' ' || c > '~' || c == '.' || c == '*' || c == '>' || c == '='
		if reserved || also != "" && strings.IndexByte(also, c) >= 0 {
			if escaped == nil {
				escaped = []byte(name[:i])
			}
			escaped = append(escaped, '=', digits[c>>4], digits[c&15])
		} else if escaped != nil {
			escaped = append(escaped, c)
		}
	}
	if escaped != nil {
		token = string(escaped)
	}
	if len(token) <= limit {
		return token
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s==%X", token[:limit-hashDigits-2], sum[:hashDigits/2])
}
