package loan

import (
	"slices"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/remoting"
)

// Options are the settings with which a node takes registrations, borrowed ones included.
type Options struct {
	StickyWipe bool
}

// Step is a change to the tables that the rules call for.
type Step struct {
	broker  event.Broker
	holders []holder // as they were when the step was chosen
	command projections.Command
	suspect projections.Command // follows a loan; may be nil
}

// AddSuspicion makes a loan bring the suspicion of its broker with it, so that no lookup sees one without the other.
// suspicionOf returns nil for a broker that is not suspect.
func (s *Step) AddSuspicion(suspicionOf func(event.Broker) projections.Command) {
	if _, isLoan := s.command.(projections.Register); isLoan {
		s.suspect = suspicionOf(s.broker)
	}
}

// holder is a broker that has the id or the address of a step's broker, within its group.
type holder struct {
	event.Broker
	lender    string
	recovered bool
	version   event.DataVersion
}

func holdersOf(s *projections.State, b event.Broker) []holder {
	g := s.Group(b.Name)
	if g == nil {
		return nil
	}
	var holders []holder
	for _, m := range g.Members {
		if m.ID == b.ID || m.Addr == b.Addr {
			live, _ := s.BrokerNamed(m.Cluster, m.Addr, m.Name)
			holders = append(holders, holder{
				Broker:    m,
				lender:    live.Lender,
				recovered: live.Recovered,
				version:   live.DataVersion,
			})
		}
	}
	return holders
}

// Commands returns what carries out the step. There is nothing if a broker has spoken for itself since the step was
// chosen.
func (s Step) Commands(head *projections.State) []projections.Command {
	if !slices.Equal(s.holders, holdersOf(head, s.broker)) {
		return nil
	}
	register, ok := s.command.(projections.Register)
	if !ok || !register.Counts(head) {
		return []projections.Command{s.command}
	}

	// A broker's own registration may be partial. A lender's offer is whole.
	stillMapped := func(topic string) bool {
		return slices.ContainsFunc(register.Mappings, func(m event.Mapping) bool { return m.Topic == topic })
	}
	marks := register
	register.Unnamed = nil
	commands := []projections.Command{register, projections.Retract{
		Broker:   s.broker,
		Topics:   register.Missing(head),
		Mappings: slices.DeleteFunc(head.Mapped(s.broker.Name), stillMapped),
	}}
	if len(marks.Unnamed) > 0 { // only an entry that is held can be marked, so this comes second
		marks.Topics = slices.DeleteFunc(slices.Clone(marks.Topics), func(t projections.TopicConfig) bool {
			_, unnamed := slices.BinarySearch(marks.Unnamed, t.Name)
			return unnamed
		})
		commands = append(commands, marks)
	}
	if s.suspect != nil {
		commands = append(commands, s.suspect)
	}
	return commands
}

func newStep(n Node, b event.Broker, command projections.Command) Step {
	return Step{broker: b, holders: holdersOf(n.State, b), command: command}
}

func borrow(b event.Broker, lender string, offer *Offer, options Options) projections.Command {
	c := projections.Register{
		Broker:       b,
		Lease:        offer.Lease,
		Zone:         offer.Zone,
		Modern:       offer.Leads,
		ActingMaster: offer.ActingMaster,
		Mappings:     offer.Mappings,
		StickyWipe:   options.StickyWipe,
		Share:        true, // a loan is no reason to remove another name from the address
	}
	c.Lease.From = ""
	c.Lease.Lender = lender
	c.Lease.FilterServers = append([]string{}, offer.Lease.FilterServers...) // nil would keep the last list
	for _, alike := range offer.Topics {
		if alike.Unnamed {
			c.Unnamed = append(c.Unnamed, alike.Names...)
		}
		for _, name := range alike.Names {
			c.Topics = append(c.Topics, projections.TopicConfig{Name: name, Queues: alike.Queues})
		}
	}
	slices.Sort(c.Unnamed)
	return c
}

// signOfLife records that the lender has heard the broker again.
func signOfLife(b event.Broker) projections.Command {
	return projections.Heartbeat{Holder: projections.HolderOf(b), Name: b.Name, Code: int32(remoting.PeerExchange)}
}

func removal(b event.Broker, d departure) projections.Command {
	if d.cause == Unregistered {
		return projections.Unregister{Broker: b}
	}
	return projections.Expire{Holder: projections.HolderOf(b), Name: b.Name, Silent: d.at - d.heard, LoanEnd: d.why}
}
