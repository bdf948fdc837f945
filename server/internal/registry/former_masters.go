package registry

import (
	"maps"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/probe"
)

// This file remembers masters that have left the tables, and may still run.

// formerMaster is a broker that lost its place by not answering. It may have been only paused.
type formerMaster struct {
	firstSeen time.Time
	successor event.Broker
	added     []string      // the topics that the successor brought
	conn      *Conn         // the connection on which it may return; nil: any
	until     time.Duration // when its lease would have ended
}

// closedMaster is a master that the end of its connection has removed. It may still run, and reconnect.
type closedMaster struct {
	event.Live
	at time.Duration
}

// closedRival returns the closedMaster whose place a broker claims.
func (w *writer) closedRival(b event.Broker) (event.Live, bool) {
	m, found := w.closedMasters[b.Name]
	if !found || w.now()-m.at >= registersWithin || m.Addr == b.Addr || w.head.Belongs(b) {
		return event.Live{}, false
	}
	isSlave := b.ID != event.MasterID && b.Cluster == m.Cluster
	addressIsReused := len(w.head.BrokersAt(m.Cluster, m.Addr)) > 0
	if isSlave || addressIsReused {
		return event.Live{}, false
	}
	return m.Live, true
}

func (w *writer) mayReturn(conn *Conn, b event.Broker, rival event.Live) bool {
	former, ok := w.formerMasters[keyOf(b)]
	if !ok || former.successor != rival.Broker || w.leases.held[keyOf(rival.Broker)] == nil {
		return false
	}
	return former.conn == conn || former.conn == nil && w.now() < former.until
}

// replace gives a newcomer the place of a broker that does not answer, and remembers that broker.
func (w *writer) replace(req Request, c projections.Register, rival event.Live) event.Payload {
	key := keyOf(rival.Broker)
	former := formerMaster{successor: c.Broker}
	for _, topic := range c.AllTopics() {
		if _, held := w.head.Entries(topic.Name).Find(c.Broker.Name); !held && w.leases.held[key] != nil {
			former.added = append(former.added, topic.Name)
		}
	}
	if old := w.leases.held[key]; old != nil {
		former.conn = old.conn
		former.until = old.heard + old.timeout
	} else if w.claims[keyOf(c.Broker)].answer == probe.CannotTell {
		former.until = w.now() + registersWithin
	}

	outcome := w.register(req, c)
	if w.leases.held[key] == nil {
		w.rememberFormer(rival, former)
	}
	return outcome
}

func (w *writer) rememberFormer(master event.Live, former formerMaster) {
	w.forgetOldMasters()
	if len(w.formerMasters) < projections.MaxBrokers {
		former.firstSeen = master.FirstSeen
		w.formerMasters[keyOf(master.Broker)] = former
	}
}

// forgetOldMasters looks only now and then, because a whole rack may leave at once.
func (w *writer) forgetOldMasters() {
	now := w.now()
	if now-w.forgotAt < registersWithin {
		return
	}
	w.forgotAt = now
	maps.DeleteFunc(w.closedMasters, func(_ string, m closedMaster) bool { return now-m.at >= registersWithin })
	maps.DeleteFunc(w.formerMasters, func(_ BrokerKey, f formerMaster) bool {
		if f.conn != nil {
			return f.conn.ended
		}
		return now >= f.until
	})
}

// giveBack returns a former master's place to it. Both have now registered, so its successor is a proven namesake.
func (w *writer) giveBack(req Request, c projections.Register, successor event.Live) event.Payload {
	conn := w.leases.held[keyOf(successor.Broker)].conn
	former := w.formerMasters[keyOf(c.Broker)]
	c.Lease.FirstSeen = former.firstSeen
	outcome := w.register(req, c)
	master, isBack := w.head.Rival(successor.Broker)
	if !isBack {
		return outcome
	}

	namedByMaster := func(topic string) bool {
		entry, _ := w.head.Entries(topic).Find(master.Name)
		return entry.Writer == master.Addr
	}
	strays := slices.DeleteFunc(former.added, namedByMaster)
	w.decide(req.Caller, projections.Retract{Broker: master.Broker, Topics: strays})

	if known := w.claimOf(successor.Broker); known != nil {
		known.conn = conn
		contest := newContest(successor.Broker, successor.From, master)
		contest.Proven = true
		w.decide(req.Caller, projections.SetContest{Contest: contest})
	}
	return outcome
}

// noteDisconnected takes note of a broker that the end of its connection is about to remove.
func (w *writer) noteDisconnected(b event.Broker) {
	if b.ID != event.MasterID {
		return
	}
	w.forgetOldMasters()
	if len(w.closedMasters) < projections.MaxBrokers {
		live, _ := w.head.BrokerNamed(b.Cluster, b.Addr, b.Name)
		w.closedMasters[b.Name] = closedMaster{Live: live, at: w.now()}
	}
	for _, c := range w.claims {
		if c.answerOf == b {
			c.answerOf = event.Broker{}
		}
	}
}
