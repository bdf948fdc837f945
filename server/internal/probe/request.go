package probe

import (
	"math"
	"strconv"
	"strings"

	"github.com/routelog/routelog/server/remoting"
)

// The probes. Without the bodies of the first two, brokers would log stack traces.
var (
	// sendProbe passes through the send path, where a stuck disk shows.
	//
	// No broker can store it. Brokers from 4.6.1 refuse its blank topic. An older one may have the blank topic already,
	// so the queue is one that no topic can have.
	sendProbe = newSend("", math.MaxInt32)
	// lightProbe asks the broker to check an empty subscription. It needs no rights under ACL 1.0.
	lightProbe = newProbe(46, "{}")
	// quietProbe asks for the connections of a consumer group. It is for old brokers: 4.0.0 does not answer lightProbe.
	quietProbe = newProbe(203, "", "consumerGroup", "routelog-probe")
)

// newSend returns a send of one byte. A broker creates an unknown topic from the template that a send names, so the
// template has a name that no topic can have.
func newSend(topic string, queue int) *remoting.Frame {
	return newProbe(310, " ",
		"a", "probe", // producer group
		"b", topic, // topic
		"c", "(a probe of routelog, with no template)", // template topic
		"d", "1", // queues of a new topic
		"e", strconv.Itoa(queue), // queue id
		"f", "0", // system flags
		"g", "0", // time of birth
		"h", "0", // flags
		"i", "", // properties
		"j", "0", // times consumed
		"k", "false", // unit mode
		"m", "false", // batch
	)
}

func newProbe(code remoting.Code, body string, fields ...string) *remoting.Frame {
	req := remoting.NewRequest(code, fields...)
	req.Language = "OTHER" // the oldest brokers hang up on "GO"
	req.Body = []byte(body)
	return req
}

// logsWarnings reports whether a reply to sendProbe is from a broker before 4.6.1. Such a broker finds fault with the
// template or the queue, and logs that each time.
func logsWarnings(reply *remoting.Frame) bool {
	badQueue := reply.Code == remoting.SystemError && strings.Contains(reply.Remark, "queueId")
	return reply.Code == remoting.NoTopic || badQueue
}

// deniedByACL tells ACL 1.0's refusal from a healthy 4.x broker's answer, which has the same code. ACL 2.0 refuses
// with code 16 and logs nothing, so its refusal is as good as any answer.
func deniedByACL(reply *remoting.Frame) bool {
	return reply.Code == remoting.SystemError && strings.Contains(reply.Remark, "AclException")
}

// lacksRight reports whether ACL 1.0 knows our key, and only refuses it the topic.
func lacksRight(reply *remoting.Frame) bool {
	return deniedByACL(reply) && strings.Contains(reply.Remark, "permission")
}
