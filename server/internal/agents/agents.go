// Package agents tells Java applications that have routelog's agent of route changes.
//
// An agent keeps one request, remoting.AwaitChange, waiting on its client's NameServer connection. The reply is a
// notice: it names the topics whose routes have changed since that connection looked them up. It holds no route, so a
// lost notice costs only time. The record of clients knows what each connection holds.
//
// The request's body is empty the first time that an agent asks. After that it is "resumed", or "failed" if the agent
// did not get or follow the last reply. The request has no fields, because old clients do not sign them. The reply's
// body has these lines, and none after a minute without a change:
//
//	topic NAME   look this topic up
//	new NAME     look it up, unless the client already has a route for it
//	all          look every topic up
//	gained       a broker may be new to the client, so consumers send a heartbeat before they rebalance
package agents

import (
	"sync/atomic"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/remoting"
)

// Agent is the agent on one connection. Its exported methods belong to the connection's goroutine.
type Agent struct {
	hub    *Hub
	send   func(*remoting.Frame)
	record atomic.Pointer[lookups.Conn] // nil until the connection's first lookup

	// The Hub reads from these whether the agent is still at work on a notice.
	requests, lookups atomic.Uint32

	// Hub.mu guards the rest.
	reply     *remoting.Frame // nil unless a request waits
	since     time.Time       // when that request came
	unchecked bool            // it may hold an old route
	queued    bool            // it is in Hub.queue
	all       bool            // see the package comment for these two
	gained    bool
}

// Open registers the agent of a connection. record is nil if the connection has looked nothing up. send must not block.
func (h *Hub) Open(record *lookups.Conn, send func(*remoting.Frame)) *Agent {
	a := &Agent{hub: h, send: send, unchecked: true, gained: true}
	a.record.Store(record)
	record.Doubt(nil)

	h.mu.Lock()
	defer h.mu.Unlock()
	h.agents[a] = struct{}{}
	h.signal()
	return a
}

// Await keeps a request until there is something to tell. It ends the request before it, if that still waits.
func (a *Agent) Await(req *remoting.Frame) {
	reply := req.Reply(remoting.Success)
	isFirst := a.requests.Add(1) == 1
	hasMoved := isFirst && len(req.Body) > 0 // it looked its topics up on another connection
	hasFailed := string(req.Body) == "failed"

	h := a.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	a.answer(nil)
	a.reply = &reply
	a.since = time.Now()
	if hasMoved || hasFailed {
		a.all = true
	}
	h.enqueue(a)
}

// LookedUp follows each lookup of the connection, after the record has it. state gave the answer.
func (a *Agent) LookedUp(record *lookups.Conn, topic string, state *projections.State) {
	a.record.Store(record)
	a.lookups.Add(1)

	h := a.hub
	if state.Revision() == h.config.State().Revision() {
		return
	}
	// The Hub may have dealt with the newer tables before the record had this answer.
	record.Doubt(lookups.NewTopicSet(topic))
	h.mu.Lock()
	defer h.mu.Unlock()
	a.unchecked = true
	h.enqueue(a)
}

// Close says that the connection has ended.
func (a *Agent) Close() {
	a.requests.Add(1) // this ends its turn

	a.hub.mu.Lock()
	defer a.hub.mu.Unlock()
	a.reply = nil
	delete(a.hub.agents, a)
}

// answer replies to the request that waits, if one does. The caller holds Hub.mu.
func (a *Agent) answer(body []byte) {
	if a.reply == nil {
		return
	}
	a.reply.Body = body
	a.send(a.reply)
	a.reply = nil
}
