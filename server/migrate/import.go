package migrate

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/snapshots"
)

// Summary says what the files of an import or an export hold.
type Summary struct {
	Files      []string     `json:"files"`
	Namespaces int          `json:"namespaces"`
	Keys       int          `json:"keys"`
	Switches   []event.Pair `json:"switches"`
	Notes      []string     `json:"notes,omitempty"` // for the operator
}

func (s *Summary) count(namespaces []event.Namespace) {
	s.Namespaces = len(namespaces)
	for _, namespace := range namespaces {
		s.Keys += len(namespace.Pairs)
	}
}

// Import adds Apache's KV config and switches to a data directory, and creates that if need be. The
// path is a settings file, a KV file, or a directory that holds kvConfig.json, namesrv.properties or
// namesrv.conf. A settings file's kvConfigPath is followed.
//
// It takes everything or nothing. Keys and switches that the files do not name stay as they are. No
// server may be running on dataDir.
func Import(path, dataDir string, logger *slog.Logger) (*Summary, error) {
	files, err := readFiles(path)
	if err != nil {
		return nil, err
	}
	store, err := snapshots.Open(dataDir, snapshots.Options{Logger: logger})
	if err != nil {
		return nil, err
	}
	events, state, err := decide(store.Head().State, files)
	if len(events) > 0 {
		err = store.Append(events, state)
	}
	if err := errors.Join(err, store.Close()); err != nil {
		return nil, err
	}
	return &files.summary, nil
}

// decide returns the events of an import and the tables after them, or no events if any is refused.
func decide(state *projections.State, files *apacheFiles) ([]event.Event, *projections.State, error) {
	list := commands(state, files.namespaces, files.summary.Switches)
	if len(list) == 0 {
		return nil, state, nil
	}
	record := projections.Note{Data: &event.NodeImported{Files: files.summary.Files}}

	var events []event.Event
	for _, command := range append([]projections.Command{record}, list...) {
		for _, payload := range projections.Decide(state, command) {
			if refused, ok := payload.(*event.Refused); ok {
				return nil, nil, fmt.Errorf("nothing was imported: %s", refused.Reason)
			}
			e := event.Event{Time: time.Now(), Caller: event.Caller{Identity: event.ImportIdentity}, Data: payload}
			events = append(events, e)
			state = projections.Apply(state, e)
		}
	}
	return events, state, nil
}

// commands returns what state lacks, so that importing the same files again records nothing.
func commands(state *projections.State, namespaces []event.Namespace, switches []event.Pair) []projections.Command {
	var list []projections.Command
	for _, namespace := range namespaces {
		// Brokers can tell an empty namespace from a missing one, and only a put creates one.
		if _, exists := state.Namespace(namespace.Name); !exists && len(namespace.Pairs) == 0 {
			list = append(list, projections.PutKV{Namespace: namespace.Name}, projections.DeleteKV{Namespace: namespace.Name})
		}
		for _, pair := range namespace.Pairs {
			if value, ok := state.Value(namespace.Name, pair.Key); !ok || value != pair.Value {
				list = append(list, projections.PutKV{Namespace: namespace.Name, Key: pair.Key, Value: pair.Value})
			}
		}
	}
	current := state.Switches()
	changed := slices.DeleteFunc(slices.Clone(switches),
		func(p event.Pair) bool { return slices.Contains(current.Pairs(), p) })
	if len(changed) > 0 {
		list = append(list, projections.UpdateConfig{Set: changed})
	}
	return list
}
