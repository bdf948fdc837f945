package probe

import (
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/remoting"
)

// This file is about the probe that a broker stores: a real send to the topic that is named after it.

// A broker's replies to a send, beside those that a NameServer gives too.
const (
	flushDiskTimeout    remoting.Code = 10
	slaveNotAvailable   remoting.Code = 11
	flushSlaveTimeout   remoting.Code = 12
	serviceNotAvailable remoting.Code = 14
)

// takesRealSends reports whether a master has registered the topic of its name as writable. A drained master gets no
// real sends, since no producer suffers from what they would find.
func takesRealSends(s *projections.State, name string) bool {
	entry, found := s.Entries(name).Find(name)
	return found && entry.Reported.Write > 0 && (entry.Perm&event.PermWrite != 0 || entry.Withheld)
}

// outcomeOfRealSend counts as failures the replies that cost a producer its send or its time.
func outcomeOfRealSend(reply *remoting.Frame) outcome {
	switch reply.Code {
	case remoting.Success:
		return outcome{stored: true}
	case slaveNotAvailable:
		return outcome{stored: true, noSlave: true}
	case flushDiskTimeout:
		return outcome{fault: event.FaultFlush, cause: "it answers FLUSH_DISK_TIMEOUT"}
	case flushSlaveTimeout:
		return outcome{fault: event.FaultSlave, cause: "it answers FLUSH_SLAVE_TIMEOUT"}
	case serviceNotAvailable:
		return outcome{fault: event.FaultStore, cause: "it answers: " + excerpt(reply.Remark)}
	case remoting.SystemError:
		return outcomeOfSystemError(reply)
	default:
		return outcome{} // it lives, and does not let this node send
	}
}

// outcomeOfSystemError knows the store's errors by their words. Any other may come from a hook that refuses only us.
func outcomeOfSystemError(reply *remoting.Frame) outcome {
	cause := "it answers: " + excerpt(reply.Remark)
	switch {
	case strings.Contains(reply.Remark, "file failed"): // it cannot create the next file of its commit log
		return outcome{fault: event.FaultStore, cause: cause}
	case strings.Contains(reply.Remark, "in-sync replicas"):
		return outcome{fault: event.FaultSlave, cause: cause}
	case strings.Contains(reply.Remark, "broker busy"): // 4.x has no code for a slow page cache
		return busyOutcome(reply)
	}
	return outcome{}
}
