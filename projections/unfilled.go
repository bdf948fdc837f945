package projections

import (
	"iter"

	"github.com/routelog/routelog/eventlog/event"
)

// AnyPart returns a test of whether a topic's route has a part that fits. It is for a caller that asks about many
// topics of tables that have just changed: unlike Parts, it seldom has to fill their pages.
func (s *State) AnyPart(fits func(*Group, *event.Entry) bool) func(topic string) bool {
	var last finder // of the group that was tried last; neighbouring topics often share their groups
	fitsIn := func(row Row) bool {
		id := last.entry(row)
		return id != noEntry && fits(s.groupsByID.get(uint32(last.group.id)), &last.symbols[id].entry)
	}
	return func(topic string) bool {
		row := s.Entries(topic)
		if row.Len() == 0 {
			return false
		}
		if last.symbols != nil && fitsIn(row) {
			return true
		}
		base, _ := row.page.unfilled()
		for _, id := range base.row(row.index) {
			if last = s.symbols.finderOf(id); fitsIn(row) {
				return true
			}
		}
		for g, entry := range s.Parts(row, false) { // a group may have come since
			if fits(g, entry) {
				return true
			}
		}
		return false
	}
}

// EntriesAmong walks some topics, each with a group's entry. The entry is zero where the group has none.
// Unlike Row.Find, it fills no page.
func (s *State) EntriesAmong(group string, topics []string) iter.Seq2[string, event.Entry] {
	return func(yield func(string, event.Entry) bool) {
		held := s.heldEntries(group, false)
		for _, topic := range topics {
			if !yield(topic, held.entry(held.findName(topic))) {
				return
			}
		}
	}
}

// unfilled returns a filled page or nil, and the patches that make this page of it. The caller must not append to them.
func (p *page) unfilled() (base *page, patches []patch) {
	if p == nil || p.filled.Load() {
		return p, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.filled.Load() {
		return p, nil
	}
	return p.base, p.patches
}
