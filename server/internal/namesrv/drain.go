package namesrv

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/internal/drainwire"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/remoting"
)

const maxFixedTopics = 100

// askAboutDrain answers drainwire.Ask.
func (s *session) askAboutDrain(state *projections.State, f *fields, reply *remoting.Frame) {
	group := f.name(drainwire.FieldBroker)
	answer := drainwire.Answer{Registered: state.Group(group) != nil}
	_, answer.Drained = state.Drain(group)

	outcome := projections.Outcome(projections.Decide(state, projections.Drain{Group: group}))
	if refused, ok := outcome.(*event.Refused); ok {
		answer.Refusal = refused.Reason
	}
	for topic := range state.Group(group).Topics() {
		if len(answer.Fixed) < maxFixedTopics && fixesQueues(state, topic, group) {
			answer.Fixed = append(answer.Fixed, topic)
		}
	}

	var err error
	if withClients, _ := f.flag(drainwire.FieldClients); withClients && answer.Drained {
		err = findHolders(s.Lookups, state, group, time.Now(), &answer)
	}
	if err == nil {
		reply.Body, err = json.Marshal(answer)
	}
	if err != nil {
		fail(reply, remoting.SystemError, err.Error())
	}
}

// fixesQueues reports whether a topic's route lists queues of the group in a way that takes no notice of the write bit.
func fixesQueues(state *projections.State, topic, group string) bool {
	if conf, ok := state.OrderConf(topic); ok && strings.Contains(";"+conf, ";"+group+":") {
		return true
	}
	return slices.ContainsFunc(state.Mappings(topic), func(m event.Mapping) bool {
		return m.BName == group && len(m.Queues) > 0
	})
}
