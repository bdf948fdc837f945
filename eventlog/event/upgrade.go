package event

import (
	"strconv"
	"time"
)

// oldNoteKey is the first key of a note that an earlier version stored as a config.updated event.
// A request cannot pass for such a note, because a request's event has its caller's address.
const oldNoteKey = "routelog.note"

// Upgraded returns the event with the payload that this version records for the same fact. The event log applies it
// to all that it reads. Hash stays that of the stored record, so do not encode the result.
func (e Event) Upgraded() Event {
	d, ok := e.Data.(*Configured)
	if !ok || e.Caller.Addr != "" || len(d.Set) == 0 || d.Set[0].Key != oldNoteKey {
		return e
	}
	note := oldNote(d.Set[1:])
	switch d.Set[0].Value {
	case "pause":
		e.Data = &NodePaused{From: note.time("from"), To: note.time("to")}
	case "restore":
		seq, _ := strconv.ParseUint(note.value("backupSeq"), 10, 64)
		e.Data = &NodeRestored{At: note.time("at"), BackupSeq: seq, BackupTime: note.time("backupTime")}
	case "import":
		e.Data = &NodeImported{Files: note.values("file")}
	case "settings":
		e.Data = &NodeConfigured{Settings: note.settings()}
	}
	return e
}

// oldNote is the pairs after oldNoteKey. A value that is missing or malformed reads as zero.
type oldNote []Pair

func (n oldNote) values(key string) []string {
	var values []string
	for _, pair := range n {
		if pair.Key == key {
			values = append(values, pair.Value)
		}
	}
	return values
}

func (n oldNote) value(key string) string {
	if values := n.values(key); len(values) > 0 {
		return values[0]
	}
	return ""
}

func (n oldNote) time(key string) time.Time {
	t, _ := time.Parse(time.RFC3339Nano, n.value(key))
	return t
}

// settings reads one setting from each pair. A pair with the key "was" belongs to the setting before it.
func (n oldNote) settings() []Setting {
	var settings []Setting
	for _, pair := range n {
		if pair.Key != "was" {
			settings = append(settings, Setting{Name: pair.Key, Value: pair.Value})
		} else if last := len(settings) - 1; last >= 0 {
			settings[last].Changed = true
			settings[last].Was = pair.Value
		}
	}
	return settings
}

// sampleRecord is no event of a running node. The reference files of formats 2 and 3 each hold one, under a kind number
// outside the list, and those files must go on opening.
type sampleRecord struct{ value uint32 }

const sampleNumber = 1000

func (*sampleRecord) Kind() Kind { return "test.later" }

func (*sampleRecord) Summary() string { return "a sample record; it changes no table" }

func (v *sampleRecord) fields(c *codec) { number(c, 1, &v.value) }
