package snapshots

import (
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

// healthPatience is how long after a reading began Health still waits for it.
const healthPatience = time.Second

// Health is the condition of a data directory.
type Health struct {
	Bytes   int64    // of the log and the snapshots
	Free    int64    // on their disk; -1 if unknown
	Damaged []string // the File of each Damage
	Damage  []Damage // oldest first
	Copies  []string // what SetCopyAside has renamed, until an operator removes it
	Trouble error    // why snapshots or retention are failing, if they are

	Short *ShortHistory // nil unless a lack of room keeps history far shorter than its age limit
}

// Damage is a file that does not hold what was written to it.
type Damage struct {
	Kind   DamageKind
	File   string // where the file is now
	Dir    string // the directory under damaged/ that holds it; empty for DamageInPlace
	Reason string
	seq    uint64 // the first event that it affects
}

// DamageKind says what an operator may do with a damaged file.
type DamageKind string

const (
	// DamageInPlace is a file that the event log still uses. It must stay until retention trims it.
	DamageInPlace DamageKind = "in-place"
	// DamageLogAside is an event log that was moved aside. Dir holds the only copy of that history, and
	// OpenReadOnly reads it up to the damage. Dir may be moved elsewhere.
	DamageLogAside DamageKind = "log-aside"
	// DamageSnapshotAside is a snapshot that was moved aside. The node does not need it, so Dir may be removed.
	DamageSnapshotAside DamageKind = "snapshot-aside"
)

// healthReader lets one goroutine at a time read the directory, since on a stalled disk each would hang.
type healthReader struct {
	reading singleflight.Group
	began   atomic.Pointer[time.Time] // of the reading under way; nil if there is none
	last    atomic.Pointer[Health]
}

// Health reads the directory afresh. If the disk does not answer, it gives the last reading.
func (st *Store) Health() Health {
	s := &st.health
	patience := healthPatience
	if began := s.began.Load(); began != nil {
		patience -= time.Since(*began)
	}
	if patience > 0 {
		done := s.reading.DoChan("", func() (any, error) {
			s.began.Store(new(time.Now()))
			defer s.began.Store(nil)
			s.last.Store(new(st.readHealth()))
			return nil, nil
		})
		select {
		case <-done:
		case <-time.After(patience):
		}
	}

	if last := s.last.Load(); last != nil {
		return *last
	}
	return Health{Bytes: st.log.Size(), Free: -1}
}

func (st *Store) readHealth() Health {
	h := Health{Bytes: st.log.Size(), Free: -1, Copies: st.dir.copiesAside()}
	files, _ := st.dir.snapshots().list()
	for _, f := range files {
		h.Bytes += f.size()
	}
	if free, _, err := diskSpace(string(st.dir)); err == nil {
		h.Free = free
	}
	h.Damage = st.damage()
	for _, damage := range h.Damage {
		h.Damaged = append(h.Damaged, damage.File)
	}
	if k := st.keeper; k != nil {
		h.Short = k.shortHistory(h.Bytes)
		k.mu.Lock()
		defer k.mu.Unlock()
		h.Trouble = k.trouble
	}
	return h
}
