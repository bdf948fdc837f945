package incidents

import (
	"cmp"
	"slices"
	"time"

	"github.com/routelog/routelog/server/internal/clients"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/query"
)

const (
	// impactTime is how long a list goes on reading clients. It must answer before its caller gives up.
	impactTime = 20 * time.Second
	// impactSettles is how long after an incident's end its impact can still change.
	impactSettles = 2 * lookups.Lapse
	// mostHitsAtOnce bounds the clients times the incidents that one walk over the uses joins.
	mostHitsAtOnce = 400_000
)

// hitClients is an incident joined with the record of clients.
type hitClients struct {
	clients     []HitClient // the last to recover first
	leftOut     []clients.LeftOut
	gaps        []query.Uncovered
	notFollowed bool // the incident does not say which answers were bad
	unread      bool // a later try may find more
}

// hitClientsOf finds the clients that held one of an incident's bad answers.
func (c *reader) hitClientsOf(r *record, topics *topicIndex) (hitClients, error) {
	if len(r.BadAnswers) == 0 {
		notFollowed := r.Faults[0].Cause == lifecycle.Setup
		return hitClients{clients: []HitClient{}, leftOut: []clients.LeftOut{}, notFollowed: notFollowed}, nil
	}
	reading, err := c.clients.ReadPeriod(c.periodOf(r), topics.has)
	if err != nil {
		return hitClients{}, err
	}
	t := newTally(r, reading, newCallerTable(c.clients))
	t.topics = make([]callerTopics, 0, len(reading.Clients))
	if err := c.fill(reading, topics, t); err != nil {
		return hitClients{}, err
	}
	return c.hitClientsIn(t, t.hitCallers()), nil
}

// hitClientsIn lists some of a tally's callers.
func (c *reader) hitClientsIn(t *tally, callers []int) hitClients {
	return hitClients{
		clients: t.list(callers),
		leftOut: c.clients.LeftOutOf(t.reading),
		gaps:    c.clients.ClientGaps(t.reading.Gaps),
		unread:  slices.ContainsFunc(t.reading.Gaps, lookups.Gap.MayClose),
	}
}

// periodOf returns the time in which the node gave an incident's bad answers.
func (c *reader) periodOf(r *record) lookups.Period {
	last := r.Start
	for _, x := range r.BadAnswers {
		if !x.HandedOut.ended() {
			return c.clients.LookupPeriod(r.Start, r.End)
		}
		last = query.LaterOf(last, x.HandedOut.To.Time)
	}
	return c.clients.LookupPeriod(r.Start, last)
}

// listedImpacts finds the impacts of the incidents in a list, but for those for which the time runs out.
type listedImpacts struct {
	*reader
	found   map[*record]*Impact
	pending []*record   // the latest to end first
	topics  *topicIndex // has the topics of those; nil until it is needed
}

func (c *reader) impactsOf(records []*record) (map[*record]*Impact, error) {
	l := &listedImpacts{reader: c, found: map[*record]*Impact{}}
	ends := map[*record]lookups.Millis{}
	for _, r := range records {
		if l.found[r] = r.settledImpact.Load(); l.found[r] == nil {
			l.pending = append(l.pending, r)
			ends[r] = cmp.Or(c.periodOf(r).To, never)
		}
	}
	slices.SortStableFunc(l.pending, func(a, b *record) int { return cmp.Compare(ends[b], ends[a]) })

	for len(l.pending) > 0 && l.hasTime() {
		next := l.pending[0]
		if len(l.pending) > 1 && len(next.BadAnswers) > 0 {
			if err := l.findTogether(); err != nil {
				return nil, err
			}
		}
		if l.found[next] == nil {
			if err := l.findAlone(next); err != nil {
				return nil, err
			}
		}
		l.pending = slices.DeleteFunc(l.pending, func(r *record) bool { return l.found[r] != nil })
	}
	return l.found, nil
}

func (l *listedImpacts) hasTime() bool { return time.Since(l.Now) < impactTime }

func (l *listedImpacts) findAlone(r *record) error {
	hit, err := l.hitClientsOf(r, newTopicIndex(r))
	if err == nil {
		l.found[r] = l.keepIfSettled(r, hit, hit.impact(namedInList))
	}
	return err
}

// findTogether reads the files of the first pending incident, and finds the impacts of all that need no others.
func (l *listedImpacts) findTogether() error {
	if l.topics == nil {
		l.topics = newTopicIndex(l.pending...)
	}
	period := l.periodOf(l.pending[0])
	period.Earliest = period.From
	for _, r := range l.pending {
		period.Earliest = min(period.Earliest, lookups.MillisOf(r.Start))
	}
	reading, err := l.clients.ReadPeriod(period, l.topics.has)
	if err != nil {
		return err
	}

	callers := newCallerTable(l.clients)
	atOnce := 1 + mostHitsAtOnce/(1+len(reading.Clients))
	for rest := l.pending; len(rest) > 0 && l.hasTime(); {
		var tallies []*tally
		for ; len(rest) > 0 && len(tallies) < atOnce; rest = rest[1:] {
			if part, ok := reading.Part(l.periodOf(rest[0])); ok && len(rest[0].BadAnswers) > 0 {
				tallies = append(tallies, newTally(rest[0], part, callers))
			}
		}
		if err := l.fill(reading, l.topics, tallies...); err != nil {
			return err
		}
		for _, t := range tallies {
			l.found[t.record] = l.listedImpact(t)
		}
	}
	return nil
}

// listedImpact counts every caller, but lists only those of the applications that a list of incidents names.
func (c *reader) listedImpact(t *tally) *Impact {
	callers := t.hitCallers()
	hit := c.hitClientsIn(t, t.ofLastApplications(callers, namedInList))
	impact := hit.impact(namedInList)
	impact.ClientCount = len(callers)
	impact.ApplicationCount = t.countApplications(callers)
	impact.Agent = AgentEffect{}
	for _, effect := range t.agentEffects() {
		impact.Agent.add(effect)
	}
	return c.keepIfSettled(t.record, hit, impact)
}

// keepIfSettled keeps an impact for the next list, if it can no longer change. It returns the impact.
func (c *reader) keepIfSettled(r *record, hit hitClients, impact *Impact) *Impact {
	if !r.End.IsZero() && c.Now.Sub(r.End) > impactSettles && !hit.unread {
		r.settledImpact.Store(impact)
	}
	return impact
}

func latestFirst(a, b Hit) int {
	switch {
	case a.endsAfter(b):
		return -1
	case b.endsAfter(a):
		return 1
	}
	return 0
}

// impact sums up by application, and lists at most limit of them. 0 means all.
func (h hitClients) impact(limit int) *Impact {
	applications := []HitApplication{}
	places := map[string]int{}
	var agent AgentEffect
	for _, client := range h.clients {
		name := applicationName(client.Caller)
		if _, known := places[name]; !known {
			places[name] = len(applications)
			applications = append(applications, HitApplication{Name: name})
		}
		application := &applications[places[name]]
		application.Clients++
		application.Hit = application.joined(client.Hit)
		application.Agent.add(client.Agent)
		agent.add(client.Agent)
	}
	return &Impact{
		ClientCount:      len(h.clients),
		ApplicationCount: len(applications),
		Applications:     slices.Clone(atMost(applications, limit)),
		Agent:            agent,
		Incomplete:       h.notFollowed || len(h.gaps) > 0 || len(h.leftOut) > 0,
	}
}

// atMost returns the start of a list. A limit of 0 means all.
func atMost[Item any](list []Item, limit int) []Item {
	if limit == 0 {
		return list
	}
	return list[:min(len(list), limit)]
}
