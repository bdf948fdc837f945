package query

import (
	"net/netip"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/access"
	"github.com/routelog/routelog/server/internal/words"
	"github.com/routelog/routelog/server/remoting"
)

// byPeople reports whether an event is something that a person did, or tried to do.
func byPeople(e event.Event) bool {
	if refused, ok := e.Data.(*event.Refused); ok {
		return access.IsAdmin(remoting.Code(refused.Code))
	}
	return e.ByOperator()
}

// sentBy reports whether the event's caller has this address or identity. It also takes a caller as
// Event.Sender prints it, and the name that a drain was signed with.
func sentBy(e event.Event, caller string) bool {
	if host, err := netip.ParseAddr(strings.Trim(caller, "[]")); err == nil {
		from, _ := netip.ParseAddrPort(e.Caller.Addr) // an event with no caller gives no address, which matches none
		if from.Addr().Unmap() == host.Unmap() {
			return true
		}
	}
	if d, ok := e.Data.(*event.Drained); ok && d.By == caller {
		return true
	}
	if d, ok := e.Data.(*event.Undrained); ok && d.By == caller {
		return true
	}
	_, name, _ := strings.Cut(e.Caller.Identity, ":")
	return caller == e.Caller.Addr || caller == e.Caller.Identity || caller == name || caller == words.Sender(e)
}
