package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/words"
)

// This file is what a Memory keeps of brokers that keep coming and going.

const (
	// Two failures belong to one run if they are at most this far apart.
	failureGap = 30 * time.Minute
	// The same for a clean stop, which operators make too. Kubernetes waits up to 5 min before a restart.
	stopGap = 10 * time.Minute
	// A broker that joins sooner than this after another has left was already running.
	quickestStart = time.Second

	// Bounds on what callers can make a Memory hold.
	maxRunsPerGroup = 16
	maxVanished     = 100
	maxElections    = 100
)

// The ways to go, besides a lifecycle.Cause, in which a broker stays in the tables.
const (
	suspected lifecycle.Cause = "suspected"
	borrowed  lifecycle.Cause = "borrowed"
)

// flapRun follows one broker through its returns, also to a new address or a new name.
type flapRun struct {
	broker     event.Broker // as it last joined
	away       bool
	last       lifecycle.Departure // how it last went
	began      time.Time           // when it first went
	returned   time.Time
	returns    int
	slow       bool   // it has stayed for longer than stopGap between two failures
	keepsName  bool   // it has returned under the name that it left with
	formerName string // the name before this one, if it has returned under a new name
}

// election is a member of a group becoming its master in the place of another.
type election struct {
	at    time.Time
	loser string // the former master's address
}

// groupFlaps is the part of a groupMemory that is about coming and going.
type groupFlaps struct {
	runs      []*flapRun
	hadMaster bool
	master    string     // the address of the latest master, unless that stopped cleanly
	elections []election // oldest first; without those that a clean stop explains
}

// noteFlaps takes each event before the rest of the Memory does.
func (m *Memory) noteFlaps(e event.Event, departures []lifecycle.Departure) {
	if b, late := lifecycle.StoppedLate(e); late {
		m.peek(b.Name).flaps.stopped(b, e.Time)
	}
	switch d := e.Data.(type) {
	case *event.Registered:
		m.noteReturn(e.Time, d, departures)
	case *event.Started:
		m.started = e.Time
	case *event.Suspected:
		// A peer may still suspect a broker that has just joined. That is the trouble that it came back from.
		silentSince := e.Time.Add(-words.Millis(d.SilentMillis))
		if !d.Revised && !silentSince.Before(m.arrivals[d.Broker].at) {
			m.went(lifecycle.Departure{Removal: event.Removal{Broker: d.Broker}, Cause: suspected, At: e.Time})
		}
	case *event.Cleared:
		m.peek(d.Broker.Name).flaps.runAt(d.Broker.Addr).comeBack(d.Broker, e.Time)
	default:
		for _, gone := range departures {
			m.went(gone)
		}
	}
}

// went notes that a broker left, or fell into a trouble. Until it is back, more trouble is the same trouble.
func (m *Memory) went(gone lifecycle.Departure) {
	if gone.Cause == lifecycle.Dropped { // this node's own doing
		return
	}
	g := &m.group(gone.Broker.Name).flaps
	g.hadMaster = g.hadMaster || gone.Broker.ID == event.MasterID
	r := g.runAt(gone.Broker.Addr)
	if r == nil {
		r = new(flapRun)
		g.add(r)
	}
	if !r.away {
		stayed := gone.At.Sub(r.returned)
		if stayed > failureGap || stayed > stopGap && gone.Cause == lifecycle.Stopped {
			*r = flapRun{began: gone.At}
		} else if stayed > stopGap {
			r.slow = true
		}
	}
	r.broker = gone.Broker
	r.away = true
	r.last = gone
	if gone.Cause == lifecycle.Stopped {
		g.stopped(gone.Broker, gone.At)
	}
	if gone.Last {
		m.vanished = append(m.vanished[max(0, len(m.vanished)+1-maxVanished):], r)
	}
}

