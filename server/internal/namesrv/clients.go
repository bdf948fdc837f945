package namesrv

import (
	"net/netip"
	"time"

	"github.com/routelog/routelog/server/internal/drainwire"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/routes"
	"github.com/routelog/routelog/server/remoting"
)

// recordOf returns the connection's record of lookups. Its first lookup says who the caller is.
func (s *session) recordOf(req *remoting.Frame, options routes.Options, start time.Duration) *lookups.Conn {
	if s.record != nil {
		return s.record
	}
	remote, _ := netip.ParseAddrPort(s.conn.Remote()) // it came from a socket
	caller := lookups.Caller{
		Host:      remote.Addr(),
		Language:  req.Language,
		Version:   req.Version,
		Identity:  s.Access.Identify(s.conn.Remote(), s.conn.CertNames(), req).Name,
		Zone:      req.Fields.Get("__ZONE_NAME"),
		Namespace: req.Fields.Get("ns"),
	}
	s.record = s.Lookups.Open(caller, options)
	if s.agent != nil {
		s.record.MarkAgent()
	}
	if s.isTool {
		s.record.MarkTool(s.started.Add(start))
	}
	return s.record
}

// noteTool takes a connection for a tool, a broker or a peer if it makes a request that only those make.
func (s *session) noteTool(code remoting.Code, isWrite bool, start time.Duration) {
	switch code {
	case remoting.GetAllTopics, remoting.GetClusterTopics, remoting.GetSystemTopics, remoting.PeerExchange,
		drainwire.Ask:
		s.isTool = true
	default:
		s.isTool = s.isTool || isWrite
	}
	if s.isTool && s.record != nil {
		s.record.MarkTool(s.started.Add(start))
	}
}
