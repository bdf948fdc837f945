package namesrv

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/internal/drainwire"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/routes"
)

const maxHolders = 1000

// findHolders adds to an answer the clients that may hold a route that writes to a drained group.
func findHolders(recorder *lookups.Recorder, state *projections.State, group string, now time.Time, answer *drainwire.Answer) error {
	if recorder == nil {
		answer.Blind = "it keeps no record of clients (--no-clients)"
		return nil
	}
	if now.Sub(recorder.Since()) < drainwire.StockPoll {
		answer.Unsure = "it has just started, and has not heard from every client"
	}

	// TBW102 counts, since a producer sends to a new topic by its route. Nothing says which topics an absent group had.
	mayHaveWritten := func(topic string) bool {
		entry, held := state.Entries(topic).Find(group)
		return state.Group(group) == nil || held && entry.Reported.Perm&event.PermWrite != 0 || fixesQueues(state, topic, group)
	}
	reading, err := recorder.Uses(context.Background(), lookups.Period{}, mayHaveWritten)
	if err != nil {
		return err
	}

	// A client that has just hung up may be moving to another node, with the route that it has.
	recently := lookups.MillisOf(now.Add(-drainwire.StockPoll))
	for _, client := range reading.Clients {
		if client.LeftOut > 0 && (client.Closed == 0 || client.Closed > recently) {
			answer.Blind = fmt.Sprintf("a limit keeps lookups of %s out of its record", client.Host)
		}
	}

	holders := map[*lookups.Client]drainwire.Holder{}
	for topic, uses := range reading.Topics() {
		judge := topicJudge{state: state, topic: topic, fixed: fixesQueues(state, topic, group), present: map[routes.Options]lookups.Fingerprint{}}
		for i := range uses {
			use := &uses[i]
			// A Java producer that starts may ask one node for TBW102 once, and then stay with another.
			mayHaveStopped := use.Until != 0 || topic == lookups.TemplateTopic
			if mayHaveStopped && use.Last < recently || !judge.mayWrite(use) {
				continue
			}
			holder, known := holders[use.Client]
			if !known {
				holder = newHolder(use, topic)
			}
			if lookups.Routine(holder.Topic) { // it says less than any other topic
				holder.Topic = topic
			}
			holder.Topics++
			holders[use.Client] = holder
		}
	}

	all := slices.SortedFunc(maps.Values(holders), func(a, b drainwire.Holder) int {
		return cmp.Or(cmp.Compare(a.Application, b.Application), cmp.Compare(a.Host, b.Host), a.LastPoll.Compare(b.LastPoll))
	})
	answer.Holders = all[:min(len(all), maxHolders)]
	answer.MoreHolders = len(all) - len(answer.Holders)
	return nil
}

func newHolder(use *lookups.Use, topic string) drainwire.Holder {
	return drainwire.Holder{
		Application: use.Client.Application,
		Host:        use.Client.Host.String(),
		Language:    use.Client.Language,
		Version:     lookups.VersionName(use.Client.Version),
		Topic:       topic,
		LastPoll:    use.Last.Time(),
	}
}

// topicJudge judges the uses of one topic, while a group is drained.
type topicJudge struct {
	state   *projections.State
	topic   string
	fixed   bool // see fixesQueues
	present map[routes.Options]lookups.Fingerprint
}

// mayWrite errs on the safe side: only the present route is known not to write to the group.
func (j *topicJudge) mayWrite(use *lookups.Use) bool {
	told := use.Told[len(use.Told)-1]
	if told.Route == lookups.NoRoute {
		// It keeps the route that it had, if it had one. First is rounded down to a second.
		return len(use.Told) > 1 || told.At >= use.First.Add(time.Second)
	}
	if j.fixed && use.Client.Language != "GO" {
		return true
	}

	options := use.Client.Options
	present, known := j.present[options]
	if !known {
		body, _ := routes.Append(nil, j.state, j.topic, options)
		present = lookups.FingerprintOf(body)
		j.present[options] = present
	}
	return told.Route != present
}
