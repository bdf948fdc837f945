package lookups

import (
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
)

// host is what one address has on this node.
type host struct {
	addr  netip.Addr
	polls atomic.Int64

	// Recorder.mu guards these.
	clients  int64
	idle     []*client // those without a connection, the latest last
	overflow *client

	mu      sync.Mutex // guards the runs of misses
	misses  map[string]*missRun
	routine map[string]*missRun
	leftOut *missRun
}

// join gives a connection its client: one that an equal connection has left, or else a new one.
func (r *Recorder) join(key clientKey, topic string, now instant) *client {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.hostOf(key.Host)
	c := h.takeIdle(key, topic)
	switch {
	case c != nil:
	case h.addr == key.Host && len(h.idle) < maxIdleOfHost && clientQuota.admits(int64(len(r.clients)), h.clients):
		c = r.newClient(h, key, now)
	case h.overflow != nil:
		c = h.overflow
	default:
		c = r.newClient(h, clientKey{Caller: Caller{Host: h.addr}}, now)
		c.overflow = true
		h.overflow = c
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.connections++
	c.opened = now
	if c.agentFrom != 0 && c.agentUntil == 0 {
		c.agentUntil = c.closed
	}
	c.changed = true

	c.revisionSeen = now // so that the next poll of each topic is looked at
	for i := range c.marks {
		c.marks[i].inherited = true
		c.marks[i].doubted = false
	}
	return c
}

// hostOf returns a host's record. When the node is full, new hosts share the one that has no address.
func (r *Recorder) hostOf(addr netip.Addr) *host {
	if r.hosts[addr] == nil && int64(len(r.clients)) >= clientQuota.most {
		addr = netip.Addr{}
	}
	h := r.hosts[addr]
	if h == nil {
		h = &host{addr: addr}
		r.hosts[addr] = h
	}
	return h
}

func (r *Recorder) newClient(h *host, key clientKey, now instant) *client {
	c := &client{id: r.lastID.Add(1), key: key, host: h, first: now}
	r.clients = append(r.clients, c)
	h.clients++
	return c
}

// takeIdle prefers a client that has used the topic, since that was probably the same process.
func (h *host) takeIdle(key clientKey, topic string) *client {
	best := -1
	for i := len(h.idle) - 1; i >= max(0, len(h.idle)-maxIdleOfHost); i-- {
		if h.idle[i].key != key {
			continue
		}
		best = max(best, i)
		if h.idle[i].has(topic) {
			best = i
			break
		}
	}
	if best < 0 {
		return nil
	}
	c := h.idle[best]
	h.idle = slices.Delete(h.idle, best, best+1)
	return c
}

func (r *Recorder) leave(c *client, now instant) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !c.overflow {
		c.host.idle = append(c.host.idle, c)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.connections--
	c.closed = now
	c.changed = true
}

func (r *Recorder) allClients() []*client {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.clients)
}

func (r *Recorder) allHosts() []*host {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.AppendSeq(make([]*host, 0, len(r.hosts)), maps.Values(r.hosts))
}

// forgetGone drops the clients that hung up a Lapse ago, and the hosts that have nothing left.
func (r *Recorder) forgetGone(now instant) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// Every change of connections and closed is made under r.mu too.
	gone := func(c *client) bool { return c.connections == 0 && now.since(c.closed) >= Lapse }
	r.clients = slices.DeleteFunc(r.clients, func(c *client) bool {
		if gone(c) {
			c.host.clients--
		}
		return gone(c)
	})
	for addr, h := range r.hosts {
		h.idle = slices.DeleteFunc(h.idle, gone)
		if h.overflow != nil && gone(h.overflow) {
			h.overflow = nil
		}
		if h.clients == 0 && !h.hasMisses() {
			delete(r.hosts, addr)
		}
	}
}
