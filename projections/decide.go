package projections

import (
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

// The request codes that events name.
const (
	codePutKV         = 100
	codeRegister      = 103
	codeWipeWrite     = 205
	codeRegisterTopic = 217
	codeUpdateConfig  = 318
	codeAddWrite      = 327
)

// Command is something asked of the tables, or observed about a broker.
type Command interface {
	decide(s *State) []event.Payload
}

// Decide judges a command and returns what happened, which may be nothing. A command that is turned
// down gives one *event.Refused. While a master is suspect, revisions of suspicions may stand before and after
// the command's own events.
func Decide(s *State, c Command) []event.Payload {
	payloads := c.decide(s)
	_, hasOwnRevisions := c.(Suspect)
	if s.suspicions.Len() == 0 || hasOwnRevisions {
		return payloads
	}
	return s.withRevisions(payloads)
}

// Outcome returns the first of Decide's events that is the command's own, or nil.
func Outcome(payloads []event.Payload) event.Payload {
	for _, data := range payloads {
		if suspected, ok := data.(*event.Suspected); !ok || !suspected.Revised {
			return data
		}
	}
	return nil
}

func one(p event.Payload) []event.Payload { return []event.Payload{p} }

// Holder names the holder of a lease.
type Holder struct{ Cluster, Addr string }

// HolderOf returns the name of a broker's lease.
func HolderOf(b event.Broker) Holder { return Holder{Cluster: b.Cluster, Addr: b.Addr} }

// Heartbeat is a sign of life: request 904 or 322, as Code says.
type Heartbeat struct {
	Holder
	Code int32
	Name string // tells apart two brokers on one address; may be empty
}

func (c Heartbeat) decide(s *State) []event.Payload {
	live, ok := s.holderOf(c.Holder, c.Name)
	if !ok {
		return nil
	}
	return one(&event.Heartbeat{Broker: live.Broker, Code: c.Code})
}

// Unregister is request 104. It goes by name and address, never by id.
type Unregister struct{ Broker event.Broker }

func (c Unregister) decide(s *State) []event.Payload {
	for _, m := range s.Group(c.Broker.Name).members() {
		if m.Addr == c.Broker.Addr {
			return one(&event.Unregistered{Removal: s.removal(m, nil)})
		}
	}
	return one(&event.Unregistered{Removal: s.removal(c.Broker, nil), Unknown: true})
}

// Expire removes a broker that has been silent for too long.
type Expire struct {
	Holder
	Silent  time.Duration
	Name    string // as in Heartbeat
	LoanEnd event.LoanEnd

	Successor event.Broker // as in event.Expired
}

func (c Expire) decide(s *State) []event.Payload {
	live, ok := s.holderOf(c.Holder, c.Name)
	if !ok {
		return nil
	}
	return one(&event.Expired{
		Removal:      s.removal(live.Broker, nil),
		SilentMillis: c.Silent.Milliseconds(),
		Lender:       live.Lender,
		LoanEnd:      c.LoanEnd,
		Successor:    c.Successor,
	})
}

// Close is the end of a connection that brokers were bound to.
type Close struct {
	Reason  event.CloseReason
	Brokers []event.Broker // each counts by its cluster, address and name
	Spare   bool           // leave the brokers to their leases
}

func (c Close) decide(s *State) []event.Payload {
	closed := &event.Closed{Reason: c.Reason}
	gone := map[event.Broker]bool{}
	for _, b := range c.Brokers {
		switch live, held := s.live(b); {
		case !held || gone[live.Broker]:
		case c.Spare:
			closed.Kept = append(closed.Kept, live.Broker)
		default:
			closed.Removed = append(closed.Removed, s.removal(live.Broker, gone))
			gone[live.Broker] = true
		}
	}
	if len(closed.Removed)+len(closed.Kept) == 0 {
		return nil
	}
	return one(closed)
}

// removal judges what b's leaving does to its group, once those in gone have left.
func (s *State) removal(b event.Broker, gone map[event.Broker]bool) event.Removal {
	g := s.Group(b.Name)
	if g == nil {
		return event.Removal{Broker: b}
	}
	lowest := slices.IndexFunc(g.Members, func(m event.Broker) bool { return m != b && !gone[m] })
	return event.Removal{
		Broker:    b,
		Last:      lowest < 0,
		ReadOnly:  lowest >= 0 && g.ActingMaster && g.Members[lowest].ID > event.MasterID,
		Topics:    int32(g.TopicCount()),
		LastHeard: s.lastHeard(b),
	}
}

func (s *State) lastHeard(b event.Broker) time.Time {
	live, _ := s.live(b)
	return live.LastSeen
}

// Refuse records a request that was turned down before it reached the tables.
type Refuse event.Refused

func (c Refuse) decide(*State) []event.Payload { return one((*event.Refused)(&c)) }
