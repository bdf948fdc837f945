package projections

import (
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
)

// Restore builds a State from an image whose indexes are in range. The image need not be sorted. What
// could not be routed is dropped: a group without brokers, a broker or an entry without its group.
func Restore(t *event.Tables) *State {
	s := &State{symbols: newSymbols(len(t.Topics)), switches: t.Switches, configured: t.Configured}
	s.restoreBrokers(t)
	for _, suspicion := range t.Suspicions {
		if s.isMaster(suspicion.Broker) {
			s.suspicions.Set(suspicion.Broker.Name, suspicion)
		}
	}
	for _, drain := range t.Drains {
		s.drains.Set(drain.Group, drain)
	}
	for _, contest := range t.Contests {
		s.setContest(&event.Contested{Contest: contest})
	}
	s.restoreTopics(t)
	for _, m := range t.Mappings {
		s.setMapping(m)
	}
	for _, space := range t.Namespaces {
		s.putValues(space.Name, space.Pairs...)
	}
	return s
}

// replace gives a draft the tables of an image.
func (s *State) replace(t *event.Tables) {
	revision := s.revision
	*s = *Restore(t)
	s.revision = revision
}

// Renumbering costs as much as a snapshot, so this many unused numbers are always let be.
const spareSymbols = 1 << 14

// renumber drops the symbols of topics, groups and entries that have gone, once most symbols are such.
func (s *State) renumber() {
	used := s.topics.Len() + s.groups.Len() + s.distinctEntries
	if s.symbols.count() > 3*used+spareSymbols {
		s.replace(s.Tables())
	}
}

func (s *State) restoreBrokers(t *event.Tables) {
	described := make(map[string]event.Group, len(t.Groups))
	for _, g := range t.Groups {
		described[g.Name] = g
	}
	for _, live := range t.Brokers {
		description, isDescribed := described[live.Name]
		g := s.Group(live.Name)
		_, idTaken := g.Member(live.ID)
		_, known := s.live(live.Broker)
		if !isDescribed || idTaken || known {
			continue
		}
		if g == nil {
			g = s.newGroup(live.Name)
			g.Group = description
			s.setGroup(g)
		}
		g.Members = withMember(g.Members, live.Broker)
		s.setBroker(live)
	}
}

// restoreTopics changes the groups in place: nobody else has seen them yet.
func (s *State) restoreTopics(t *event.Tables) {
	rows := s.restoreRows(t)
	topics := slices.Clone(t.Topics)
	slices.SortStableFunc(topics, func(a, b event.Topic) int { return strings.Compare(a.Name, b.Name) })
	topics = slices.CompactFunc(topics, func(a, b event.Topic) bool { return a.Name == b.Name })
	topics = slices.DeleteFunc(topics, func(topic event.Topic) bool { return len(rows[topic.Row]) == 0 })
	s.restoreUses(topics, rows)

	entries := s.symbols.entries.all()
	for batch := range slices.Chunk(topics, rowsPerPage) {
		size := 0
		for _, topic := range batch {
			size += len(rows[topic.Row])
		}
		p := &page{symbols: s.symbols, entries: make([]entryID, 0, size)}
		for i := range rowsPerPage {
			if i < len(batch) {
				p.entries = append(p.entries, rows[batch[i].Row]...)
			}
			p.starts[i+1] = uint32(len(p.entries))
		}
		p.filled.Store(true)

		for _, topic := range batch {
			id := s.symbols.numberTopic(topic.Name)
			symbol := s.symbols.topics.all()[id]
			s.topics.Load(symbol.name, id)
			s.nameBytes += len(symbol.name)
			s.pages.set(uint32(id/rowsPerPage), p)
			for _, entry := range rows[topic.Row] {
				g := s.groupsByID.get(uint32(entries[entry].group))
				g.topics = append(g.topics, id)
				g.nameBytes += len(symbol.name)
				g.replaceInSums(&symbol, &entries[noEntry], &entries[entry])
			}
		}
	}
}

// restoreRows returns an image's rows in order, each with at most one entry of each known group.
func (s *State) restoreRows(t *event.Tables) [][]entryID {
	ids := make([]entryID, len(t.Entries))
	for i, entry := range t.Entries {
		if _, isSuspect := s.Suspicion(entry.Group); !isSuspect {
			giveBack(&entry)
		}
		if g := s.Group(entry.Group); g != nil {
			ids[i] = s.symbols.numberEntry(g, entry)
		}
	}

	symbols := entrySymbols(s.symbols.entries.all())
	rows := make([][]entryID, len(t.Rows))
	lastRow := make([]int, s.groups.Len()) // by groupID: one more than the last row that named the group
	for i, indexes := range t.Rows {
		row := make([]entryID, 0, len(indexes))
		for _, index := range indexes {
			id := ids[index]
			if id != noEntry && lastRow[symbols[id].group] <= i {
				lastRow[symbols[id].group] = i + 1
				row = append(row, id)
			}
		}
		symbols.sort(row)
		rows[i] = row
	}
	return rows
}

// restoreUses counts each group's entries, and makes room for its topics.
func (s *State) restoreUses(topics []event.Topic, rows [][]entryID) {
	rowUses := make([]int, len(rows))
	for _, topic := range topics {
		rowUses[topic.Row]++
	}
	symbols := s.symbols.entries.all()
	entryUses := make([]int, len(symbols))
	for i, row := range rows {
		for _, id := range row {
			entryUses[id] += rowUses[i]
		}
	}

	groupTopics := make([]int, s.groups.Len())
	for id, uses := range entryUses {
		if uses > 0 {
			group := symbols[id].group
			s.groupsByID.get(uint32(group)).uses[entryID(id)] = uses
			groupTopics[group] += uses
			s.distinctEntries++
		}
	}
	for g := range s.Groups() {
		g.topics = make([]topicID, 0, groupTopics[g.key.id])
	}
}
