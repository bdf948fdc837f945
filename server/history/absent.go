package history

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/remoting"
)

func (x explainer) neverSeen() {
	x.Summary = fmt.Sprintf("%s has no route: this node has never seen it.", x.Topic)
	if first := x.first(); first > 1 {
		x.Summary = fmt.Sprintf("%s has no route, and has had none since event %d, where the history that is kept begins.", x.Topic, first)
	}
	x.Near = nearNames(x.view.state, x.Topic)
	hint := ""
	if x.view.state.BrokerCount() == 0 {
		hint = " This node has no broker at all."
	} else if len(x.Near) > 0 {
		hint = " Did you mean " + strings.Join(x.Near, " or ") + "?"
	}
	x.find(codeNeverSeen, false, nil, "No broker has registered it.%s", hint)
}

// refusalWindow is long enough to hold an attempt by any broker that is trying to register.
const refusalWindow = 2 * time.Minute

// refusals reports the last broker that was turned away. The log does not say what topics it had.
func (x explainer) refusals() error {
	work := 0
	for e, err := range x.paced(x.log.ChangesBackward(x.first(), x.Seq)) {
		if err != nil {
			return err
		}
		if work += weigh(e); work > maxPageWeight || x.AsOf.Sub(e.Time) > refusalWindow {
			break
		}
		d, ok := e.Data.(*event.Refused)
		if !ok || d.Code != int32(remoting.RegisterBroker) {
			continue
		}
		if _, joined := x.view.state.Broker(d.Broker.Cluster, d.Broker.Addr); !joined {
			who := sender(e)
			if d.Broker.Name != "" {
				who = label(d.Broker)
			}
			x.find(codeRefused, true, &e, "A registration from %s, which may have the topic, was refused: %s.", who, d.Reason)
			break
		}
	}
	return nil
}

// nearNames returns the few topics that someone who typed this name most likely meant.
func nearNames(s *projections.State, name string) []string {
	const most = 3
	name = strings.ToLower(strings.TrimSpace(name))
	limit := min(1+len(name)/3, 4)
	byDistance := make([][]string, limit+2)
	for topic := range s.Topics("") {
		lower, distance := strings.ToLower(topic), limit+1
		if gap := len(lower) - len(name); max(gap, -gap) <= limit {
			distance = min(distance, levenshtein.ComputeDistance(name, lower))
		}
		if (distance <= limit || strings.Contains(lower, name)) && len(byDistance[distance]) < most {
			byDistance[distance] = append(byDistance[distance], topic)
		}
	}
	near := slices.Concat(byDistance...)
	return append([]string{}, near[:min(most, len(near))]...)
}
