package routes

import (
	"maps"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/remoting"
)

// AppendClusterInfo appends the body that answers request 106.
func AppendClusterInfo(dst []byte, s *projections.State) []byte {
	return (*Outside)(nil).AppendClusterInfo(dst, s)
}

// AppendClusterInfo appends the body that answers request 106, with outside addresses.
func (o *Outside) AppendClusterInfo(dst []byte, s *projections.State) []byte {
	dst = append(dst, `{"brokerAddrTable":{`...)
	for g := range s.Groups() {
		dst = appendKey(dst, g.Name)
		dst = appendBrokerData(dst, g, o.members(g.Members), true)
	}
	dst = append(dst, `},"clusterAddrTable":{`...)
	clusters := s.Clusters()
	for _, cluster := range slices.Sorted(maps.Keys(clusters)) {
		projections.SortNames(clusters[cluster], false)
		dst = appendStrings(appendKey(dst, cluster), clusters[cluster])
	}
	return append(dst, "}}"...)
}

// AppendMemberGroup appends the body that answers request 901.
func AppendMemberGroup(dst []byte, s *projections.State, cluster, name string) []byte {
	var members []event.Broker
	if g := s.Group(name); g != nil {
		members = g.Members
	}
	dst = append(dst, `{"brokerMemberGroup":{"brokerAddrs":`...)
	dst = appendAddrs(dst, members, true)
	dst = appendText(dst, `,"brokerName":`, name)
	dst = appendText(dst, `,"cluster":`, cluster)
	return append(dst, "}}"...)
}

// AppendTopicList appends a list of topics, with a broker's address if one is given.
func AppendTopicList(dst []byte, topics []string, brokerAddr string) []byte {
	dst = append(dst, '{')
	if brokerAddr != "" {
		dst = remoting.AppendString(appendKey(dst, "brokerAddr"), brokerAddr)
	}
	return append(appendStrings(appendKey(dst, "topicList"), topics), '}')
}

// AppendTable appends one namespace of the KV config.
func AppendTable(dst []byte, pairs []event.Pair) []byte {
	dst = append(dst, `{"table":{`...)
	for _, p := range pairs {
		dst = remoting.AppendString(appendKey(dst, p.Key), p.Value)
	}
	return append(dst, "}}"...)
}
