package chaos

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/server/history"
)

var epoch = time.Unix(1000, 0)

func truthOf(faults ...Fault) *truth {
	t := &truth{began: epoch, undone: epoch.Add(time.Minute), addrs: map[string]string{"broker-0": "real"}}
	for _, f := range faults {
		t.faults = append(t.faults, done{Fault: f, at: epoch})
	}
	return t
}

func seen(second int, addr string) sighting {
	s := sighting{asked: epoch.Add(time.Duration(second) * time.Second), writable: map[string]string{}}
	if addr != "" {
		s.writable["broker-0"] = addr
	}
	return s
}

func afterRestart(s sighting) sighting {
	s.upSince = s.asked
	return s
}

func wantWrong(t *testing.T, name string, wrong []string, want string) {
	t.Helper()
	if got := strings.Join(wrong, "\n"); !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("%s: got %q, want %q", name, got, want)
	}
}

func TestWrongRoutesAreFound(t *testing.T) {
	for name, c := range map[string]struct {
		kind      Kind
		sightings []sighting
		want      string
	}{
		"out in time":     {kind: Hang, sightings: []sighting{seen(3, "real"), seen(4, ""), seen(61, "real")}},
		"just started":    {kind: Hang, sightings: []sighting{afterRestart(seen(20, "real"))}},
		"too late":        {kind: Crash, sightings: []sighting{seen(8, "real")}, want: "still writable"},
		"back at a start": {kind: Hang, sightings: []sighting{seen(4, ""), afterRestart(seen(20, "real"))}, want: "again"},
		"drained":         {kind: Drain, sightings: []sighting{seen(1, "real")}, want: "writable"},
		"taken over":      {kind: Namesake, sightings: []sighting{seen(1, "other")}, want: "namesake"},
	} {
		wrong, _ := truthOf(Fault{Kind: c.kind}).wrongRoutes(c.sightings)
		wantWrong(t, name, wrong, c.want)
	}
}

func TestWrongIncidentsAreFound(t *testing.T) {
	hung := history.Incident{Cause: "hung", Groups: []string{"broker-0"}, End: epoch}
	open := hung
	open.End = time.Time{}
	for name, c := range map[string]struct {
		faults    []Fault
		incidents []history.Incident
		want      string
	}{
		"reported":   {faults: []Fault{{Kind: Hang}}, incidents: []history.Incident{hung}},
		"away":       {faults: []Fault{{Kind: Hang}, {Kind: NodePause}}},
		"missing":    {faults: []Fault{{Kind: Hang}}, want: "has no incident"},
		"invented":   {faults: []Fault{{Kind: NodeRestart}}, incidents: []history.Incident{hung}, want: "invented"},
		"sole topic": {faults: []Fault{{Kind: Drain}}, want: "has no incident"},
		"harmless":   {faults: []Fault{{Kind: Stop, Broker: soleCount}}},
		"never ends": {faults: []Fault{{Kind: Hang}}, incidents: []history.Incident{open}, want: "open"},
	} {
		wantWrong(t, name, truthOf(c.faults...).wrongIncidents(0, c.incidents), c.want)
	}
}

func TestSeedsRepeatAndReachEveryKind(t *testing.T) {
	kinds := map[Kind]bool{}
	for seed := range uint64(50) {
		round := Plan(seed)
		if !reflect.DeepEqual(round, Plan(seed)) {
			t.Errorf("seed %d gives two plans", seed)
		}
		for _, f := range round.Faults {
			kinds[f.Kind] = true
		}
	}
	if len(kinds) != 18 {
		t.Errorf("only these kinds were planned: %v", kinds)
	}
}
