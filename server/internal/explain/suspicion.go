package explain

import (
	"fmt"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/monitor"
	"github.com/routelog/routelog/server/internal/words"
)

func isSuspicion(f health.Finding) bool {
	return f.Code == health.Suspect || f.Code == health.SuspectWritable || f.Code == health.SendsFailing
}

// suspicions gives each suspect master of the route one finding, which says what became of its entry, and why.
func (x builder) suspicions(j *monitor.Judgement) error {
	for suspicion := range j.State.Suspicions() {
		group := suspicion.Broker.Name
		entry, inRoute := j.State.Entries(x.Topic).Find(group)
		if !inRoute {
			continue
		}
		cause, err := x.Latest(x.Seq, group, func(e event.Event) bool {
			d, ok := e.Data.(*event.Suspected)
			return ok && !d.Revised && d.Broker == suspicion.Broker
		})
		if err != nil {
			return err
		}
		text := fmt.Sprintf("%s is suspect: it fails its probes (%s). %s",
			words.Broker(suspicion.Broker), suspicion.Cause, describeVerdict(entry, j.State.Verdict(x.Topic, group),
				suspicion.Restraint))

		worst := slices.IndexFunc(j.Findings, func(f health.Finding) bool { return isSuspicion(f) && f.Group == group })
		if worst >= 0 {
			x.retell(j.Findings[worst], cause, text)
		} else {
			// Health reports its whole cluster instead.
			x.find(health.Suspect, true, cause, "%s", text)
		}
	}
	return nil
}

// whyLeftWritable holds the verdicts that spare an entry.
var whyLeftWritable = map[projections.Verdict]string{
	projections.VerdictLastWritable: "no healthy broker takes this topic's writes",
	projections.VerdictOrdered: "the topic is ordered or static, " +
		"and a shorter list of queues would move its sharding keys",
	projections.VerdictOrderUnknown: "the topic may be ordered: a broker's compressed registration does not say",
	projections.VerdictExempt:       "the topic matches --failover-exempt",
}

func describeVerdict(entry event.Entry, verdict projections.Verdict, restraint event.Restraint) string {
	const observes = "This node only observes, so the route is unchanged. With --failover on, "
	reason := whyLeftWritable[verdict]
	switch {
	case entry.Withheld:
		return "It is taken out of writes, so producers skip it. Consumers keep their queues."
	case verdict == projections.VerdictNone:
		return "That changes nothing in this route."
	case restraint == event.RestraintObserve && reason != "":
		return observes + "it would stay writable too, because " + reason + "."
	case restraint == event.RestraintObserve:
		return observes + "it would be taken out of writes."
	case reason != "":
		return "It stays writable, because " + reason + "."
	case restraint == event.RestraintMajority:
		return "It stays writable, because " + lifecycle.MostMastersFail + "."
	}
	return "It is writable at this event only, which is one step of a larger change."
}
