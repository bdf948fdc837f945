package loan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/remoting"
)

// Longer times than this would overflow a clock when they are added.
const longestTime = 100 * 365 * 24 * time.Hour

// CheckBrokers returns an error unless a peer's list could have come from registrations.
func CheckBrokers(brokers []event.Broker) error {
	if len(brokers) > MaxBrokers {
		return fmt.Errorf("it lists %d brokers, over the limit of %d", len(brokers), MaxBrokers)
	}
	for _, b := range brokers {
		if !areNames(b.Cluster, b.Name, b.Addr) {
			return errors.New("a broker's cluster, name or address is empty or too long")
		}
	}
	return nil
}

// CheckReports returns an error unless the reports answer the queries, and could have come from registrations.
func CheckReports(queries []Query, reports []PeerReport) error {
	if len(reports) != len(queries) {
		return fmt.Errorf("it reports on %d brokers, and was asked about %d", len(reports), len(queries))
	}
	for i, r := range reports {
		var problem string
		switch {
		case r.Broker != queries[i].Broker:
			problem = "another broker stands in its place"
		case r.Age < 0 || r.Age > longestTime || r.Left < 0 || r.Left > longestTime || r.Left > 0 && !r.Held:
			problem = "its lease makes no sense"
		case r.Topics < 0 || r.Topics > MaxTopics:
			problem = fmt.Sprintf("it has %d topics, and the limit is %d", r.Topics, MaxTopics)
		case r.Offer != nil && !r.Offer.matches(r):
			problem = "its topics or its settings make no sense"
		default:
			continue
		}
		return fmt.Errorf("of broker %q: %s", queries[i].Broker.Name, problem)
	}
	return nil
}

func (o *Offer) matches(r PeerReport) bool {
	var names []string
	for _, alike := range o.Topics {
		names = append(names, alike.Names...)
	}
	slices.Sort(names)
	count := len(names)

	texts := append([]string{o.Zone, o.Lease.HAServerAddr}, o.Lease.FilterServers...)
	for _, m := range o.Mappings {
		texts = append(texts, m.Topic, m.BName, m.InfoTopic, m.Scope)
	}
	return count == r.Topics && len(slices.Compact(names)) == count && areShort(names[:count]) && areShort(texts) &&
		o.Lease.DataVersion.StateVersion == r.StateVersion && o.Lease.TimeoutMillis == r.Timeout
}

func areNames(names ...string) bool { return areShort(names) && !slices.Contains(names, "") }

func areShort(texts []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return len(text) > remoting.MaxName })
}
