package event

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Note is a payload in which a node records something about itself. It changes no table.
type Note interface {
	Payload
	// Summary says in one line what the note records.
	Summary() string
}

// NodePaused is a time in which the node's process did not run.
type NodePaused struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// NodeRestored says when the data directory was rebuilt from a backup, and where that backup ended.
type NodeRestored struct {
	At         time.Time `json:"at,omitzero"`
	BackupSeq  uint64    `json:"backupSeq"`           // the backup's last event
	BackupTime time.Time `json:"backupTime,omitzero"` // of that event
}

// NodeImported comes before the events that "routelog import" made from the files of Apache's NameServer.
type NodeImported struct {
	Files []string `json:"files"`
}

// NodeConfigured lists the settings that are in force, and those that have just been unset.
type NodeConfigured struct {
	Settings []Setting `json:"settings"`
}

// Setting is the version, an access list or a TLS setting. It holds no secret.
type Setting struct {
	Name    string `json:"name"`
	Value   string `json:"value"`             // empty if it is not set; a list is joined by ListSeparator
	Changed bool   `json:"changed,omitempty"` // false also if the value before is not known
	Was     string `json:"was,omitempty"`
}

// ListSeparator stands between the entries of a Setting that is a list.
const ListSeparator = ", "

// NodeFound is the beginning or the end of a critical finding about how brokers or topics are set up.
type NodeFound struct {
	Code    string    `json:"code"`
	Subject string    `json:"subject"`
	Group   string    `json:"group,omitempty"`
	Text    string    `json:"text"`
	Since   time.Time `json:"since"`
	Ended   bool      `json:"ended,omitempty"`
}

// Key is the same for the beginning and the end of one finding.
func (v *NodeFound) Key() string { return v.Code + " " + v.Subject }

// Kind returns KindNodeFound.
func (*NodeFound) Kind() Kind { return KindNodeFound }

// Summary names the finding.
func (v *NodeFound) Summary() string {
	if v.Ended {
		return "no longer found " + v.Code + " for " + v.Subject
	}
	return "found " + v.Code + ": " + v.Text
}

// Kind returns KindNodePaused.
func (*NodePaused) Kind() Kind { return KindNodePaused }

// Kind returns KindNodeRestored.
func (*NodeRestored) Kind() Kind { return KindNodeRestored }

// Kind returns KindNodeImported.
func (*NodeImported) Kind() Kind { return KindNodeImported }

// Kind returns KindNodeConfigured.
func (*NodeConfigured) Kind() Kind { return KindNodeConfigured }

// Summary says how long the pause was.
func (v *NodePaused) Summary() string {
	length := v.To.Sub(v.From).Round(time.Second)
	return fmt.Sprintf("this node was paused for %s, and heard and answered nobody", length)
}

// Summary says where the backup ended.
func (v *NodeRestored) Summary() string {
	const text = "restored from a backup that ends at event %d; whatever the node recorded after that is lost"
	return fmt.Sprintf(text, v.BackupSeq)
}

// Summary names the files.
func (v *NodeImported) Summary() string { return "imported " + some(v.Files) }

// Summary says what changed, or else what is in force.
func (v *NodeConfigured) Summary() string {
	var changes, inForce []string
	for _, s := range v.Settings {
		if s.Changed {
			changes = append(changes, s.change())
		}
		if s.Value != "" {
			inForce = append(inForce, s.Name+" "+some(entries(s.Value)))
		}
	}
	if len(changes) > 0 {
		return strings.Join(changes, "; ")
	}
	return "runs with " + strings.Join(inForce, "; ")
}

func (s Setting) change() string {
	before := entries(s.Was)
	after := entries(s.Value)
	added := without(after, before)
	removed := without(before, after)
	if len(added) == len(after) {
		const unset = "not set"
		return fmt.Sprintf("%s changed from %s to %s", s.Name, cmp.Or(some(before), unset), cmp.Or(some(after), unset))
	}

	var parts []string
	if len(added) > 0 {
		parts = append(parts, "gained "+some(added))
	}
	if len(removed) > 0 {
		parts = append(parts, "lost "+some(removed))
	}
	return s.Name + " " + strings.Join(parts, " and ")
}

func entries(value string) []string {
	if value == "" {
		return nil
	}
	return strings.Split(value, ListSeparator)
}

func without(list, others []string) []string {
	sorted := slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(list), func(entry string) bool {
		_, found := slices.BinarySearch(sorted, entry)
		return found
	})
}

// some keeps a long list to one line. The event's JSON has all of it.
func some(list []string) string {
	const shown = 5
	if len(list) <= shown {
		return strings.Join(list, ListSeparator)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(list[:shown], ListSeparator), len(list)-shown)
}
