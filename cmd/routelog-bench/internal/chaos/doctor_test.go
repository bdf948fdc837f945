package chaos

import (
	"testing"
	"time"

	"github.com/routelog/routelog/server/history"
)

// checkupsOf returns a checkup for each second, in which the topic of broker 0 takes no writes from second 1 to
// starvedUntil, and doctor has the finding from second 1 to toldUntil. The repair is at second 20.
func checkupsOf(starvedUntil, toldUntil int, finding history.HealthFinding) []checkup {
	checkups := make([]checkup, 32)
	for second := range checkups {
		c := checkup{at: epoch.Add(time.Duration(second) * time.Second), answered: true}
		if second >= 1 && second <= starvedUntil {
			c.starved = []int{0}
		}
		if second >= 1 && second <= toldUntil {
			c.problems = []history.HealthFinding{finding}
		}
		checkups[second] = c
	}
	return checkups
}

func TestWrongDiagnosesAreFound(t *testing.T) {
	ofTopic := history.HealthFinding{Code: "topic_unrouted", Subject: "only-on-0"}
	ofBroker := history.HealthFinding{Code: "sends_failing", Subject: "broker-0/0"}
	ofOther := history.HealthFinding{Code: "sends_failing", Subject: "broker-1/0"}
	missed := history.HealthFinding{Code: "topic_missed", Subject: "only-on-0"}
	silent := checkupsOf(20, 0, ofTopic)
	openIncident := checkupsOf(0, 0, ofTopic)
	openIncident[5].open = "broker-0 hung"

	for name, c := range map[string]struct {
		faults   []Fault
		checkups []checkup
		want     string
	}{
		"told of the topic":  {checkups: checkupsOf(20, 29, ofTopic)},
		"told of its broker": {checkups: checkupsOf(20, 20, ofBroker)},
		"too short to tell":  {checkups: checkupsOf(9, 0, ofTopic)},
		"silent":             {checkups: silent, want: "said nothing of only-on-0 at 10s"},
		"ends too soon":      {checkups: checkupsOf(20, 15, ofTopic), want: "said nothing of only-on-0 at 16s"},
		"told of another":    {checkups: checkupsOf(20, 20, ofOther), want: "said nothing"},
		"only a miss":        {checkups: checkupsOf(20, 20, missed), want: "said nothing"},
		"ends too late":      {checkups: checkupsOf(20, 30, ofTopic), want: "still reported topic_unrouted"},
		"open incident":      {checkups: openIncident, want: "incident was open at 5s"},
		"never asked":        {checkups: checkupsOf(0, 0, ofTopic)[:25], want: "did not answer"},

		"emptied after a crash": {faults: []Fault{{Kind: Crash, At: -1}, {Kind: NodeEmptied}}, checkups: silent},
		"emptied before it": {
			faults: []Fault{{Kind: Crash, At: 1}, {Kind: NodeEmptied}}, checkups: silent, want: "said nothing",
		},
		"emptied after a hang": {
			faults: []Fault{{Kind: Hang, At: -1}, {Kind: NodeEmptied}}, checkups: silent, want: "said nothing",
		},
		"only restarted": {
			faults: []Fault{{Kind: Crash, At: -1}, {Kind: NodeRestart}}, checkups: silent, want: "said nothing",
		},
	} {
		done := truthOf(c.faults...)
		done.repaired = epoch.Add(20 * time.Second)
		wantWrong(t, name, done.judgeDoctor(0, c.checkups).wrong, c.want)
	}
}
