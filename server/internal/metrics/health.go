package metrics

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/health"
)

// MaxBrokers is how many brokers get series of their own.
const MaxBrokers = 2000

func (s scrape) findings(report health.Report) {
	for _, t := range report.Tallies {
		s.gauge("routelog_findings", "Findings of routelog doctor, by code and severity.", float64(t.Count),
			label{"code", t.Code}, label{"severity", string(t.Severity)})
	}

	// A subject can have several findings of one code, and a series that is sent twice fails the scrape.
	sent := map[[3]label]bool{}
	for _, f := range report.Findings {
		labels := [...]label{{"code", f.Code}, {"severity", string(f.Severity)}, {"subject", f.Subject}}
		if !sent[labels] {
			sent[labels] = true
			s.gauge("routelog_finding_active", "1 for each subject that routelog doctor lists.", 1, labels[:]...)
		}
	}

	s.gauge("routelog_groups_masterless", "Broker groups that have no master.", float64(report.Count(health.Masterless)))
	s.gauge("routelog_groups_wiped", "Broker groups whose write permission is wiped.", float64(report.Count(health.Wiped)))
	s.gauge("routelog_groups_drained", "Broker groups that are drained, whether they are registered or away.",
		float64(report.Count(health.Drained)))
	s.gauge("routelog_name_clashes", "Broker names that more than one cluster has registered.",
		float64(report.Count(health.Clash)))
}

func (s scrape) brokerTotals(brokers []health.Broker) {
	var masters, slaves, recovered, borrowed float64
	var silence time.Duration
	for _, b := range brokers {
		if b.Loss != nil {
			continue
		}
		masters += oneIf(b.ID == event.MasterID)
		slaves += oneIf(b.ID != event.MasterID)
		recovered += oneIf(b.Recovered)
		borrowed += oneIf(b.Borrowed)
		silence = max(silence, b.Unheard)
	}
	const byRole = "Brokers that hold a lease, by role."
	s.gauge("routelog_brokers", byRole, masters, label{"role", "master"})
	s.gauge("routelog_brokers", byRole, slaves, label{"role", "slave"})
	s.gauge("routelog_brokers_recovered", "Brokers that were recovered and have not been heard from since.", recovered)
	s.gauge("routelog_brokers_borrowed", "Brokers that this node does not hear, and borrows from a peer.", borrowed)
	s.gauge("routelog_broker_silence_max_seconds", "The longest that any routed broker has been silent.",
		silence.Seconds())
}

// eachBroker sends the series of single brokers. If there are too many, those in trouble come first.
func (s scrape) eachBroker(brokers []health.Broker) {
	brokers = slices.Clone(brokers)
	slices.SortStableFunc(brokers, func(a, b health.Broker) int { return cmp.Compare(urgency(b), urgency(a)) })
	kept := brokers[:min(len(brokers), MaxBrokers)]
	s.gauge("routelog_brokers_omitted", "Brokers that have no series of their own, because there are too many.",
		float64(len(brokers)-len(kept)))

	sent := map[[4]label]bool{}
	for _, b := range kept {
		// Prometheus is often set up to add a label named "cluster" of its own.
		labels := [...]label{
			{"broker_cluster", b.Cluster},
			{"broker", b.Name},
			{"id", strconv.FormatInt(b.ID, 10)},
			{"addr", b.Addr},
		}
		if sent[labels] {
			continue
		}
		sent[labels] = true
		s.gauge("routelog_broker_up", "1 for a routed broker, and 0 for a lost broker.", oneIf(b.Loss == nil), labels[:]...)
		s.gauge("routelog_broker_silent_seconds", "How long this node has listened for the broker and not heard it.",
			b.Unheard.Seconds(), labels[:]...)
	}
}

func urgency(b health.Broker) int {
	switch {
	case b.Loss != nil:
		return 2
	case b.Silent:
		return 1
	}
	return 0
}
