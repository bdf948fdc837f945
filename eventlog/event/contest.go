package event

import "time"

// Contest is a broker that is kept out of the tables, because a live master has its name. That broker is the namesake.
type Contest struct {
	Namesake Broker    `json:"namesake"`
	From     string    `json:"from,omitempty"` // the host that the namesake registers from
	Master   Broker    `json:"master"`         // it has the place, or the place is kept for it
	Since    time.Time `json:"since"`
	// Proven says that both have registered during the contest, so they are two programs and not one that has moved.
	Proven bool `json:"proven,omitempty"`
	// MasterFirstSeen is the master's Lease.FirstSeen, which it gets back after a restart.
	MasterFirstSeen time.Time `json:"masterFirstSeen,omitzero"`
}

// ContestEnd says why a contest ended.
type ContestEnd string

// The ends of a contest.
const (
	ContestLeft     ContestEnd = "left"     // the namesake unregistered, disconnected or fell silent
	ContestAdmitted ContestEnd = "admitted" // the namesake is no longer kept out
)

// Contested begins, revises or ends a contest. It changes no route.
type Contested struct {
	Contest
	Revised bool       `json:"revised,omitempty"` // the contest had begun before
	Ended   ContestEnd `json:"ended,omitempty"`
}

// Kind returns BrokerContested.
func (*Contested) Kind() Kind { return BrokerContested }

func (v *Contest) fields(c *codec) {
	c.nested(1, &v.Namesake)
	c.text(2, &v.From)
	c.nested(3, &v.Master)
	c.time(4, &v.Since)
	c.flag(5, &v.Proven)
	c.time(6, &v.MasterFirstSeen)
}

func (v *Contested) fields(c *codec) {
	c.nested(1, &v.Contest)
	c.flag(2, &v.Revised)
	c.text(3, (*string)(&v.Ended))
}
