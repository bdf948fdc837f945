//go:build apache && unix

package apachetest

import (
	"maps"
	"slices"

	"github.com/routelog/routelog/server/remoting"
)

func (e *episode) speak(a *actor, request *remoting.Frame, body *remoting.Registration) {
	conn := a.conns[len(a.conns)-1]
	if e.oneIn(30) {
		conn = pick(e, a.conns...) // a late request on an old connection
	}
	e.add(step{conn: conn, request: request, broker: a.Broker, body: body, oneWay: e.oneIn(12)})
}

// register sends those of the topics that the actor has.
func (e *episode) register(a *actor, topics []string) {
	body := &remoting.Registration{DataVersion: a.version, FilterServers: a.filters}
	if !a.Compress && !a.renamed && e.oneIn(20) {
		body.FilterServers = nil
	}
	for _, name := range topics {
		if topic, ok := a.topics[name]; ok {
			if a.Compress {
				topic.SysFlag = 0 // the compressed form has no room for it
			}
			body.Topics = append(body.Topics, topic)
			if name == e.static && a.mapping != nil {
				body.Mappings = slices.Clone(a.mapping)
				body.Mappings[0].BName = a.Name
			}
		}
	}
	e.speak(a, a.Register(body), body)
}

func (e *episode) brokerActs(a *actor) {
	topic := pick(e, e.topics...)
	switch e.IntN(22) {
	case 0, 1: // updateTopic
		e.reconfigure(a, topic)
		a.version.Counter++
		e.register(a, []string{topic})
		return
	case 2: // a split registration, whose pieces share a version
		e.reconfigure(a, topic)
		a.version.Counter++
		for piece := range slices.Chunk(e.topics, 2) {
			e.register(a, piece)
		}
		e.register(a, nil)
		return
	case 3, 4, 5:
		version := a.version
		*pick(e, &version.Counter, &version.Timestamp, &version.StateVersion) += pick[int64](e, 0, 0, 1)
		e.speak(a, a.QueryDataVersion(version), nil)
		return
	case 6:
		e.speak(a, a.Heartbeat(), nil)
		return
	case 7:
		leaver := a.Broker
		leaver.ID = pick(e, a.ID, a.ID, 0, 1)
		e.speak(a, leaver.Unregister(), nil)
		return
	case 8, 9:
		e.add(step{conn: pick(e, a.conns...)})
		return
	case 10:
		e.reconnect(a)
		if e.oneIn(2) {
			return
		}
	case 11, 12: // a change of role
		a.ID = pick[int64](e, 0, 0, 0, 1, 1, 2, 3, -1, 4, 5, 10, 17)
		if a.modern() {
			a.version.StateVersion = e.Int64N(3)
		}
	case 13:
		delete(a.topics, topic)
		a.version.Counter++
	case 14:
		e.reconfigure(a, topic)
		a.version.Counter++
	case 15:
		a.filters = some(e, e.IntN(3), []string{"127.0.2.1:1", "127.0.2.2:1", "127.0.2.3:1"})
		a.filters = append([]string{}, a.filters...)
	case 16:
		a.Zone, a.ActingMaster = pick(e, zones...), a.modern() && e.oneIn(2)
	case 17:
		if e.oneIn(3) {
			a.Name, a.renamed = pick(e, e.groups...), true
			a.version.Counter++
		}
	}
	e.register(a, slices.Sorted(maps.Keys(a.topics)))
}
