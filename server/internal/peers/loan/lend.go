package loan

import (
	"fmt"
	"hash/fnv"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// Lend answers a borrower's queries. digest must change whenever a group's entries do.
func Lend(n Node, queries []Query, digest func(*projections.Group) uint64) []PeerReport {
	reports := make([]PeerReport, len(queries))
	offered := 0
	for i, q := range queries {
		reports[i] = n.report(q.Broker, digest)
		if q.Offer && reports[i].Left > 0 && offered < answerTopics {
			reports[i].Offer = n.offer(q.Broker)
			offered += reports[i].Topics
		}
	}
	return reports
}

func (n Node) report(b event.Broker, digest func(*projections.Group) uint64) PeerReport {
	live, routed := n.live(b)
	last, known := n.LastHeard[b]
	r := PeerReport{Broker: b, Held: routed && live.Lender == ""}
	if !r.Held {
		r.Unregistered = last.Gone == Unregistered
		r.Closed = last.Gone == Closed
		return r
	}
	left := projections.LeaseLength(live.Lease, n.Timeout) - last.Age
	if !known || last.Unheard || last.Gone != 0 || left <= 0 {
		return r
	}

	g := n.State.Group(b.Name)
	r.Age = last.Age
	r.Left = left
	r.Connected = last.Connected
	r.StateVersion = live.DataVersion.StateVersion
	r.FirstSeen = live.FirstSeen
	r.Timeout = live.TimeoutMillis
	sum := fnv.New64a()
	fmt.Fprint(sum, live.Lease, g.Zone, g.ActingMaster)
	if g.Members[0] == b {
		r.Topics = g.TopicCount()
		fmt.Fprint(sum, digest(g), countUnnamed(g))
	}
	r.Digest = sum.Sum64()
	return r
}

func countUnnamed(g *projections.Group) (count int) {
	for entry, topics := range g.Entries() {
		if entry.Unnamed {
			count += topics
		}
	}
	return count
}

func (n Node) offer(b event.Broker) *Offer {
	live, _ := n.live(b)
	g := n.State.Group(b.Name)
	offer := &Offer{Lease: live.Lease, Zone: g.Zone, ActingMaster: g.ActingMaster, Leads: g.Members[0] == b}
	offer.Lease.From = ""
	if !offer.Leads {
		return offer
	}

	indexes := map[event.Entry]int{}
	for topic, entry := range n.State.EntriesOf(b.Name) {
		lent := event.Entry{Reported: entry.Reported, Unnamed: entry.Unnamed}
		i, known := indexes[lent]
		if !known {
			i = len(offer.Topics)
			indexes[lent] = i
			offer.Topics = append(offer.Topics, TopicSet{Queues: lent.Reported, Unnamed: lent.Unnamed})
		}
		offer.Topics[i].Names = append(offer.Topics[i].Names, topic)
	}
	for m := range n.State.AllMappings() {
		if m.Group == b.Name {
			offer.Mappings = append(offer.Mappings, m)
		}
	}
	return offer
}
