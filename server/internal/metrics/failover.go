package metrics

import (
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/probe"
)

func (s scrape) suspicions(state *projections.State) {
	byRestraint := map[event.Restraint]float64{}
	for suspicion := range state.Suspicions() {
		byRestraint[suspicion.Restraint]++
	}
	const name = "routelog_masters_suspect"
	const help = "Suspect masters, by what this node does about them."
	s.gauge(name, help, byRestraint[""], label{"action", "withhold"})
	s.gauge(name, help, byRestraint[event.RestraintObserve], label{"action", "observe"})
	s.gauge(name, help, byRestraint[event.RestraintMajority], label{"action", "majority"})
}

func (s scrape) probes(status probe.Status) {
	if status.Mode == "" {
		return
	}
	s.gauge("routelog_masters_probed", "Masters that this node probes.", float64(status.Probed))
	s.gauge("routelog_masters_failing", "Probed masters that have given no good answer for --suspect-after.",
		float64(status.Failing))
	s.gauge("routelog_masters_unprobed", "Masters that failover does not cover.", float64(len(status.Unprobed)))
	const help = "Probes of masters, by their result."
	s.counter("routelog_probes_total", help, float64(status.Good), label{"result", "good"})
	s.counter("routelog_probes_total", help, float64(status.Failed), label{"result", "failed"})
}
