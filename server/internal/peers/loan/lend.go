package loan

import (
	"fmt"
	"hash/fnv"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// Lend answers a borrower's queries. digest must change whenever a group's entries do.
func Lend(n Node, queries []Query, digest func(*projections.Group) uint64) []Word {
	words := make([]Word, len(queries))
	offered := 0
	for i, q := range queries {
		words[i] = n.word(q.Broker, digest)
		if q.Offer && words[i].Left > 0 && offered < answerTopics {
			words[i].Offer = n.offer(q.Broker)
			offered += words[i].Topics
		}
	}
	return words
}

func (n Node) word(b event.Broker, digest func(*projections.Group) uint64) Word {
	live, routed := n.live(b)
	hearing, known := n.Hearings[b]
	w := Word{Broker: b, Held: routed && live.Lender == ""}
	if !w.Held {
		w.Goodbye = hearing.Gone == Goodbye
		w.Closed = hearing.Gone == Closed
		return w
	}
	left := projections.LeaseLength(live.Lease, n.Timeout) - hearing.Age
	if !known || hearing.Unheard || hearing.Gone != 0 || left <= 0 {
		return w
	}

	g := n.State.Group(b.Name)
	w.Age = hearing.Age
	w.Left = left
	w.Connected = hearing.Connected
	w.StateVersion = live.DataVersion.StateVersion
	w.FirstSeen = live.FirstSeen
	w.Timeout = live.TimeoutMillis
	sum := fnv.New64a()
	fmt.Fprint(sum, live.Lease, g.Zone, g.ActingMaster)
	if g.Members[0] == b {
		w.Topics = g.TopicCount()
		fmt.Fprint(sum, digest(g))
	}
	w.Digest = sum.Sum64()
	return w
}

func (n Node) offer(b event.Broker) *Offer {
	live, _ := n.live(b)
	g := n.State.Group(b.Name)
	offer := &Offer{Lease: live.Lease, Zone: g.Zone, ActingMaster: g.ActingMaster, Leads: g.Members[0] == b}
	offer.Lease.From = ""
	if !offer.Leads {
		return offer
	}

	indexes := map[event.Queues]int{}
	for topic, entry := range n.State.EntriesOf(b.Name) {
		i, known := indexes[entry.Reported]
		if !known {
			i = len(offer.Topics)
			indexes[entry.Reported] = i
			offer.Topics = append(offer.Topics, Alike{Queues: entry.Reported})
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
