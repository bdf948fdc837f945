package namesrv

import (
	"fmt"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/routelog/routelog/server/remoting"
)

// What admin writes may add to the event log. Each host has an allowance for each request code, so a script that has
// run wild neither pushes the history out, nor keeps an operator from draining a broker.
const (
	adminBytesPerSecond = 1 << 10
	// An allowance holds a sixteenth of the history's size limit, between these bounds.
	minAdminBurst = 4 << 20
	maxAdminBurst = 256 << 20
	// All hosts together may take this many allowances for one request code.
	adminHostsAtOnce = 3

	// adminEventBytes is what an event takes beside the request's own text.
	adminEventBytes = 256
	maxAdminSources = 4096
)

type adminSource struct {
	host string
	code remoting.Code
}

// adminRate limits the bytes of admin writes. It is safe for concurrent use.
type adminRate struct {
	burst int

	mu       sync.Mutex // guards the rest
	bySource map[adminSource]*rate.Limiter
	byCode   map[remoting.Code]*rate.Limiter
}

// newAdminRate takes the size limit of the history. If that is not positive, there is none.
func newAdminRate(retainSize int64) *adminRate {
	burst := int64(maxAdminBurst)
	if retainSize > 0 {
		burst = min(max(retainSize/16, minAdminBurst), maxAdminBurst)
	}
	return &adminRate{
		burst:    int(burst),
		bySource: map[adminSource]*rate.Limiter{},
		byCode:   map[remoting.Code]*rate.Limiter{},
	}
}

// take counts a write, or returns an error that says when it would be taken.
func (a *adminRate) take(source adminSource, bytes int, now time.Time) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.bySource[source] == nil {
		if len(a.bySource) >= maxAdminSources {
			clear(a.bySource) // the limit for all hosts still holds
		}
		a.bySource[source] = rate.NewLimiter(adminBytesPerSecond, a.burst)
	}
	if a.byCode[source.code] == nil {
		a.byCode[source.code] = rate.NewLimiter(adminHostsAtOnce*adminBytesPerSecond, adminHostsAtOnce*a.burst)
	}

	own := a.bySource[source]
	all := a.byCode[source.code]
	if err := lacks(own, source.host, bytes, now); err != nil {
		return err
	}
	if err := lacks(all, "all hosts together", bytes, now); err != nil {
		return err
	}
	own.AllowN(now, bytes)
	all.AllowN(now, bytes)
	return nil
}

func lacks(allowance *rate.Limiter, whose string, bytes int, now time.Time) error {
	missing := float64(bytes) - allowance.TokensAt(now)
	if missing <= 0 {
		return nil
	}
	perSecond := float64(allowance.Limit())
	return fmt.Errorf("such requests from %s are over the admin write rate limit of %d MiB at once and "+
		"%.0f KiB a second, which protects the history; nothing was applied; try again in %d s",
		whose, allowance.Burst()>>20, perSecond/1024, int(missing/perSecond)+1)
}

// limitAdmin returns an admin write, or its refusal if its caller has written too much.
// text is how many bytes of the caller's text the write adds to the event log.
func (s *session) limitAdmin(req *remoting.Frame, w write, text int) write {
	host, _, _ := net.SplitHostPort(s.conn.Remote())
	bytes := adminEventBytes + text
	if err := s.adminRate.take(adminSource{host: host, code: req.Code}, bytes, time.Now()); err != nil {
		return refusal(req, remoting.SystemError, err)
	}
	return w
}
