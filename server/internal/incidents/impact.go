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

// hitClients is an incident joined with the record of clients.
type hitClients struct {
	clients     []HitClient // the last to recover first
	leftOut     []clients.LeftOut
	gaps        []query.Uncovered
	notFollowed bool // the incident does not say which answers were bad
	unread      bool // a later try may find more
}

// hitClientsOf finds the clients that held one of an incident's bad answers.
func (c *reader) hitClientsOf(r *record) (hitClients, error) {
	found := hitClients{clients: []HitClient{}, leftOut: []clients.LeftOut{}}
	if len(r.BadAnswers) == 0 {
		found.notFollowed = r.Faults[0].Cause == lifecycle.Setup
		return found, nil
	}
	topics := r.topicsThat()
	reading, err := c.clients.ReadUses(r.Start, r.lastHandedOut(), func(topic string) bool {
		_, found := slices.BinarySearch(topics, topic)
		return found
	})
	if err != nil {
		return found, err
	}

	// Several connections may be one Caller.
	byCaller := map[clients.Caller]*callerHits{}
	byClient := map[*lookups.Client]*callerHits{}
	agents := map[*lookups.Client]agentHelp{}
	for topic, uses := range reading.Topics() {
		if err := c.Pace(); err != nil {
			return found, err
		}
		answers := r.badAnswersOf(topic)
		for i := range uses {
			held, ok := heldBadly(&uses[i], answers, lookups.MillisOf(c.Now))
			if !ok {
				continue
			}
			t := byClient[uses[i].Client]
			if t == nil {
				caller := c.clients.CallerOf(uses[i].Client)
				if byCaller[caller] == nil {
					byCaller[caller] = &callerHits{badRouteHeld: held}
				}
				t = byCaller[caller]
				byClient[uses[i].Client] = t
			}
			t.add(topic, held)
			agents[uses[i].Client] = agents[uses[i].Client].joined(held.help)
		}
	}
	for client, t := range byClient {
		if c.clients.CallerOf(client).MayHaveAgent() {
			t.agent.add(agents[client].effect())
		}
	}

	for caller, t := range byCaller {
		found.clients = append(found.clients, HitClient{
			Caller:     caller,
			Hit:        t.hit(),
			Topics:     t.topics,
			TopicCount: t.topicCount,
			Agent:      t.agent,
		})
	}
	slices.SortFunc(found.clients, func(a, b HitClient) int {
		if order := latestFirst(a.Hit, b.Hit); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Language, b.Language),
			cmp.Compare(a.Version, b.Version),
			cmp.Compare(a.Identity, b.Identity), cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Namespace, b.Namespace))
	})
	found.leftOut = c.clients.LeftOutOf(reading)
	found.gaps = c.clients.ClientGaps(reading.Gaps)
	found.unread = slices.ContainsFunc(reading.Gaps, lookups.Gap.MayClose)
	return found, nil
}

// lastHandedOut returns when the node last gave a bad answer, or zero if it still does.
func (r *record) lastHandedOut() time.Time {
	last := r.Start
	for _, x := range r.BadAnswers {
		if !x.HandedOut.ended() {
			return r.End
		}
		last = query.LaterOf(last, x.HandedOut.To.Time)
	}
	return last
}

// never is the end of a bad route that is still held.
const never = lookups.Millis(1 << 62)

// badRouteHeld is a Hit in the record's own units. An incident may have half a million.
type badRouteHeld struct {
	from, until lookups.Millis
	heldSince   lookups.Millis // when an answer of this kind began
	answer      *badAnswer
	outcome     string
	help        agentHelp
}

func (h *badRouteHeld) join(other badRouteHeld) {
	if other.until > h.until {
		*h, other = other, *h
	}
	if other.answer.Held == h.answer.Held && h.heldSince == h.from {
		h.heldSince = min(h.heldSince, other.heldSince)
	}
	h.from = min(h.from, other.from)
	h.help = h.help.joined(other.help)
}

func (h *badRouteHeld) hit() Hit {
	hit := Hit{From: h.from.Time(), Held: h.answer.Held, Outcome: h.outcome}
	if h.heldSince > h.from {
		hit.HeldSince = h.heldSince.Time()
	}
	if h.until != never {
		hit.Until = h.until.Time()
	}
	return hit
}

// heldBadly returns from when to when one use of a topic held a bad answer, if it did.
func heldBadly(use *lookups.Use, answers []*badAnswer, now lookups.Millis) (all badRouteHeld, found bool) {
	// The end of a use is recorded minutes after the end of its connection, and a crash may come between the two.
	left := min(cmp.Or(use.Until, never), cmp.Or(use.Client.Closed, never))
	for i, told := range use.Told {
		for _, x := range answers {
			if !x.covers(told) {
				continue
			}
			h := badRouteHeld{
				from:    max(told.At, lookups.MillisOf(x.From)),
				until:   never,
				answer:  x,
				outcome: outcomeHolding,
			}
			h.help.had = use.Client.HadAgent(h.from)
			if i+1 < len(use.Told) {
				next := x.afterChange(use.Told[i+1])
				h.until = next.At
				h.outcome = outcomeGoodRoute
				if h.help.had {
					h.help.saved = x.savedBy(next, answers, min(left, now))
				}
			} else if left != never {
				h.until = left
				h.outcome = outcomeLeft
			}
			if back := lookups.MillisOf(x.Back); back != 0 && back < h.until {
				h.until = back
				h.outcome = outcomeBrokerBack
			}

			if end := lookups.MillisOf(x.HandedOut.To.Time); x.LostRoute && end < h.until {
				h.until = end
				h.outcome = outcomeUnrouted
			}
			h.heldSince = h.from
			switch {
			case h.until < h.from:
			case found:
				all.join(h)
			default:
				all = h
				found = true
			}
		}
	}
	return all, found
}

// callerHits is one Caller's holdings. Its topics come in order.
type callerHits struct {
	badRouteHeld
	topics     []string
	topicCount int
	lastTopic  string
	agent      AgentEffect
}

func (t *callerHits) add(topic string, held badRouteHeld) {
	t.join(held)
	if t.topicCount > 0 && t.lastTopic == topic {
		return
	}
	t.lastTopic = topic
	t.topicCount++
	if len(t.topics) < namedInList {
		t.topics = append(t.topics, topic)
	}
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
		name := cmp.Or(client.Application, client.Host)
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
