package projections

// rewriter makes one group's writes to the pages of a draft.
type rewriter struct {
	s       *State
	finder  *finder
	changed func(topic topicID, before, after entryID)
	scratch []entryID
}

// rewriteRows makes the writes, and calls changed for each one that made a difference, by rising topic.
func (s *State) rewriteRows(g *Group, writes []write, changed func(topic topicID, before, after entryID)) {
	r := rewriter{s: s, finder: newFinder(g), changed: changed}
	writes = lastWrites(sortWrites(writes))
	for len(writes) > 0 {
		number := writes[0].topic / rowsPerPage
		n := 1
		for n < len(writes) && writes[n].topic/rowsPerPage == number {
			n++
		}
		r.rewritePage(uint32(number), writes[:n])
		writes = writes[n:]
	}
}

// rowEdit is a write that has found its place in a row.
type rowEdit struct {
	write
	index  int
	before entryID
}

func (r *rewriter) rewritePage(number uint32, writes []write) {
	old := r.s.pages.get(number)
	size := 0
	if old != nil {
		size = len(old.entries)
	}
	edits := make([]rowEdit, 0, rowsPerPage)
	for _, w := range writes {
		row := old.row(uint32(w.topic % rowsPerPage))
		edit := rowEdit{write: w}
		var found bool
		if edit.index, found = r.finder.place(row); found {
			edit.before = row[edit.index]
			size--
		}
		if w.entry != noEntry {
			size++
		}
		if edit.before != w.entry {
			edits = append(edits, edit)
		}
	}
	if len(edits) == 0 {
		return
	}

	next := &page{symbols: r.s.symbols, entries: make([]entryID, 0, size)}
	for i := range uint32(rowsPerPage) {
		if len(edits) > 0 && uint32(edits[0].topic%rowsPerPage) == i {
			next.entries = r.appendEdited(next.entries, old.row(i), edits[0])
			edits = edits[1:]
		} else {
			next.entries = append(next.entries, old.row(i)...)
		}
		next.starts[i+1] = uint32(len(next.entries))
	}
	if size == 0 {
		next = nil
	}
	r.s.pages.set(number, next)
}

// appendEdited appends a row as an edit leaves it.
func (r *rewriter) appendEdited(dst, old []entryID, edit rowEdit) []entryID {
	start := len(dst)
	rest := old[edit.index:]
	if edit.before != noEntry {
		rest = rest[1:]
	}
	dst = append(dst, old[:edit.index]...)
	if edit.entry != noEntry {
		dst = append(dst, edit.entry)
	}
	dst = append(dst, rest...)

	row := dst[start:]
	r.reorder(row, slotMask(len(old)))
	switch {
	case len(old) == 0:
		r.s.topics.Set(r.topicName(edit.topic), edit.topic)
	case len(row) == 0:
		r.s.topics.Delete(r.topicName(edit.topic))
	}
	r.changed(edit.topic, edit.before, edit.entry)
	return dst
}

// reorder takes a row that is in the order for mask, and puts it in the order for its own length.
func (r *rewriter) reorder(row []entryID, mask uint32) {
	switch wanted := slotMask(len(row)); {
	case wanted > mask:
		r.scratch = r.finder.symbols.appendGrown(r.scratch[:0], row, mask)
		copy(row, r.scratch)
	case wanted < mask:
		r.scratch = r.finder.symbols.appendShrunk(r.scratch[:0], row, mask)
		copy(row, r.scratch)
	}
}

func (r *rewriter) topicName(topic topicID) string { return r.s.symbols.topics.all()[topic].name }
