package health

import (
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// No event shows the critical findings about set-up, so the node records them. Each then has its incident.

var recordedCodes = []Code{
	Clash, IDContested, AddressShared, BadAddress, OutsideShared, BadOrderConfig, BadStaticTopic, OverLimit,
}

const (
	// A finding is recorded once it has held for this long. Changes of set-up take several requests.
	recordAfter = 5 * time.Second
	// At most this many findings are recorded as holding at one time.
	maxRecorded = 20
)

// Unrecorded returns the notes that bring the event log up to date with a report of the present.
func (m *Memory) Unrecorded(r Report, s *projections.State, now time.Time) []*event.NodeFound {
	var notes []*event.NodeFound
	holds := map[string]bool{}
	room := maxRecorded - len(m.found)
	for _, f := range r.Findings {
		isContest := (f.Code == Clash || f.Code == IDContested) && len(s.ContestsOver(f.Group)) > 0 // it has events
		if f.Severity != Critical || !slices.Contains(recordedCodes, f.Code) || isContest {
			continue
		}
		note := &event.NodeFound{Code: f.Code, Subject: f.Subject, Group: f.Group, Text: f.Text, Since: f.Since}
		_, recorded := m.found[note.Key()]
		if !recorded && !holds[note.Key()] && now.Sub(f.Since) >= recordAfter && len(notes) < room {
			notes = append(notes, note)
		}
		holds[note.Key()] = true
	}

	for _, key := range sortedKeys(m.found) {
		if ended := m.found[key]; !holds[key] {
			ended.Ended = true
			notes = append(notes, &ended)
		}
	}
	return notes
}
