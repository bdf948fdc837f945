package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/server/internal/words"
	"github.com/routelog/routelog/server/remoting"
)

// codeAutoCreate is the finding that says whether a producer could create a topic that was never seen.
const codeAutoCreate = "auto_create"

func (x builder) neverSeen() {
	x.Summary = fmt.Sprintf("%s has no route: this node has never seen it.", x.Topic)
	if first := x.First(); first > 1 {
		x.Summary = fmt.Sprintf("%s has no route, and has had none since event %d, "+
			"where the history that is kept begins.", x.Topic, first)
	}
	state := x.view.State
	origin := ownTopicOrigin(state, x.Topic)
	if origin == "" && x.askedByProxy() {
		x.find(codeProxy, true, nil, "%s", describeProxy(state, x.Topic))
		return
	}
	fault := words.TopicNameFault(x.Topic)

	sentences := []string{"No broker has registered it."}
	if origin != "" {
		sentences = append(sentences, origin)
	} else if fault != "" {
		sentences = append(sentences, fault)
	}
	if state.BrokerCount() == 0 {
		sentences = append(sentences, "This node has no broker at all.")
	} else if suggestion := x.suggestNames(origin != ""); suggestion != "" {
		sentences = append(sentences, suggestion)
	}
	x.find(codeNeverSeen, false, nil, "%s", strings.Join(sentences, " "))

	if origin == "" && fault == "" && state.BrokerCount() > 0 {
		x.find(codeAutoCreate, false, nil, "%s", describeAutoCreation(state))
	}
}

// suggestNames sets Near, and returns the sentences that offer those names. It offers no other spelling
// when the missing route has a known cause.
func (x builder) suggestNames(isOwnTopic bool) string {
	names := x.namesIn(x.view.State)
	near := names.inOtherNamespaces(x.Topic)
	reason := ""
	_, namespace, _ := splitNamespace(x.Topic)
	switch {
	case len(near) > 0 && namespace != "":
		reason = fmt.Sprintf("A client with the namespace %s puts %[1]s%% before every name. ", namespace)
	case len(near) > 0:
		reason = "It exists in a namespace, which a client must set to use it. "
	case !isOwnTopic:
		near = names.near(x.Topic)
	}
	if len(near) == 0 || x.appearsLater() {
		return ""
	}
	x.Near = near
	return reason + "Did you mean " + strings.Join(near, " or ") + "?"
}

// appearsLater reports whether the topic has a route after this moment, which shows that its name is right.
func (x builder) appearsLater() bool {
	if x.Head.State.Entries(x.Topic).Len() > 0 {
		return true
	}
	trial := x
	trial.Explanation = &Explanation{Route: x.Route}
	_ = trial.comesLater(false) // explain asks again, and reports any error
	return len(trial.Findings) > 0
}

// describeAutoCreation says whether a producer's first send would create a topic. The producer sends
// to a writable queue of the template, and the broker there copies the template if it may be inherited.
func describeAutoCreation(s *projections.State) string {
	const (
		permInherit = 1
		byHand      = "Create it with 'mqadmin updateTopic'."
	)
	template := s.Entries(projections.TemplateTopic)
	var able, unable []string
	for entry := range template.All() {
		_, hasMaster := s.Group(entry.Group).Member(event.MasterID)
		writable := entry.Perm&event.PermWrite != 0 && entry.Reported.Write > 0
		if hasMaster && writable && entry.Reported.Perm&permInherit != 0 {
			able = append(able, entry.Group)
		} else {
			unable = append(unable, entry.Group)
		}
	}
	slices.Sort(able)
	slices.Sort(unable)
	switch {
	case len(able) > 0:
		return fmt.Sprintf("%s is offered by %s, so a producer's first send can create the topic where "+
			"autoCreateTopicEnable=true. "+
			"A consumer never creates it.", projections.TemplateTopic, words.Some(able))
	case len(unable) > 0:
		return fmt.Sprintf("A producer cannot create it: %s is only on %s, where it has no master, "+
			"no write permission or no inherit permission. %s",
			projections.TemplateTopic, words.Some(unable), byHand)
	default:
		return fmt.Sprintf("A producer cannot create it: no broker offers %s, "+
			"as a broker with autoCreateTopicEnable=true does. %s", projections.TemplateTopic, byHand)
	}
}

// refusalWindow is long enough to hold an attempt by any broker that is trying to register.
const refusalWindow = 2 * time.Minute

// refusals reports the last broker that was turned away. The event log does not say what topics it had.
func (x builder) refusals() error {
	work := 0
	for e, err := range x.Paced(x.Log.ChangesBackward(x.First(), x.Seq)) {
		if err != nil {
			return err
		}
		work += query.Weigh(e)
		if work > query.MaxPageWeight || x.AsOf.Sub(e.Time) > refusalWindow {
			break
		}
		d, ok := e.Data.(*event.Refused)
		if !ok || d.Code != int32(remoting.RegisterBroker) {
			continue
		}
		if _, joined := x.view.State.Broker(d.Broker.Cluster, d.Broker.Addr); !joined {
			who := words.Sender(e)
			if d.Broker.Name != "" {
				who = words.Broker(d.Broker)
			}
			x.find(codeRefused, true, &e, "A registration from %s, which may have the topic, was refused: %s.",
				who, d.Reason)
			break
		}
	}
	return nil
}
