package explain

import (
	"fmt"
	"maps"
	"slices"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/words"
)

// A proxy looks up its rocketMQClusterName as a topic, and creates proxyTopic on the brokers that it finds.
// With a wrong name it never gets that far, and keeps asking for both.
const (
	proxyTopic     = "DefaultHeartBeatSyncerTopic"
	defaultCluster = "DefaultCluster"
)

// askedByProxy reports whether a topic that was never seen is one of those two.
func (x builder) askedByProxy() bool {
	state := x.view.State
	switch {
	case state.BrokerCount() == 0:
		return false
	case x.Topic == proxyTopic || x.Topic == defaultCluster:
		return true
	case state.Entries(proxyTopic).Len() > 0:
		return false
	}
	proxies := x.stuckProxies()
	if len(proxies) == 0 {
		return false
	}
	if near := x.namesIn(state).near(x.Topic); len(near) > 0 && state.Clusters()[near[0]] == nil {
		return false // more likely an application's typo, on the proxy's host
	}
	askers := x.hostsAskingFor(x.Topic)
	return len(askers) > 0 && !slices.ContainsFunc(askers, func(host string) bool {
		return !slices.Contains(proxies, host)
	})
}

// stuckProxies returns the hosts that ask for proxyTopic. One question reads that once for each position.
func (x builder) stuckProxies() []string {
	if _, known := x.proxyHosts[x.Seq]; !known {
		x.proxyHosts[x.Seq] = x.hostsAskingFor(proxyTopic)
	}
	return x.proxyHosts[x.Seq]
}

// hostsAskingFor returns none if the record of clients cannot be read.
func (x builder) hostsAskingFor(topic string) (hosts []string) {
	askers, err := x.askersInTime(topic)
	if err != nil {
		return nil
	}
	for _, client := range askers.Clients {
		hosts = append(hosts, client.Host)
	}
	return hosts
}

func describeProxy(s *projections.State, topic string) string {
	clusters := "The brokers here are in " + words.Some(slices.Sorted(maps.Keys(s.Clusters()))) + "."
	if topic == proxyTopic {
		return fmt.Sprintf("A proxy makes this topic when it starts, in the cluster that its rocketMQClusterName names. "+
			"If it keeps asking, that name is probably wrong. %s", clusters)
	}
	return fmt.Sprintf("A proxy asks for its rocketMQClusterName as a topic, and no cluster has this name. %s", clusters)
}
