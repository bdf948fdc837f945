package snapshots

import "time"

// ShortHistory says that a lack of room, and not age, decides how far back history reaches.
type ShortHistory struct {
	Reach    time.Duration // how old the newest of the trimmed events is
	Wanted   time.Duration // Options.RetainAge
	Limit    int64         // Options.RetainSize; 0 if it is the disk that has no room
	Archived bool          // what is trimmed goes to an archive
}

// shortHistory returns nil unless history has been trimmed to under half of its age limit, and the cause remains.
// It needs no memory of the trims, so it holds across a restart.
func (k *keeper) shortHistory(bytes int64) *ShortHistory {
	opts := k.st.opts
	start := k.st.start()
	if start == 0 || opts.RetainAge == 0 {
		return nil
	}
	cut, err := k.st.log.Position(start)
	if err != nil {
		return nil // damage has a report of its own
	}
	reach := max(k.now().Sub(cut.Time), 0)
	short := &ShortHistory{Reach: reach, Wanted: opts.RetainAge, Archived: opts.ArchiveDir != ""}
	if short.Reach >= opts.RetainAge/2 {
		return nil
	}

	// A trim frees a segment and its snapshots, so the room is never quite used up.
	if opts.RetainSize > 0 && bytes > opts.RetainSize/2 {
		short.Limit = opts.RetainSize
		return short
	}
	if free, total, err := diskSpace(string(k.st.dir)); err == nil && free < 2*leastFree(total) {
		return short
	}
	return nil
}
