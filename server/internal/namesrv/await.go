package namesrv

import (
	"time"

	"github.com/routelog/routelog/server/remoting"
)

// await takes the Java agent's request. It is no call in flight: a shutdown hangs up on it, and the agent moves on.
func (s *session) await(req *remoting.Frame, start time.Duration) {
	refusal := req.Reply(remoting.NotSupported)
	switch {
	case s.Agents == nil:
		refusal.Remark = "this node tells of no route changes, because it keeps no record of clients"
	case s.isTool:
		refusal.Remark = "this connection counts as a tool, so its lookups are not kept"
	case req.OneWay():
		refusal.Remark = "this request cannot be one-way"
	}
	if refusal.Remark != "" {
		s.respond(req, &refusal, start)
		return
	}

	if s.agent == nil {
		s.agent = s.Agents.Open(s.record, s.conn.Send)
		if s.record != nil {
			s.record.MarkAgent()
		}
	}
	s.agent.Await(req)
	s.Observe(req.Code, remoting.Success, s.uptime()-start)
}
