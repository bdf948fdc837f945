package incidents

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/monitor"
)

// Whatever happens, a topic that took writes and does not now is in a finding, and no incident is open while
// doctor is content.
func TestDoctorAgreesWithTheTablesAndTheIncidents(t *testing.T) {
	t.Parallel()
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 2))
			n := newNode(t)
			h := n.start()
			doctor := monitor.NewDoctor(h.events, h.clients, followedFor)
			tookWrites := map[string]bool{}
			deleted := map[string]bool{}

			for range 25 {
				command := n.randomCommand(r)
				for r.IntN(3) > 0 && n.store.Head().State.BrokerCount() > 1 && isRegistration(command) {
					command = n.randomCommand(r)
				}
				n.do(command)
				diagnosis, err := doctor.Diagnose(t.Context(), "")
				check(t, err)

				for i := range 5 {
					topic := fmt.Sprint("topic-", i)
					service := lifecycle.ServiceOf(n.store.Head().State, topic)
					served := service == lifecycle.Served
					if d, ok := command.(projections.DeleteTopic); ok && d.Topic == topic {
						deleted[topic] = true
					} else if deleted[topic] && service != lifecycle.Unrouted { // it is a new topic
						deleted[topic] = false
						tookWrites[topic] = false
					}
					reported := slices.ContainsFunc(diagnosis.Findings, func(f health.Finding) bool {
						isOutcome := f.Code == health.TopicUnrouted || f.Code == health.TopicUnwritable
						return isOutcome && slices.Contains(f.Topics, topic)
					})
					if served && reported || !served && tookWrites[topic] && !reported {
						t.Fatalf("%s: served %v, reported %v\n%s", topic, served, reported, n.story(diagnosis))
					}
					tookWrites[topic] = tookWrites[topic] || served
				}
				content := !slices.ContainsFunc(diagnosis.Findings, func(f health.Finding) bool {
					// These brokers send no heartbeats, and return often.
					return f.Severity != health.Info && f.Code != health.Silent && f.Code != health.Flapping
				})
				for _, in := range n.list(h) {
					if in.End.IsZero() && content {
						t.Fatalf("doctor is content, and this is open: %s\n%s", in.Summary, n.story(diagnosis))
					}
				}
			}
		})
	}
}

// story returns the events, and the findings after them.
func (n *node) story(d *monitor.Diagnosis) string {
	var lines []string
	for e, err := range n.store.Log().Changes(1, n.store.Head().Position.Seq) {
		check(n.tb, err)
		lines = append(lines, lifecycle.Summarize(e))
	}
	for _, f := range d.Findings {
		lines = append(lines, fmt.Sprintf("  %s %s: %s", f.Severity, f.Code, f.Text))
	}
	return strings.Join(lines, "\n")
}

func isRegistration(c projections.Command) bool {
	_, is := c.(projections.Register)
	return is
}
