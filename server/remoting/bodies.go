package remoting

import "strings"

// Route is the body of a GetRoute reply, and of a RegisterTopic request. encoding/json writes it as
// standard JSON.
type Route struct {
	BrokerDatas    []BrokerData        `json:"brokerDatas"`
	FilterServers  map[string][]string `json:"filterServerTable"` // by broker address
	OrderTopicConf string              `json:"orderTopicConf,omitempty"`
	QueueDatas     []QueueData         `json:"queueDatas"`
	Mappings       map[string]Mapping  `json:"topicQueueMappingByBroker,omitempty"`
}

// BrokerData is a group of brokers that share a name.
type BrokerData struct {
	Addrs        map[int64]string `json:"brokerAddrs"` // by broker id
	Name         string           `json:"brokerName"`
	Cluster      string           `json:"cluster"`
	ActingMaster bool             `json:"enableActingMaster"`
	Zone         string           `json:"zoneName,omitempty"`
}

// QueueData is one group's part of a topic.
type QueueData struct {
	BrokerName string `json:"brokerName"`
	Perm       int32  `json:"perm"`
	Read       int32  `json:"readQueueNums"`
	SysFlag    int32  `json:"topicSysFlag"`
	Write      int32  `json:"writeQueueNums"`
}

// ClusterInfo is the body of a GetClusterInfo reply.
type ClusterInfo struct {
	Brokers  map[string]BrokerData `json:"brokerAddrTable"`  // by name
	Clusters map[string][]string   `json:"clusterAddrTable"` // the names in each
}

// ParseRoute reads a route, with bare or quoted integer keys.
func ParseRoute(body []byte) (*Route, error) {
	s := scanBody(body)
	r := &Route{BrokerDatas: []BrokerData{}, FilterServers: map[string][]string{}, QueueDatas: []QueueData{}}
	s.object(func(key string) {
		switch key {
		case "brokerDatas":
			s.array(func() { r.BrokerDatas = append(r.BrokerDatas, s.brokerData()) })
		case "queueDatas":
			s.array(func() { r.QueueDatas = append(r.QueueDatas, s.queueData()) })
		case "filterServerTable":
			r.FilterServers = table(s, s.names)
		case "orderTopicConf":
			r.OrderTopicConf = s.value()
		case "topicQueueMappingByBroker":
			r.Mappings = table(s, s.mapping)
		default:
			s.skip()
		}
	})
	return result(s, "route body", r)
}

// ParseClusterInfo reads the body of a GetClusterInfo reply.
func ParseClusterInfo(body []byte) (*ClusterInfo, error) {
	s := scanBody(body)
	info := &ClusterInfo{map[string]BrokerData{}, map[string][]string{}}
	s.object(func(key string) {
		switch key {
		case "brokerAddrTable":
			info.Brokers = table(s, s.brokerData)
		case "clusterAddrTable":
			info.Clusters = table(s, s.names)
		default:
			s.skip()
		}
	})
	return result(s, "cluster info body", info)
}

// ParseTopicList reads the body of a reply to GetAllTopics, or to another request for a list of topics.
func ParseTopicList(body []byte) ([]string, error) {
	s := scanBody(body)
	topics := []string{}
	s.only("topicList", func() {
		s.array(func() { topics = append(topics, s.value()) })
	})
	return result(s, "topic list body", topics)
}

// ParseKVTable reads the body of a reply to GetKVList or RegisterBroker.
func ParseKVTable(body []byte) (map[string]string, error) {
	s := scanBody(body)
	values := map[string]string{}
	s.only("table", func() {
		s.object(func(key string) { values[strings.Clone(key)] = s.value() })
	})
	return result(s, "KV table body", values)
}

func result[T any](s *scanner, what string, value T) (T, error) {
	if err := s.finish(what); err != nil {
		var none T
		return none, err
	}
	return value, nil
}

// only reads one field of an object, and skips the rest.
func (s *scanner) only(field string, read func()) {
	s.object(func(key string) {
		if key == field {
			read()
		} else {
			s.skip()
		}
	})
}

// value returns a copy of text that, unlike a name, may be long.
func (s *scanner) value() string { return strings.Clone(s.scalar("a string")) }

// table reads an object whose keys are names.
func table[V any](s *scanner, read func() V) map[string]V {
	m := map[string]V{}
	s.object(func(key string) {
		s.spend(2 * pairSize)
		name := s.keep(key)
		m[name] = read()
	})
	return m
}

func (s *scanner) brokerData() BrokerData {
	s.spend(mappingSize)
	d := BrokerData{Addrs: map[int64]string{}}
	s.object(func(key string) {
		switch key {
		case "brokerAddrs":
			s.object(func(id string) {
				s.spend(pairSize)
				d.Addrs[s.parseInt(id, 64)] = s.name()
			})
		case "brokerName":
			d.Name = s.name()
		case "cluster":
			d.Cluster = s.name()
		case "enableActingMaster":
			d.ActingMaster = s.bool()
		case "zoneName":
			d.Zone = s.name()
		default:
			s.skip()
		}
	})
	return d
}

func (s *scanner) queueData() (q QueueData) {
	s.spend(4 * topicSize)
	s.object(func(key string) {
		switch key {
		case "brokerName":
			q.BrokerName = s.name()
		case "perm":
			q.Perm = s.int32()
		case "readQueueNums":
			q.Read = s.int32()
		case "topicSysFlag":
			q.SysFlag = s.int32()
		case "writeQueueNums":
			q.Write = s.int32()
		default:
			s.skip()
		}
	})
	return q
}
