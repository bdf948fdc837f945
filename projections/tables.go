package projections

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/routelog/routelog/eventlog/event"
)

// Tables returns an image of the state. Equal tables give equal images, however they came to be.
func (s *State) Tables() *event.Tables {
	t := &event.Tables{
		Brokers:    slices.Collect(s.Brokers()),
		Mappings:   slices.Collect(s.AllMappings()),
		Namespaces: s.Namespaces(),
		Switches:   s.switches,
		Configured: s.configured,
	}
	for g := range s.Groups() {
		t.Groups = append(t.Groups, g.Group)
	}
	entries, shared, equal := map[entry]uint32{}, map[Row]uint32{}, map[string]uint32{}
	for name, row := range s.Topics("") {
		index, ok := shared[row]
		if !ok {
			var indexes event.Row
			var key []byte
			for _, e := range row.entries() {
				i := intern(entries, e, &t.Entries, e.Value())
				indexes, key = append(indexes, i), binary.AppendUvarint(key, uint64(i))
			}
			index = intern(equal, string(key), &t.Rows, indexes)
			shared[row] = index
		}
		t.Topics = append(t.Topics, event.Topic{Name: name, Row: index})
	}
	return t
}

// intern returns the index of key's value in list, and appends the value if the key is new.
func intern[K comparable, V any](indexes map[K]uint32, key K, list *[]V, value V) uint32 {
	i, ok := indexes[key]
	if !ok {
		i = uint32(len(*list))
		indexes[key], *list = i, append(*list, value)
	}
	return i
}

// Digest sums the tables. It leaves out when each broker was last heard, so a heartbeat or a restart
// does not change it.
func (s *State) Digest() event.Hash {
	t := s.Tables()
	for i := range t.Brokers {
		t.Brokers[i].LastSeen, t.Brokers[i].Recovered = time.Time{}, false
	}
	return sha256.Sum256(t.Append(nil))
}

// Restore builds a State from an image whose indexes are in range. The image need not be sorted. What
// could not be routed is dropped: a group without brokers, a broker or an entry without its group.
func Restore(t *event.Tables) *State {
	s := &State{switches: t.Switches, configured: t.Configured}
	s.restoreBrokers(t)
	s.restoreTopics(t)
	for _, m := range t.Mappings {
		s.setMapping(m)
	}
	for _, space := range t.Namespaces {
		s.putValues(space.Name, space.Pairs...)
	}
	return s
}

func (s *State) restoreBrokers(t *event.Tables) {
	groups := map[string]*Group{}
	for _, g := range t.Groups {
		groups[g.Name] = &Group{Group: g, sums: new(sums)}
	}
	for _, live := range t.Brokers {
		g := groups[live.Name]
		_, taken := g.Member(live.ID)
		if _, known := s.live(live.Broker); g != nil && !taken && !known {
			g.Members = withMember(g.Members, live.Broker)
			s.groups.Set(g.Name, g)
			s.setBroker(live)
		}
	}
}

func (s *State) restoreTopics(t *event.Tables) {
	type holder struct {
		entry entry
		group *Group
		tally
	}
	holders := make([]holder, len(t.Entries))
	for i, e := range t.Entries {
		holders[i] = holder{unique.Make(e), s.Group(e.Group), tallyOf(e)}
	}
	rows, kept := make([]Row, len(t.Rows)), make([][]uint32, len(t.Rows))
	lastRow := map[*Group]int{} // one past the last row that named the group
	for i, indexes := range t.Rows {
		entries := make([]entry, 0, len(indexes))
		for _, index := range indexes {
			if h := holders[index]; h.group != nil && lastRow[h.group] <= i {
				lastRow[h.group] = i + 1
				entries, kept[i] = append(entries, h.entry), append(kept[i], index)
			}
		}
		rows[i] = newRow(entries)
	}

	topics := slices.Clone(t.Topics)
	slices.SortStableFunc(topics, func(a, b event.Topic) int { return strings.Compare(a.Name, b.Name) })
	for _, tp := range slices.CompactFunc(topics, func(a, b event.Topic) bool { return a.Name == b.Name }) {
		if rows[tp.Row].Len() == 0 {
			continue
		}
		name, hash := new(tp.Name), hashTopic(tp.Name)
		s.topics.Load(tp.Name, topic{name, rows[tp.Row]})
		for _, index := range kept[tp.Row] {
			h := holders[index]
			h.group.topics = append(h.group.topics, name)
			h.group.wiped += h.wiped
			h.group.sums.replace(hash, 0, h.hash)
		}
	}
}
