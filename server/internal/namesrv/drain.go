package namesrv

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/drainwire"
	"github.com/routelog/routelog/server/remoting"
)

// askAboutDrain answers drainwire.Ask.
func (s *session) askAboutDrain(state *projections.State, req *remoting.Frame, f *fields, reply *remoting.Frame) {
	group := f.name(drainwire.FieldBroker)
	answer := drainwire.Answer{Registered: state.Group(group) != nil}
	_, answer.Drained = state.Drain(group)
	if s.ReachedPeers != nil {
		answer.Peers = s.ReachedPeers()
	}

	outcome := projections.Outcome(projections.Decide(state, projections.Drain{Group: group}))
	if refused, ok := outcome.(*event.Refused); ok {
		answer.Refusal = refused.Reason
	}

	var err error
	if withClients, _ := f.flag(drainwire.FieldClients); !withClients {
		s.nameTopics(state, group, &answer)
	} else if answer.Drained {
		err = s.findHolders(state, group, req.Body, &answer)
	}
	if err == nil {
		reply.Body, err = json.Marshal(answer)
	}
	if err != nil {
		fail(reply, remoting.SystemError, err.Error())
	}
}

func (s *session) findHolders(state *projections.State, group string, body []byte, answer *drainwire.Answer) error {
	const maxBody = 64 * drainwire.MaxProxies
	var question drainwire.Question
	if len(body) > maxBody {
		return fmt.Errorf("the body has %d bytes, over the limit of %d", len(body), maxBody)
	}
	if len(body) > 0 {
		if err := json.Unmarshal(body, &question); err != nil {
			return fmt.Errorf("the body is no list of proxies: %w", err)
		}
	}
	search := holderSearch{state: state, group: group, now: time.Now(), proxies: question.Proxies}
	return search.run(s.Lookups, answer)
}

// nameTopics names the topics whose producers ignore a drain, and those whose order it disturbs.
func (s *session) nameTopics(state *projections.State, group string, answer *drainwire.Answer) {
	for topic, entry := range state.EntriesOf(group) {
		switch {
		case fixesQueues(state, topic, group):
			answer.Fixed = append(answer.Fixed, topic)
		case !entry.Reported.Writable():
		case projections.OwnTopic(topic, &state.Group(group).Group):
		case state.MayBeOrdered(topic) || projections.IsExempt(s.Exempt, topic):
			answer.KeysMove = append(answer.KeysMove, topic)
		}
	}
	for _, list := range []*[]string{&answer.Fixed, &answer.KeysMove} {
		slices.Sort(*list)
		answer.MoreTopics = answer.MoreTopics || len(*list) > drainwire.MaxTopics
		*list = (*list)[:min(len(*list), drainwire.MaxTopics)]
	}
}

// fixesQueues reports whether a topic's route lists queues of the group in a way that takes no notice of the write bit.
func fixesQueues(state *projections.State, topic, group string) bool {
	return inOrderConf(state, topic, group) || hasStaticQueues(state, topic, group)
}

func inOrderConf(state *projections.State, topic, group string) bool {
	conf, ok := state.OrderConf(topic)
	return ok && strings.Contains(";"+conf, ";"+group+":")
}

func hasStaticQueues(state *projections.State, topic, group string) bool {
	return slices.ContainsFunc(state.Mappings(topic), func(m event.Mapping) bool {
		return m.BName == group && len(m.Queues) > 0
	})
}
