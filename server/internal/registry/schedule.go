package registry

import (
	"slices"
	"time"

	"github.com/routelog/routelog/projections"
)

// Nothing shows until a batch ends, so a batch is bounded in time. The writer takes requests in their order
// of arrival, and each class of request has one time slice. When a class has spent its slice, the rest of
// that class is put off to the next batch. No request passes another of its own connection.
const (
	minTimeSlice = 20 * time.Millisecond
	maxTimeSlice = 250 * time.Millisecond

	// Producers fail until the last suspicion of a hung rack shows, so less of that time goes into commits.
	suspicionSlice = 100 * time.Millisecond

	largeRegistration = 100 // topics
)

type class int

const (
	classHeartbeat class = iota // these cost next to nothing, and are not timed
	classRemoval
	classSmallWrite
	classLargeRegistration
	classSuspicion // the node's own Suspect and Clear
	classOwn       // its other commands, such as loans
	classCount
)

// timeSlice is longer on a slow disk, where short batches would spend all their time in commits.
func (w *writer) timeSlice() time.Duration {
	return min(max(w.recorder.lastCommit, minTimeSlice), maxTimeSlice)
}

// schedule handles the requests that were put off and those that have arrived, or puts them off.
func (w *writer) schedule(arrived []Request) {
	w.round++
	w.roundStart = w.now()
	clear(w.spent[:])
	waiting := w.postponed
	w.postponed = nil
	w.markLeaving(waiting)
	w.markLeaving(arrived)

	// Each slot is cleared at once, so that a registration's topics do not stay for the whole batch.
	for i, req := range waiting {
		waiting[i] = Request{}
		w.dispatch(req)
	}
	for i, req := range arrived {
		arrived[i] = Request{}
		w.receive(req)
	}
}

// markLeaving lets whatever stands before a removal on its connection go as early as the removal.
func (w *writer) markLeaving(requests []Request) {
	for i := range requests {
		switch requests[i].Command.(type) {
		case projections.Close, projections.Unregister:
			requests[i].Conn.leavingIn = w.round
		}
	}
}

func (w *writer) receive(req Request) {
	conn := req.Conn
	switch {
	case req.notice == pauseNotice:
		w.leases.paused[conn] = pause{since: req.readAt, sender: req.sender}
	case req.notice == resumeNotice:
		w.leases.resume(conn, req.readAt)
	case req.notice == answerNotice:
		w.takeAnswer(req.check)
	case conn == nil:
		w.dispatch(req)
	default:
		req.sentAt = req.readAt - conn.unreadFor
		conn.unreadFor = 0
		w.dispatch(req)
	}
}

func (w *writer) dispatch(req Request) {
	conn := req.Conn
	switch {
	case conn == nil && w.ownMustWait(req):
		w.postponed = append(w.postponed, req)
	case conn == nil:
		w.handleTimed(req)
	case conn.adminHeldIn == w.round && (!req.Admin || conn.postponedIn == w.round):
		// It must follow its connection's admin write. A commit of its own would keep all others waiting.
		req.behindAdmin = true
		w.postpone(req)
	case conn.postponedIn == w.round || w.spent[w.classOf(req)] >= w.timeSlice():
		w.postpone(req)
	case req.Admin:
		conn.adminHeldIn = w.round
		w.batch.admin = append(w.batch.admin, req)
	default:
		w.handleTimed(req)
	}
}

// ownMustWait judges one of the node's own commands. They follow the requests that were put off before them. But
// suspicions wait only for each other, and only the stop waits for them: a hung rack brings hundreds at once.
func (w *writer) ownMustWait(req Request) bool {
	if isSuspicion(req) {
		return w.spent[classSuspicion] >= max(w.timeSlice(), suspicionSlice)
	}
	if w.spent[classOwn] >= w.timeSlice() {
		return true
	}
	if _, stops := req.Command.(projections.Stop); stops {
		return len(w.postponed) > 0
	}
	return slices.ContainsFunc(w.postponed, func(earlier Request) bool { return !isSuspicion(earlier) })
}

func isSuspicion(req Request) bool {
	switch req.Command.(type) {
	case projections.Suspect, projections.Clear:
		return true
	}
	return false
}

func (w *writer) classOf(req Request) class {
	if isSuspicion(req) {
		return classSuspicion
	}
	if req.Conn == nil {
		return classOwn
	}
	if _, ok := req.Command.(projections.Heartbeat); ok {
		return classHeartbeat
	}
	if req.Conn.leavingIn == w.round {
		return classRemoval
	}
	if c, ok := req.Command.(projections.Register); ok && c.TopicsRead() >= largeRegistration {
		return classLargeRegistration
	}
	return classSmallWrite
}

func (w *writer) handleTimed(req Request) {
	class := w.classOf(req)
	if class == classHeartbeat {
		w.handle(req)
		return
	}
	start := w.now()
	w.handle(req)
	w.spent[class] += w.now() - start
}

// postpone keeps a request for the next batch. As a sign of life it counts at once.
func (w *writer) postpone(req Request) {
	req.Conn.postponedIn = w.round
	w.postponed = append(w.postponed, req)
	if l := w.leaseOf(req); l != nil {
		w.hear(l, req)
	}
}
