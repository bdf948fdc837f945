package lookups

import "context"

// MissReading is the runs of misses that reach into a period, in no order.
type MissReading struct {
	Misses []Miss
	Gaps   []Gap
}

// missFolder keeps the latest record of each run.
type missFolder struct {
	positions map[recordID]int
	records   []missRecord
	size      int
}

func (m *missFolder) fold(f *frame) error {
	if m.size > maxReading && f.scope != peek {
		return errTooLong
	}
	d := decoder{rest: f.body}
	for d.more() {
		id, record := d.missRecord()
		if d.failed {
			return errDamaged
		}
		key := recordID{run: f.run, id: id}
		position, known := m.positions[key]
		if !known {
			position = len(m.records)
			m.positions[key] = position
			m.records = append(m.records, missRecord{})
			m.size += len(record.names) + 256 // with its place in the map, and the Miss that it becomes
		}
		record.names = append(m.records[position].names[:0], record.names...)
		m.records[position] = record
	}
	return nil
}

func scanMisses(period Period, memory []*frame) *scan[*missFolder] {
	return newScan(&missFolder{positions: map[recordID]int{}}, period, MissLapse, memory)
}

// Misses implements Source.
func (d Dir) Misses(ctx context.Context, period Period) (*MissReading, error) {
	s := scanMisses(period, nil)
	s.readFiles(ctx, string(d), missesPrefix)
	s.finish()
	return finishMisses(s), ctx.Err()
}

// Misses implements Source. The zero Period is all that is kept.
func (r *Recorder) Misses(ctx context.Context, period Period) (*MissReading, error) {
	memory := r.latest(r.missJournal, func(now instant) []byte { return r.collectMisses(peek, now) })
	s, err := scanLive(ctx, r, r.missJournal, func() *scan[*missFolder] { return scanMisses(period, memory) })
	if err != nil {
		return nil, err
	}
	return finishMisses(s), nil
}

func finishMisses(s *scan[*missFolder]) *MissReading {
	reading := &MissReading{Gaps: s.gaps}
	for _, record := range s.folder.records {
		if record.last >= s.period.From && (s.period.To == 0 || record.first <= s.period.To) {
			reading.Misses = append(reading.Misses, record.decode())
		}
	}
	return reading
}
