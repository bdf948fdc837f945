package snapshots

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog"
)

// damageNote lies with what was moved aside, and says why.
type damageNote struct {
	File   string `json:"file"` // relative to the note
	Seq    uint64 `json:"seq,omitempty"`
	Reason string `json:"reason"`
}

const (
	noteName  = "damage.json"
	asideTime = "20060102T150405.000000Z"
)

// newAside names a directory for one finding of damage.
func (d dataDir) newAside() string {
	at := time.Now().UTC()
	for {
		if path := filepath.Join(d.damaged(), at.Format(asideTime)); !exists(path) {
			return path
		}
		at = at.Add(time.Microsecond)
	}
}

func (d dataDir) writeNote(aside string, damage *eventlog.DamageError) error {
	file, err := filepath.Rel(string(d), damage.File)
	if err != nil {
		return err
	}
	b, err := json.Marshal(damageNote{File: filepath.ToSlash(file), Seq: damage.Seq, Reason: damage.Err.Error()})
	if err != nil {
		return err
	}
	if err := MakeDir(aside); err != nil {
		return err
	}
	return WriteFile(filepath.Join(aside, noteName), append(b, '\n'))
}

// readNote returns the damage that a directory was made for, with the file's present path.
func (d dataDir) readNote(aside string) *eventlog.DamageError {
	n := damageNote{Reason: "it was moved aside"}
	if b, err := os.ReadFile(filepath.Join(aside, noteName)); err == nil {
		_ = json.Unmarshal(b, &n) // without a note, the directory speaks for itself
	}
	damage := &eventlog.DamageError{File: filepath.Join(aside, n.File), Seq: n.Seq, Err: errors.New(n.Reason)}
	if !exists(damage.File) {
		damage.File = aside
	}
	return damage
}

func (d dataDir) setSnapshotAside(aside string, damage *eventlog.DamageError) error {
	if found, err := lookFor(damage.File); !found {
		return err
	}
	to := string(dataDir(aside).snapshots())
	if err := errors.Join(d.writeNote(aside, damage), MakeDir(to)); err != nil {
		return err
	}
	return move(damage.File, filepath.Join(to, filepath.Base(damage.File)))
}

const copySuffix = ".damaged-"

// SetCopyAside renames a damaged file or directory that is only a copy of the log, such as the NATS store,
// and returns its new path. If that lies in the data directory, Health lists it until it is removed.
// Verify does not: a crash can damage a copy, and no history is lost with it.
func SetCopyAside(path string) (string, error) {
	aside := filepath.Clean(path) + copySuffix + time.Now().UTC().Format(asideTime)
	return aside, move(path, aside)
}

func (d dataDir) copiesAside() (paths []string) {
	entries, _ := os.ReadDir(string(d))
	for _, entry := range entries {
		if strings.Contains(entry.Name(), copySuffix) {
			paths = append(paths, d.join(entry.Name()))
		}
	}
	return paths
}

// damage lists what lies aside, oldest first, and then what was found bad where it stands.
func (st *Store) damage() (found []Damage) {
	entries, _ := os.ReadDir(st.dir.damaged())
	for _, entry := range entries {
		aside := filepath.Join(st.dir.damaged(), entry.Name())
		// When in doubt, the directory counts as history, which nobody is told to remove.
		kind := DamageLogAside
		_, err := os.Lstat(dataDir(aside).log())
		if errors.Is(err, fs.ErrNotExist) && exists(string(dataDir(aside).snapshots())) {
			kind = DamageSnapshotAside
		}
		found = append(found, damageOf(kind, aside, st.dir.readNote(aside)))
	}

	switch damage := st.damaged.Load(); {
	case damage == nil:
	case st.keeper == nil: // this directory is itself one that lies aside
		found = append(found, damageOf(DamageLogAside, string(st.dir), damage))
	case damage.Seq >= st.start():
		found = append(found, damageOf(DamageInPlace, "", damage))
	}
	return found
}

func damageOf(kind DamageKind, dir string, damage *eventlog.DamageError) Damage {
	return Damage{Kind: kind, File: damage.File, Dir: dir, Reason: damage.Err.Error(), seq: damage.Seq}
}

// asFault says what is wrong, and what an operator may do about it.
func (f Damage) asFault() *eventlog.DamageError {
	var advice string
	switch f.Kind {
	case DamageInPlace:
		advice = "the event log still uses this file, so leave it where it is"
	case DamageLogAside:
		advice = f.Dir + " holds the only copy of the earlier history; read it with --data-dir, " +
			"and move it to another place to end this report"
	case DamageSnapshotAside:
		advice = "the node does not need this snapshot, so you may remove " + f.Dir
	}
	return &eventlog.DamageError{File: f.File, Seq: f.seq, Err: errors.New(f.Reason + "; " + advice)}
}
