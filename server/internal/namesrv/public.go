package namesrv

import (
	"net"
	"time"

	"github.com/routelog/routelog/server/internal/access"
	"github.com/routelog/routelog/server/internal/throttle"
	"github.com/routelog/routelog/server/remoting"
)

// How many lines the process log takes about one public caller, and about all together.
var (
	publicLinesPerHost = throttle.Rate{Burst: 3, Every: 10 * time.Minute}
	publicLinesInAll   = throttle.Rate{Burst: 30, Every: 10 * time.Second}
)

// logIfPublic explains a refusal that no operator asked for. The caller may not show the remark to anybody.
func (s *session) logIfPublic(req *remoting.Frame, refused error) {
	if refused == nil || s.Logger == nil || !access.IsPublicRefusal(refused.Error()) {
		return
	}
	host, _, _ := net.SplitHostPort(s.conn.Remote()) // it came from a socket
	if _, keep := s.publicLines.Allow(host); keep {
		s.Logger.Warn("refused a caller", "request", remoting.RequestName(req.Code), "reason", refused)
	}
}
