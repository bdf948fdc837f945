package routes

import (
	"strconv"
	"sync"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/remoting"
)

// fragments are the bytes that a group adds to nearly every route that it is in. A route is built by
// joining them.
type fragments struct {
	queueStart []byte // an element of queueDatas, up to the end of the name
	standard   []byte // an element of brokerDatas
	bare       []byte // the same, with bare keys
}

func fragmentsOf(g *projections.Group) *fragments { return projections.Derived(g, makeFragments) }

func makeFragments(g *projections.Group) *fragments {
	return &fragments{
		queueStart: appendText(nil, `{"brokerName":`, g.Name),
		standard:   appendBrokerData(nil, g, shownMembers(g, false, Options{}), false),
		bare:       appendBrokerData(nil, g, shownMembers(g, false, Options{BareKeys: true}), true),
	}
}

func appendBrokerData(dst []byte, g *projections.Group, members []event.Broker, bare bool) []byte {
	dst = append(dst, `{"brokerAddrs":`...)
	dst = appendAddrs(dst, members, bare)
	dst = appendText(dst, `,"brokerName":`, g.Name)
	dst = appendText(dst, `,"cluster":`, g.Cluster)
	dst = append(dst, `,"enableActingMaster":`...)
	dst = strconv.AppendBool(dst, g.ActingMaster)
	if g.Zone != "" {
		dst = appendText(dst, `,"zoneName":`, g.Zone)
	}
	return append(dst, '}')
}

func appendAddrs(dst []byte, members []event.Broker, bare bool) []byte {
	dst = append(dst, '{')
	for _, m := range members {
		dst = appendIntKey(dst, m.ID, bare)
		dst = remoting.AppendString(dst, m.Addr)
	}
	return append(dst, '}')
}

// Most entries have no system flag, and as many queues to read as to write.
const (
	commonPerms  = 8
	commonQueues = 65
)

// queueEnds holds the rest of an element of queueDatas for each such entry.
type queueEnds [commonPerms][commonQueues][]byte

var commonQueueEnds = sync.OnceValue(func() *queueEnds {
	ends := new(queueEnds)
	for perm := range int32(commonPerms) {
		for queues := range int32(commonQueues) {
			ends[perm][queues] = appendQueueEnd(nil, remoting.QueueData{Perm: perm, Read: queues, Write: queues})
		}
	}
	return ends
})

func (ends *queueEnds) append(dst []byte, q remoting.QueueData) []byte {
	if q.SysFlag == 0 && q.Read == q.Write && uint32(q.Perm) < commonPerms && uint32(q.Read) < commonQueues {
		return append(dst, ends[q.Perm][q.Read]...)
	}
	return appendQueueEnd(dst, q)
}

func appendQueueEnd(dst []byte, q remoting.QueueData) []byte {
	dst = appendInt(dst, `,"perm":`, q.Perm)
	dst = appendInt(dst, `,"readQueueNums":`, q.Read)
	dst = appendInt(dst, `,"topicSysFlag":`, q.SysFlag)
	dst = appendInt(dst, `,"writeQueueNums":`, q.Write)
	return append(dst, '}')
}
