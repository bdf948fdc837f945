package publisher

import (
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/routelog/routelog/server/wait"
)

const (
	maxUnreadInAll = 64 << 20
	dropInterval   = 250 * time.Millisecond
)

// dropSlowSubscribers disconnects the subscribers that are furthest behind while too much waits for all together.
// NATS bounds only each one's share. It also says, once, when the server has no room for more.
func (e *embedded) dropSlowSubscribers() {
	s := e.server
	wasFull := false
	for {
		select {
		case <-e.stop:
			return
		case <-time.After(wait.ToBeat(dropInterval)):
		}
		if !wasFull && s.NumClients() > e.maxSubscribers {
			wasFull = true
			e.logger.Warn("the embedded NATS server is full, and refuses further subscribers; "+
				"raise the limit on open files, or use --nats-url",
				"subscribers", e.maxSubscribers)
		}
		if s.NumClients()*maxUnread <= maxUnreadInAll {
			continue
		}
		list, err := s.Connz(&server.ConnzOptions{
			Sort:    server.ByPending,
			Account: readersAccount,
			Limit:   e.maxSubscribers,
		})
		if err != nil {
			continue
		}
		unread := 0
		for _, c := range list.Conns {
			unread += c.Pending
		}
		for _, c := range list.Conns {
			if unread <= maxUnreadInAll {
				break
			}
			unread -= c.Pending
			_ = s.DisconnectClientByID(c.Cid) // fails only if it has left already
		}
	}
}
