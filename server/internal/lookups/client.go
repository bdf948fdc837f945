package lookups

import (
	"math/bits"
	"slices"
	"sync"
	"time"
)

// client is the memory of a Client.
type client struct {
	id   uint64
	key  clientKey
	host *host
	// overflow marks the client that stands for all of a host's connections that found no room. It only counts.
	overflow bool
	first    instant

	mu                    sync.Mutex // guards the rest; only the collector ever competes with the connection for it
	connections           int
	opened                instant // when the latest connection began
	closed                instant // when a connection last ended
	leftOut               uint64
	agentFrom, agentUntil instant // see Client
	changed               bool    // one of those above has changed since it was saved

	revision     uint64  // of the tables, at the latest lookup
	revisionSeen instant // when it first asked under that revision

	polls    []poll   // one for each topic, in the order of first asking
	marks    []marks  // for each poll
	replaced []poll   // answers that were replaced before they were saved
	index    []uint16 // open addressing by the topic's hash: a position in polls, plus 1
	next     int      // the poll after the latest one
	unrouted int      // polls whose answer is NoRoute
}

// poll is a client's use of one topic. A node may hold a million, so it is small.
type poll struct {
	hash  topicHash
	last  instant
	told  instant // when the present answer was first given
	seq   uint64
	route Fingerprint
	first uint32 // an instant, in seconds
}

// marks would make a poll eight bytes larger.
type marks struct {
	unsaved   bool // the answer has changed since it was saved
	routed    bool // some answer was a route
	inherited bool // only an earlier connection has asked
	doubted   bool // see Conn.Doubt
}

func (p *poll) firstInstant() instant { return instant(p.first) * millisPerSecond }

const millisPerSecond = instant(time.Second / time.Millisecond)

func (c *client) told(r *Recorder, a *Answer, now instant) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if revision := a.State.Revision(); revision != c.revision {
		c.revision = revision
		c.revisionSeen = now
	}

	// Clients ask for their topics in the same order each time, which saves the index.
	hash := hashOf(a.Topic)
	i := c.next
	if i >= len(c.polls) || c.polls[i].hash != hash {
		i = c.find(hash)
	}
	if i < 0 {
		c.add(r, a, hash, now)
		return
	}
	c.next = i + 1

	p := &c.polls[i]
	if p.last <= c.revisionSeen { // the tables may have changed since its last poll
		c.compare(r, i, r.fingerprints.of(a), now)
		c.marks[i].inherited = false
	}
	p.last = now
}

func (c *client) compare(r *Recorder, i int, route Fingerprint, now instant) {
	p := &c.polls[i]
	if route == p.route {
		return
	}
	if c.marks[i].unsaved {
		c.keepReplaced(*p)
	}
	if p.route == NoRoute {
		c.unrouted--
	}
	if route == NoRoute {
		c.unrouted++
	}
	p.route = route
	p.told = now
	p.seq = r.config.SeqOf(c.revision)
	c.marks[i].unsaved = true
	c.marks[i].routed = true // this answer, or the one before
}

func (c *client) keepReplaced(p poll) {
	if len(c.replaced) < 2*len(c.polls)+32 {
		c.replaced = append(c.replaced, p)
	} else {
		c.leaveOut()
	}
}

func (c *client) leaveOut() {
	c.leftOut++
	c.changed = true
}

func (c *client) add(r *Recorder, a *Answer, hash topicHash, now instant) {
	full := c.overflow || len(c.polls) == maxTopicsOfClient || len(a.Body) == 0 && c.unrouted >= maxUnroutedOfClient
	if full || !pollQuota.admits(r.polls.Load(), c.host.polls.Load()) {
		c.leaveOut()
		return
	}
	r.topics.addPoll(hash, a.Topic)
	r.polls.Add(1)
	c.host.polls.Add(1)
	if len(a.Body) == 0 {
		c.unrouted++
	}

	if n := len(c.polls); n == cap(c.polls) { // append would double it
		c.polls = append(make([]poll, 0, n+n/4+4), c.polls...)
	}
	c.polls = append(c.polls, poll{
		hash:  hash,
		last:  now,
		told:  now,
		seq:   r.config.SeqOf(c.revision),
		route: r.fingerprints.of(a),
		first: uint32(now / millisPerSecond),
	})
	c.marks = append(c.marks, marks{unsaved: true, routed: len(a.Body) > 0})
	if 2*len(c.polls) > len(c.index) {
		c.reindex()
	} else {
		*c.slot(hash) = uint16(len(c.polls))
	}
}

// slot returns the topic's place in the index, which holds 0 if the topic is new.
func (c *client) slot(hash topicHash) *uint16 {
	mask := topicHash(len(c.index) - 1)
	for at := hash; ; at++ {
		slot := &c.index[at&mask]
		if *slot == 0 || c.polls[*slot-1].hash == hash {
			return slot
		}
	}
}

// find returns a topic's position in polls, or -1.
func (c *client) find(hash topicHash) int {
	if len(c.polls) == 0 {
		return -1
	}
	return int(*c.slot(hash)) - 1
}

func (c *client) reindex() {
	c.index = make([]uint16, 1<<bits.Len(uint(2*len(c.polls))))
	for i, p := range c.polls {
		*c.slot(p.hash) = uint16(i + 1)
	}
}

func (c *client) has(topic string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.find(hashOf(topic)) >= 0
}

// until returns when the client was no longer known to hold a poll's route, or 0 if it still is.
func (c *client) until(p *poll, now instant) instant {
	lapses := p.last.add(Lapse)
	switch {
	case c.connections == 0 || p.last < c.opened: // it was asked for on a connection that has ended
		return min(max(c.closed, p.last), lapses)
	case lapses <= now:
		return lapses
	}
	return 0
}

// forgetLapsed drops the polls that have lapsed, and takes the rest for saved.
func (c *client) forgetLapsed(r *Recorder, now instant) {
	kept := c.polls[:0]
	for i, p := range c.polls {
		if now.since(p.last) < Lapse {
			c.marks[i].unsaved = false
			c.marks[len(kept)] = c.marks[i]
			kept = append(kept, p)
			continue
		}
		r.topics.dropPoll(p.hash)
		if p.route == NoRoute {
			c.unrouted--
		}
	}
	c.changed = false
	c.replaced = nil

	dropped := int64(len(c.polls) - len(kept))
	if dropped == 0 {
		return
	}
	r.polls.Add(-dropped)
	c.host.polls.Add(-dropped)
	c.polls = append([]poll(nil), kept...)
	c.marks = slices.Clone(c.marks[:len(kept)])
	c.reindex()
}
