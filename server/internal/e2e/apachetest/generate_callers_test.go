//go:build apache && unix

package apachetest

import (
	"encoding/json"
	"slices"

	"github.com/routelog/routelog/server/remoting"
)

func (e *episode) call(code remoting.Code, body []byte, fields ...string) {
	request := remoting.NewRequest(code, fields...)
	request.Version, request.Body = pick[int32](e, 317, 400, 401, 407, 513, 513, 9999), body
	request.Language = pick(e, "JAVA", "JAVA", "GO", "CPP")
	e.add(step{request: request})
}

// orUnknown mostly picks a name that is in play.
func (e *episode) orUnknown(names []string) string {
	if e.oneIn(12) {
		return "unknown"
	}
	return pick(e, names...)
}

func (e *episode) adminActs() {
	topic, group := pick(e, e.topics...), e.orUnknown(e.groups)
	switch n := e.IntN(13); {
	case n < 2:
		e.call(remoting.WipeWritePerm, nil, "brokerName", group)
	case n < 3:
		e.call(remoting.AddWritePerm, nil, "brokerName", group)
	case n < 4:
		e.call(remoting.DeleteTopic, nil, "topic", topic)
	case n < 5:
		e.call(remoting.DeleteTopic, nil, "topic", topic, "clusterName", pick(e, clusters[0], clusters[1], "", "unknown"))
	case n < 7:
		var route remoting.Route
		for range e.IntN(4) {
			q := e.queues(topic)
			route.QueueDatas = append(route.QueueDatas, remoting.QueueData{BrokerName: e.orUnknown(e.groups), Perm: q.Perm, Read: q.Read, Write: q.Write, SysFlag: q.SysFlag})
		}
		body, _ := json.Marshal(route) // it has only strings and numbers
		e.call(remoting.RegisterTopic, body, "topic", topic)
	case n < 10 || !e.writesKV:
		e.call(remoting.UpdateConfig, e.configBody())
	case n < 12:
		value := pick(e, "broker-a:4;broker-b:4", "broker-a:8", "", "值 \"\\/<>&\n\t\x01\x7f\u2028😀")
		e.call(remoting.PutKV, nil, "namespace", pick(e, namespaces...), "key", topic, "value", value)
	default:
		e.call(remoting.DeleteKV, nil, "namespace", e.orUnknown(namespaces), "key", topic)
	}
}

func (e *episode) clientAsks() {
	topic := e.orUnknown(e.topics)
	switch n := e.IntN(30); {
	case n < 17:
		fields := []string{"topic", topic}
		if e.oneIn(4) {
			fields = append(fields, "acceptStandardJsonOnly", pick(e, "true", "false", "TRUE"))
		}
		if e.oneIn(3) {
			fields = append(fields, "__ZONE_MODE", pick(e, "true", "true", "True", "false"), "__ZONE_NAME", pick(e, append(zones, " ", "ZÜRICH", "north")...))
		}
		e.call(remoting.GetRoute, nil, fields...)
	case n < 19:
		e.call(remoting.GetMemberGroup, nil, "clusterName", e.orUnknown(clusters), "brokerName", e.orUnknown(e.groups))
	case n < 20:
		e.call(remoting.GetClusterTopics, nil, "cluster", e.orUnknown(clusters))
	case n < 21:
		e.call(remoting.GetKV, nil, "namespace", e.orUnknown(namespaces), "key", topic)
	case n < 22:
		e.call(remoting.GetKVList, nil, "namespace", e.orUnknown(namespaces))
	default:
		const sendMessage = 10 // a broker's request
		e.call(pick(e, remoting.GetClusterInfo, remoting.GetAllTopics, remoting.GetSystemTopics, remoting.GetUnitTopics,
			remoting.GetUnitSubTopics, remoting.GetUnitSubOnly, remoting.GetConfig, remoting.NotifyMinBrokerID, sendMessage), nil)
	}
}

// callerErrs sends a request that both servers must turn down without changing anything.
func (e *episode) callerErrs() {
	a := pick(e, e.actors...)
	request := a.Register(&remoting.Registration{Topics: remoting.Topics(3, e.topics[:2]...)})
	s := step{request: request}
	switch e.IntN(3) {
	case 0:
		s.broken = "bodyCrc32"
		request.Fields.Set("bodyCrc32", "1")
	case 1:
		s.broken = "body"
		request.Fields.Set("bodyCrc32", "0")
		request.Body = request.Body[:1+e.IntN(20)]
	default:
		s.broken = pick(e, "namespace", "key")
		s.request = remoting.NewRequest(remoting.PutKV, "namespace", "apps", "key", "k", "value", "v")
		s.request.Fields = slices.DeleteFunc(s.request.Fields, func(f remoting.Field) bool { return f.Key == s.broken })
	}
	e.add(s)
}
