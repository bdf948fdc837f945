package incidents

import (
	"slices"

	"github.com/routelog/routelog/eventlog/event"
)

// judgeContests gives each contest an incident of its own. A contest hurts no topic.
func (t *tracker) judgeContests(c *tableChange) {
	if c.Kind() != event.BrokerContested && c.Kind() != event.NodeRebased {
		return
	}
	for contest := range c.after.Contests() {
		earlier, _ := c.before.Contest(contest.Namesake)
		if contest == earlier {
			continue
		}
		in := t.contested[contest.Namesake]
		if !slices.Contains(t.Open, in) {
			in = t.openContest(c, contest)
		}
		in.addStep(c.Event)
	}

	for namesake, in := range t.contested {
		if _, goesOn := c.after.Contest(namesake); !goesOn {
			in.addStep(c.Event)
			in.Unresolved--
			delete(t.contested, namesake)
		}
	}
}

func (t *tracker) openContest(c *tableChange, contest event.Contest) *openIncident {
	in := &openIncident{first: event.Event{Seq: c.Seq, ID: c.ID, Time: c.Time}}
	// A rebase can bring several contests, and one event can be the id of only one incident.
	if n := len(t.Open); n > 0 && t.Open[n-1].first.Seq == c.Seq {
		in = t.Open[n-1]
	} else {
		t.Open = append(t.Open, in)
	}
	fault := groupFault{Cause: causeNamesake, Broker: contest.Master, Began: c.Time.UTC(), Namesake: contest.Namesake.Addr}
	in.Faults = append(in.Faults, &openFault{groupFault: fault, incident: in})
	in.Unresolved++
	t.contested[contest.Namesake] = in
	return in
}
