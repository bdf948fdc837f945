package incidents

import "github.com/routelog/routelog/server/internal/lifecycle"

// followTopics finds the topics that stopped taking writes at an event, and those that recovered.
func (t *tracker) followTopics(s *step) {
	if len(s.Faults) == 0 && len(t.hurt) == 0 {
		return
	}
	type beginning struct {
		fault   *openFault
		service lifecycle.Service
	}
	begun := map[beginning]*topicOutage{}
	added := map[string]*openFault{} // by group
	blame := func(faults []lifecycle.Fault) (last *openFault) {
		for _, f := range faults {
			if added[f.Broker.Name] == nil {
				added[f.Broker.Name] = t.addFault(s, f)
			}
			last = added[f.Broker.Name]
		}
		return last
	}
	isDeletion := lifecycle.EntryLossOf(s.Event).IsDeletion()

	for topic, service := range s.Services(t.isHurt) {
		earlier := t.hurt[topic]
		var fault *openFault
		switch {
		case earlier == nil:
			fault = blame(s.FaultsBehind(topic))
		case earlier.Answer.Held == string(service):
			continue
		case isDeletion && service == lifecycle.Unrouted:
			// The deletion is an incident of its own. It is not the fault of what came before.
			t.endOutage(s, topic, true)
			fault = blame(s.Faults[:1])
		default:
			t.endOutage(s, topic, false)
			fault = earlier.fault
		}
		if fault == nil || service == lifecycle.Served {
			continue
		}

		key := beginning{fault: fault, service: service}
		if begun[key] == nil {
			answer := badAnswer{Held: string(service), HandedOut: span{From: pointOf(s.Event)}, From: s.Time.UTC()}
			begun[key] = &topicOutage{Answer: answer, fault: fault}
			fault.Hurt = append(fault.Hurt, begun[key])
		}
		begun[key].Open.add(topic)
		t.hurt[topic] = begun[key]
		fault.incident.Unresolved++
	}
}

func (t *tracker) isHurt(topic string) bool { return t.hurt[topic] != nil }

func (t *tracker) endOutage(s *step, topic string, deleted bool) {
	outage := t.hurt[topic]
	outage.recover(topic, pointOf(s.Event), deleted)
	delete(t.hurt, topic)
	outage.fault.incident.Unresolved--
	outage.fault.incident.addStep(s.Event)
}
