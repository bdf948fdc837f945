package incidents

import (
	"fmt"
	"time"

	"github.com/routelog/routelog/server/internal/clients"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/words"
)

// agentTakes is the longest that an agent needs to fetch a changed route. A later lookup was the client's own poll.
const agentTakes = 5 * time.Second

// AgentEffect says which of the connections that were hit had the agent, and what it saved them.
type AgentEffect struct {
	clients.AgentCount
	// Helped counts the agents that fetched a route which wrote to another broker, before the faulty one was back.
	Helped int `json:"helped"`
	// EstimatedSavedMs is the sum over those: how much longer each would have waited, on average, for a stock poll.
	EstimatedSavedMs int64 `json:"estimatedSavedMs"`
}

// agentHelp is what the agent did for one Java connection.
type agentHelp struct {
	had   bool
	saved time.Duration // the most on any of its topics
}

func (h agentHelp) joined(other agentHelp) agentHelp {
	return agentHelp{had: h.had || other.had, saved: max(h.saved, other.saved)}
}

func (h agentHelp) effect() (effect AgentEffect) {
	effect.JavaConnections = 1
	if h.had {
		effect.Agents = 1
	}
	if h.saved > 0 {
		effect.Helped = 1
		effect.EstimatedSavedMs = h.saved.Milliseconds()
	}
	return effect
}

func (e *AgentEffect) add(other AgentEffect) {
	e.Add(other.AgentCount)
	e.Helped += other.Helped
	e.EstimatedSavedMs += other.EstimatedSavedMs
}

// savedBy estimates how much longer a stock client would have held a bad answer than one that was told next.
// The answers are all that were bad for the topic. Nothing counts after until.
func (x *timedAnswer) savedBy(next lookups.Told, answers []*timedAnswer, until lookups.Millis) time.Duration {
	// A producer with no write queue asks at every send, and one that is told of no route keeps the route that it has.
	if x.Group == "" || next.Route == lookups.NoRoute || !x.HandedOut.ended() {
		return 0
	}
	changed := min(x.end, next.At)
	until = min(until, changed.Add(lookups.PollInterval))
	if x.back != 0 {
		until = min(until, x.back)
	}
	for _, other := range answers {
		if other.covers(next) { // the new route was bad too, from then on
			until = min(until, other.from)
		}
	}
	if until <= next.At || next.At > changed.Add(agentTakes) {
		return 0
	}

	// The poll may come at any time in its interval. So each moment counts by the chance that it has not yet come.
	middle := float64(next.At+until)/2 - float64(changed)
	stillWaiting := 1 - middle/float64(lookups.PollInterval.Milliseconds())
	return time.Duration(float64(until-next.At)*stillWaiting) * time.Millisecond
}

func (e AgentEffect) savedEach() string {
	return words.Lasting(time.Duration(e.EstimatedSavedMs/int64(e.Helped)) * time.Millisecond)
}

// String is for a cell of a table: "2 of 3, saved about 15s".
func (e AgentEffect) String() string {
	if e.Helped == 0 {
		return e.AgentCount.String()
	}
	return e.AgentCount.String() + ", saved about " + e.savedEach()
}

// Summary says who had the agent, and what it saved them.
func (e AgentEffect) Summary() string {
	had := fmt.Sprintf("%d of %s had it.", e.Agents, words.Count(e.JavaConnections, "Java connection"))
	if e.Helped == 0 {
		return had + " It is not known to have saved any time."
	}
	return fmt.Sprintf("%s By estimate, it saved %s about %s on a bad route.",
		had, words.Count(e.Helped, "connection"), e.savedEach())
}

const agentNotKnown = "Exactly what the agent saved. The estimate is the average wait for a stock client's poll, " +
	"0 to 30 s after the route changed. It counts no time after the broker was back, and none that is yet to come. " +
	"The agent saves nothing before the route changes, or for a topic that has no other broker."
