// Package note writes and reads what a node records about itself: a restore, an import, its settings, and a pause.
//
// A note is a config.updated event whose first key is reserved, so the first release reads it, backs it up
// and restores it. No request can pass for a note: a request's event has its caller's address, and a request
// that names anything but a switch is refused.
package note

import (
	"strconv"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

// Kind says what a note is about.
type Kind string

// The kinds of note.
const (
	Restore  Kind = "restore"
	Import   Kind = "import"
	Settings Kind = "settings"
	Pause    Kind = "pause"
)

// Note is one record. It changes no table.
type Note struct {
	Kind     Kind
	Restored Restored  // for Restore
	Files    []string  // for Import
	Settings []Setting // for Settings: all that are in force
	From, To time.Time // for Pause: when the process did not run
}

// Restored says when a data directory was rebuilt, and where its backup ended.
type Restored struct {
	At         time.Time `json:"at"`
	BackupSeq  uint64    `json:"backupSeq"`
	BackupTime time.Time `json:"backupTime,omitzero"` // of that event
}

// Setting is the version, an access list or a TLS setting. It holds no secret.
type Setting struct {
	Name    string
	Value   string // empty if it is not set; the entries of a list are joined by Separator
	Changed bool   // false also if the value before is not known
	Was     string
}

// Separator stands between the entries of a list.
const Separator = ", "

const (
	keyKind       = "routelog.note"
	keyFile       = "file"
	keyAt         = "at"
	keyBackupSeq  = "backupSeq"
	keyBackupTime = "backupTime"
	keyFrom       = "from"
	keyTo         = "to"
	keyWas        = "was" // follows the setting that it belongs to
)

// Pairs returns the Set of the note's event.
func (n Note) Pairs() []event.Pair {
	pairs := []event.Pair{{Key: keyKind, Value: string(n.Kind)}}
	add := func(key, value string) { pairs = append(pairs, event.Pair{Key: key, Value: value}) }
	if n.Kind == Restore {
		add(keyAt, n.Restored.At.UTC().Format(time.RFC3339Nano))
		add(keyBackupSeq, strconv.FormatUint(n.Restored.BackupSeq, 10))
		add(keyBackupTime, n.Restored.BackupTime.UTC().Format(time.RFC3339Nano))
	}
	if n.Kind == Pause {
		add(keyFrom, n.From.UTC().Format(time.RFC3339Nano))
		add(keyTo, n.To.UTC().Format(time.RFC3339Nano))
	}
	for _, file := range n.Files {
		add(keyFile, strings.ToValidUTF8(file, "?"))
	}
	for _, setting := range n.Settings {
		add(setting.Name, setting.Value)
		if setting.Changed {
			add(keyWas, setting.Was)
		}
	}
	return pairs
}

// Of returns the note that an event is, if it is one.
func Of(e event.Event) (Note, bool) {
	d, ok := e.Data.(*event.Configured)
	if !ok || e.Caller.Addr != "" || len(d.Set) == 0 || d.Set[0].Key != keyKind {
		return Note{}, false
	}
	n := Note{Kind: Kind(d.Set[0].Value)}
	for _, pair := range d.Set[1:] {
		n.read(pair)
	}
	return n, true
}

// Is reports whether an event is a note of that kind.
func Is(e event.Event, kind Kind) bool {
	n, ok := Of(e)
	return ok && n.Kind == kind
}

// read leaves a value that it cannot parse at zero.
func (n *Note) read(pair event.Pair) {
	switch pair.Key {
	case keyAt:
		n.Restored.At, _ = time.Parse(time.RFC3339Nano, pair.Value)
	case keyBackupSeq:
		n.Restored.BackupSeq, _ = strconv.ParseUint(pair.Value, 10, 64)
	case keyBackupTime:
		n.Restored.BackupTime, _ = time.Parse(time.RFC3339Nano, pair.Value)
	case keyFrom:
		n.From, _ = time.Parse(time.RFC3339Nano, pair.Value)
	case keyTo:
		n.To, _ = time.Parse(time.RFC3339Nano, pair.Value)
	case keyFile:
		n.Files = append(n.Files, pair.Value)
	case keyWas:
		if last := len(n.Settings) - 1; last >= 0 {
			n.Settings[last].Changed = true
			n.Settings[last].Was = pair.Value
		}
	default:
		n.Settings = append(n.Settings, Setting{Name: pair.Key, Value: pair.Value})
	}
}
