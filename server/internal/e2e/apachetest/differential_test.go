//go:build apache && unix

package apachetest

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/remoting"
)

var (
	seed     = flag.Uint64("seed", 1, "seed of the differential test's first episode")
	requests = flag.Int("requests", 20_000, "random requests whose replies the differential test compares")
)

const mostFailures = 5

// TestSameRepliesAsApache plays episodes of random requests to both NameServers and compares every
// reply. What may differ is in differences_test.go.
func TestSameRepliesAsApache(t *testing.T) {
	t.Parallel()
	d := newDuel(t)
	episodes, failures := uint64(0), 0
	for ; d.compared < *requests; episodes++ {
		steps, err := d.play(*seed+episodes, nil)
		if err == nil {
			continue
		}
		compared := d.compared
		steps, err = d.shrink(*seed+episodes, steps, err)
		d.compared = compared
		var lines strings.Builder
		for _, s := range steps {
			fmt.Fprintf(&lines, "  %v\n", s)
		}
		t.Errorf("after %d requests, the episode with -seed=%d differs. Its shortest form:\n%s%v", compared, *seed+episodes, &lines, err)
		if failures++; failures == mostFailures {
			return
		}
	}

	t.Logf("%d episodes, %d random requests and %d more to compare the tables; %d steps skipped", episodes, d.compared, d.audits, d.skipped)
	for _, what := range slices.Sorted(maps.Keys(d.tally)) {
		t.Logf("%8d %s", d.tally[what], what)
	}
	if *requests >= 20_000 {
		checkCoverage(t, d)
	}
}

// checkCoverage fails if a change to the generator or the allowances has made the test toothless.
func checkCoverage(t *testing.T, d *duel) {
	want := []string{"103 answered 1", "105 answered 1", "105 answered 17", "101 answered 22", "206 answered 1", "318 answered 16",
		"103 naming a master", "322 unchanged", "close", "route with zoneName", "route with orderTopicConf",
		"route with topicQueueMappingByBroker", "route with a filter server", "identical route of 12 groups or more"}
	for _, code := range []remoting.Code{100, 101, 102, 103, 104, 105, 106, 205, 206, 216, 217, 219, 224, 304, 311, 312, 313, 318, 319, 322, 327, 901, 904} {
		want = append(want, fmt.Sprintf("%d answered 0", code))
	}
	for _, pair := range neutralSwitches() {
		if pair.Key != "waitSecondsForService" {
			want = append(want, "319 with "+pair.Key+"=true", "319 with "+pair.Key+"=false")
		}
	}
	for _, what := range want {
		if d.tally[what] == 0 {
			t.Errorf("never compared: %s", what)
		}
	}
	if d.skipped*20 > d.compared {
		t.Errorf("%d steps were skipped for %d compared", d.skipped, d.compared)
	}
}

// shrink drops runs of steps, then single ones, for as long as the servers still differ.
func (d *duel) shrink(seed uint64, steps []step, failure error) ([]step, error) {
	keep := make([]int, len(steps))
	for i := range keep {
		keep[i] = i
	}
	for run := len(keep) / 2; run > 0; {
		before := len(keep)
		for end := len(keep); end > 0; end -= run {
			fewer := slices.Concat(keep[:max(0, end-run)], keep[end:])
			if played, err := d.play(seed, fewer); len(fewer) > 0 && err != nil {
				keep, steps, failure = fewer, played, err
			}
		}
		if run > 1 || len(keep) == before {
			run /= 2
		}
	}
	return steps, failure
}
