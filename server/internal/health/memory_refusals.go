package health

import (
	"maps"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/remoting"
)

// This file is what a Memory keeps of refused registrations and deletions.

type refusalKey struct {
	broker event.Broker // as far as the request named it
	host   string
}

type refusal struct {
	refusalKey
	reason      string
	first, last time.Time
}

// refusedDeletion is a deleteTopic that this node did not carry out. mqadmin goes to the brokers first.
type refusedDeletion struct {
	topic, host string
	at          time.Time
}

// refusedDeletionOf returns the host that last tried to delete a topic here.
func (c *checker) refusedDeletionOf(topic string) (host string, found bool) {
	for _, r := range slices.Backward(c.Memory.refusedDeletions) {
		if r.topic == topic && c.within(c.Node.ForgetAfter, r.at) {
			return r.host, true
		}
	}
	return "", false
}

func (m *Memory) refused(e event.Event, d *event.Refused) {
	m.notePublicCaller(e, d)
	if d.Code == int32(remoting.DeleteTopic) {
		kept := m.refusedDeletions[max(0, len(m.refusedDeletions)+1-maxRefusals):]
		m.refusedDeletions = append(kept, refusedDeletion{topic: d.Topic, host: hostOf(e.Caller.Addr), at: e.Time})
	}
	if d.Code != int32(remoting.RegisterBroker) || d.Sitting != "" {
		return
	}
	key := refusalKey{broker: d.Broker, host: hostOf(e.Caller.Addr)}
	r, known := m.refusals[key]
	if !known && len(m.refusals) >= maxRefusals {
		oldest := slices.MinFunc(slices.Collect(maps.Values(m.refusals)), func(a, b refusal) int {
			return a.last.Compare(b.last)
		})
		delete(m.refusals, oldest.refusalKey)
	}
	if e.Time.Sub(r.last) > RecentFor {
		r.first = e.Time
	}
	m.refusals[key] = refusal{refusalKey: key, reason: d.Reason, first: r.first, last: e.Time}
}
