package publisher

import "github.com/nats-io/nats-server/v2/server"

// Shed counts the subscribers that we disconnected, as opposed to NATS.
func (p *Publisher) Shed() (n int) {
	closed, err := p.embedded.server.Connz(&server.ConnzOptions{State: server.ConnClosed})
	if err != nil {
		return 0
	}
	for _, c := range closed.Conns {
		if c.Reason == server.Kicked.String() {
			n++
		}
	}
	return n
}
