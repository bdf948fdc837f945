package note

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Summary says in one line what the note records.
func (n Note) Summary() string {
	switch n.Kind {
	case Restore:
		return fmt.Sprintf("restored from a backup that ends at event %d; whatever the node recorded after that is lost", n.Restored.BackupSeq)
	case Import:
		return "imported " + some(n.Files)
	case Settings:
		return summarizeSettings(n.Settings)
	case Pause:
		return fmt.Sprintf("this node was paused for %s, and heard and answered nobody", n.To.Sub(n.From).Round(time.Second))
	}
	return "a note of a newer routelog: " + string(n.Kind)
}

func summarizeSettings(settings []Setting) string {
	var changes, inForce []string
	for _, s := range settings {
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
		return fmt.Sprintf("%s changed from %s to %s", s.Name, cmp.Or(some(before), "not set"), cmp.Or(some(after), "not set"))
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
	return strings.Split(value, Separator)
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
		return strings.Join(list, Separator)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(list[:shown], Separator), len(list)-shown)
}
