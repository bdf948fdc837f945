package publisher

import (
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	maxUnreadInAll = 64 << 20
	shedInterval   = 250 * time.Millisecond
)

// shed disconnects the subscribers that are furthest behind while too much waits for all together.
// NATS bounds only each one's share.
func shed(s *server.Server, stop <-chan struct{}) {
	tick := time.NewTicker(shedInterval)
	defer tick.Stop()
	for {
		select {
		case <-stop:
			return
		case <-tick.C:
		}
		if s.NumClients()*maxUnread <= maxUnreadInAll {
			continue
		}
		list, err := s.Connz(&server.ConnzOptions{Sort: server.ByPending, Account: readersAccount, Limit: maxSubscribers})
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
