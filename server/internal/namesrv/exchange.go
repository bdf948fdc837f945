package namesrv

import (
	"time"

	"github.com/routelog/routelog/server/remoting"
)

// Exchange answers the body of a peer's request. It must not keep the question.
type Exchange func(question []byte) (answer []byte, err error)

// exchange answers a routelog peer. A refusal is not recorded: every node with --peers asks all the time, and so does
// compare, and both report the refusal themselves.
func (s *session) exchange(req *remoting.Frame, answer Exchange, refused error, start time.Duration) {
	reply := req.Reply(remoting.Success)
	switch {
	case refused != nil:
		fail(&reply, remoting.NoPermission, refused.Error())
	case answer == nil:
		fail(&reply, remoting.NotSupported, "this node has no exchange with peers")
	default:
		var err error
		if reply.Body, err = answer(req.Body); err != nil {
			fail(&reply, remoting.SystemError, err.Error())
		}
	}
	s.respond(req, &reply, start)
}
