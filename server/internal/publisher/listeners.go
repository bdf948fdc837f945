package publisher

import (
	"strings"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/routelog/routelog/server/feed"
)

// Up to this many subscriptions are listed. With more, NATS is asked about each topic.
const maxListedSubscriptions = 1000

// listeners returns a test of whether anybody subscribes to a topic's route, or nil if nobody subscribes to any.
// Most subscribers read only the stream.
func (e *embedded) listeners(node string) func(topic string) bool {
	readers := e.auth.readers
	ask := func(topic string) bool { return readers.SubscriptionInterest(feed.RouteSubject(node, topic)) }
	if readers.NumLocalConnections() == 0 {
		return nil
	}
	if readers.TotalSubs() > maxListedSubscriptions {
		return ask
	}
	list, err := e.server.Subsz(&server.SubszOptions{Account: readersAccount, Subscriptions: true})
	if err != nil || list.Total > len(list.Subs) {
		return ask
	}

	anyRoute := "routelog." + feed.Token(node) + ".route.*"
	lastTokens := map[string]bool{}
	for _, sub := range list.Subs {
		if server.SubjectsCollide(sub.Subject, anyRoute) {
			lastTokens[sub.Subject[strings.LastIndexByte(sub.Subject, '.')+1:]] = true
		}
	}
	switch {
	case len(lastTokens) == 0:
		return nil
	case lastTokens["*"] || lastTokens[">"]:
		return func(string) bool { return true }
	}
	return func(topic string) bool { return lastTokens[feed.Token(topic)] }
}