func (m *Memory) noteReturn(at time.Time, d *event.Registered, departures []lifecycle.Departure) {
	b := d.Broker
	isNewName := m.groups[b.Name] == nil
	g := &m.group(b.Name).flaps
	changedID := slices.ContainsFunc(departures, func(gone lifecycle.Departure) bool {
		return gone.Broker.Addr == b.Addr && gone.Broker.Name == b.Name
	})
	if d.Joined && b.ID == event.MasterID {
		g.newMaster(b, at, changedID)
	}

	switch {
	case changedID:
	case d.Joined:
		for _, gone := range departures {
			// One that was replaced while it still registered has not gone: two brokers have one id.
			if gone.Cause == lifecycle.Renamed || gone.Silence() > firstRegistrations {
				m.went(gone)
			}
		}
		r := g.runOf(b)
		if r == nil && isNewName {
			r = m.takeVanished(b, at)
		}
		r.comeBack(b, at)
	case d.EndsLoan != "":
		g.runAt(b.Addr).comeBack(b, at)
	case d.Lease != nil && d.Lease.Lender != "" && m.arrivals[b].borrowed.IsZero():
		if at.Sub(m.started) > RecentFor { // a node that has just started has not heard every broker yet
			m.went(lifecycle.Departure{Removal: event.Removal{Broker: b}, Cause: borrowed, At: at})
		}
	}
}

// takeVanished finds the run that a broker with a new name continues, as when the name comes from a pod's.
func (m *Memory) takeVanished(b event.Broker, at time.Time) *flapRun {
	var found *flapRun
	for _, r := range m.vanished {
		fits := r.away && !r.keepsName && r.broker.Cluster == b.Cluster && at.Sub(r.last.At) >= quickestStart
		if fits && (found == nil || found.broker.Addr != b.Addr) {
			found = r
		}
	}
	if found != nil {
		old := &m.peek(found.broker.Name).flaps
		old.runs = slices.DeleteFunc(old.runs, func(r *flapRun) bool { return r == found })
		m.group(b.Name).flaps.add(found)
	}
	return found
}

// comeBack does nothing to a nil run.
func (r *flapRun) comeBack(b event.Broker, at time.Time) {
	if r == nil || !r.away {
		return
	}
	if at.Sub(r.last.At) > failureGap { // a long outage is no flapping
		*r = flapRun{broker: b}
		return
	}
	if b.Name == r.broker.Name {
		r.keepsName = true
	} else {
		r.formerName = r.broker.Name
	}
	r.broker = b
	r.away = false
	r.returned = at
	r.returns++
}

func (g *groupFlaps) add(r *flapRun) {
	g.runs = append(g.runs[max(0, len(g.runs)+1-maxRunsPerGroup):], r)
}

// runAt returns the run of the broker at an address, or nil.
func (g *groupFlaps) runAt(addr string) *flapRun {
	return g.find(func(r *flapRun) bool { return r.broker.Addr == addr })
}

// runOf returns the run that a joining broker continues, or nil. It may have a new address, and a new id too.
func (g *groupFlaps) runOf(b event.Broker) *flapRun {
	return cmp.Or(
		g.runAt(b.Addr),
		g.find(func(r *flapRun) bool { return r.away && r.broker.ID == b.ID }),
		g.find(func(r *flapRun) bool { return r.away && r.last.Cause != suspected && r.last.Cause != borrowed }),
	)
}

func (g *groupFlaps) find(fits func(*flapRun) bool) *flapRun {
	if i := slices.IndexFunc(g.runs, fits); i >= 0 {
		return g.runs[i]
	}
	return nil
}

// newMaster counts an election if the master was a member already, under another id.
func (g *groupFlaps) newMaster(b event.Broker, at time.Time, changedID bool) {
	if n := len(g.elections); n > 0 && at.Sub(g.elections[n-1].at) > failureGap {
		g.elections = nil
	}
	if changedID && g.master != "" {
		g.elections = append(g.elections[max(0, len(g.elections)+1-maxElections):], election{at: at, loser: g.master})
	}
	g.master = b.Addr
	g.hadMaster = true
}

// stopped excuses the election that a clean stop causes. The election may come first: a broker hands over
// before it unregisters, and operators move the master away before they restart it.
func (g *groupFlaps) stopped(b event.Broker, at time.Time) {
	if g.master == b.Addr {
		g.master = ""
	}
	g.elections = slices.DeleteFunc(g.elections, func(e election) bool {
		return e.loser == b.Addr && at.Sub(e.at) <= stopGap
	})
}
