package incidents

import (
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/lifecycle"
)

// followContests gives each contest an incident of its own. A contest hurts no topic.
func (t *tracker) followContests(s *step) {
	if s.Kind() != event.BrokerContested && s.Kind() != event.NodeRebased {
		return
	}
	for contest := range s.After.Contests() {
		if earlier, _ := s.Before.Contest(contest.Namesake); contest == earlier {
			continue
		}
		if t.contested[contest.Namesake] == nil {
			t.beginContest(s, contest)
		}
		t.contested[contest.Namesake].incident.addStep(s.Event)
	}
	for namesake, f := range t.contested {
		if _, goesOn := s.After.Contest(namesake); !goesOn {
			f.incident.addStep(s.Event)
			t.end(f)
		}
	}
}

func (t *tracker) beginContest(s *step, contest event.Contest) {
	// A rebase can bring several contests, and one event can be the id of only one incident.
	if n := len(t.Open); n == 0 || t.Open[n-1].First.Seq != s.Seq {
		t.begin(s.Event)
	}
	fault := groupFault{
		Cause:    lifecycle.Namesake,
		Broker:   contest.Master,
		Began:    s.Time.UTC(),
		Namesake: contest.Namesake,
	}
	t.add(t.Open[len(t.Open)-1], fault, true)
}

// followFindings gives each recorded finding about set-up an incident of its own.
func (t *tracker) followFindings(s *step) {
	note, ok := s.Data.(*event.NodeFound)
	if !ok {
		return
	}
	f := t.found[note.Key()]
	switch {
	case f == nil && !note.Ended:
		fault := groupFault{
			Cause:   lifecycle.Setup,
			Broker:  event.Broker{Name: note.Group},
			Began:   note.Since.UTC(),
			Finding: *note,
		}
		t.add(t.begin(s.Event), fault, true).incident.addStep(s.Event)
	case f != nil && note.Ended:
		f.incident.addStep(s.Event)
		t.end(f)
	}
}

// standsAlone reports whether a fault has an incident of its own, which does not depend on its group's master.
func standsAlone(cause lifecycle.Cause) bool {
	return cause == lifecycle.Namesake || cause == lifecycle.Setup
}
