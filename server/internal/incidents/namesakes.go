package incidents

import (
	"slices"

	"github.com/routelog/routelog/eventlog/event"
)

// judgeContests gives each contest an incident of its own. A contest hurts no topic.
func (t *incidentTracker) judgeContests(c *tableChange) {
	if c.Kind() != event.BrokerContested && c.Kind() != event.NodeRebased {
		return
	}
	for contest := range c.after.Contests() {
		earlier, _ := c.before.Contest(contest.Namesake)
		if contest == earlier {
			continue
		}
		in := t.contested[contest.Namesake]
		if !slices.Contains(t.open, in) {
			in = t.openContest(c, contest)
		}
		in.note(c.Event)
	}

	for namesake, in := range t.contested {
		if _, goesOn := c.after.Contest(namesake); !goesOn {
			in.note(c.Event)
			in.unmended--
			delete(t.contested, namesake)
		}
	}
}

func (t *incidentTracker) openContest(c *tableChange, contest event.Contest) *openIncident {
	in := &openIncident{first: event.Event{Seq: c.Seq, ID: c.ID, Time: c.Time}}
	// A rebase can bring several contests, and one event can be the id of only one incident.
	if n := len(t.open); n > 0 && t.open[n-1].first.Seq == c.Seq {
		in = t.open[n-1]
	} else {
		t.open = append(t.open, in)
	}
	fault := groupFault{cause: causeNamesake, broker: contest.Master, began: c.Time.UTC(), namesake: contest.Namesake.Addr}
	in.faults = append(in.faults, &openFault{groupFault: fault, incident: in})
	in.unmended++
	t.contested[contest.Namesake] = in
	return in
}
