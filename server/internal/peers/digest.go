package peers

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/peers/loan"
	"github.com/routelog/routelog/server/internal/routes"
)

// summary is what a node tells every peer that asks. Equal nodes have equal digests, in any process.
type summary struct {
	digest  uint64 // of what clients are told, and of what operators have set
	brokers brokerList
}

// brokerList is a node's brokers.
type brokerList struct {
	Digest   uint64            `json:"digest"`
	Held     []loan.HeldBroker `json:"held,omitempty"`
	Borrowed []event.Broker    `json:"borrowed,omitempty"`
}

func (r *brokerList) all() []event.Broker {
	brokers := slices.Clone(r.Borrowed)
	for _, h := range r.Held {
		brokers = append(brokers, h.Broker)
	}
	return brokers
}

// digests sums up a node's tables, and does the work again only for what has changed.
type digests struct {
	mu       sync.Mutex // guards the rest
	groups   map[string]groupDigest
	revision uint64
	last     *summary // of that revision
}

type groupDigest struct {
	of  *projections.Group
	sum uint64
}

func sum(text []byte) uint64 {
	hash := sha256.Sum256(text)
	return binary.BigEndian.Uint64(hash[:]) | 1 // zero stands for no digest
}

func (d *digests) summary(s *projections.State) summary {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.last != nil && d.revision == s.Revision() {
		return *d.last
	}
	maps.DeleteFunc(d.groups, func(name string, _ groupDigest) bool { return s.Group(name) == nil })

	text := fmt.Appendf(nil, "%v %q", s.Switches(), s.Namespaces())
	for drain := range s.Drains() {
		text = fmt.Appendf(text, "%q", drain.Group)
	}
	for m := range s.AllMappings() {
		text = fmt.Append(text, m)
	}
	for g := range s.Groups() {
		text = binary.BigEndian.AppendUint64(text, d.groupLocked(g))
	}

	r := brokerList{Held: make([]loan.HeldBroker, 0, s.BrokerCount())}
	var listText []byte
	for live := range s.Brokers() {
		text = appendTexts(text, live.FilterServers...)
		listText = appendBroker(listText, live)
		if live.Lender == "" {
			r.Held = append(r.Held, loan.HeldBrokerOf(live))
		} else {
			r.Borrowed = append(r.Borrowed, live.Broker)
		}
	}
	r.Digest = sum(listText)
	d.last = &summary{digest: sum(text), brokers: r}
	d.revision = s.Revision()
	return *d.last
}

// appendBroker appends all that a brokerList says of a broker.
func appendBroker(text []byte, live event.Live) []byte {
	text = appendTexts(text, live.Cluster, live.Name, live.Addr, live.Lender)
	version := live.DataVersion
	for _, n := range [...]int64{live.ID, version.StateVersion, version.Timestamp, version.Counter} {
		text = binary.AppendVarint(text, n)
	}
	return text
}

// appendTexts appends lengths too, so that no two lists give the same bytes.
func appendTexts(text []byte, list ...string) []byte {
	text = binary.AppendUvarint(text, uint64(len(list)))
	for _, s := range list {
		text = binary.AppendUvarint(text, uint64(len(s)))
		text = append(text, s...)
	}
	return text
}

// ofGroups sums up each group by all that it adds to routes, and by whether it is drained.
func (d *digests) ofGroups(s *projections.State) groupDigests {
	mappings := map[string][]event.Mapping{}
	for m := range s.AllMappings() {
		mappings[m.BName] = append(mappings[m.BName], m)
	}
	sums := groupDigests{}
	for g := range s.Groups() {
		_, isDrained := s.Drain(g.Name)
		mayPromote := s.Promotes("", g, 0)
		text := fmt.Append(nil, d.group(g), isDrained, mayPromote, mappings[g.Name], routes.FilterServers(s, g))
		sums[g.Name] = sum(text)
	}
	return sums
}

func (d *digests) group(g *projections.Group) uint64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.groupLocked(g)
}

func (d *digests) groupLocked(g *projections.Group) uint64 {
	if known := d.groups[g.Name]; known.of == g {
		return known.sum
	}
	text := fmt.Appendf(nil, "%q %q %q %t %v", g.Cluster, g.Clusters, g.Zone, g.ActingMaster, g.Members)
	text = binary.BigEndian.AppendUint64(text, g.Checksum())
	if d.groups == nil {
		d.groups = map[string]groupDigest{}
	}
	d.groups[g.Name] = groupDigest{of: g, sum: sum(text)}
	return d.groups[g.Name].sum
}
