package fleet

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/server/history"
)

// listedIncidents is a node that had no time to read its clients.
type listedIncidents struct {
	history.History
	incidents []history.Incident
}

func (h listedIncidents) Incidents(context.Context, history.IncidentQuery) (*history.Incidents, error) {
	return &history.Incidents{Incidents: h.incidents}, nil
}

// fault is an incident of broker a between two seconds of a story. An end of 0 means that it goes on.
func fault(start, end int64) history.Incident {
	incident := history.Incident{Start: time.Unix(start, 0), Groups: []string{"a"}}
	if end > 0 {
		incident.End = time.Unix(end, 0)
	}
	return incident
}

func TestWhichIncidentsAreOne(t *testing.T) {
	type list = []history.Incident
	for name, c := range map[string]struct {
		one, two list
		want     []string // the newest first
	}{
		"three faults, the first leaving a topic unrouted": {
			one:  list{fault(600, 630), fault(300, 330), fault(10, 0)},
			two:  list{fault(601, 631), fault(299, 329), fault(11, 0)},
			want: []string{"600 [1 2]", "299 [1 2]", "10 [1 2]"},
		},
		"one node was away for the first": {
			one:  list{fault(300, 330), fault(10, 0)},
			two:  list{fault(299, 329)},
			want: []string{"299 [1 2]", "10 [1]"},
		},
		"one after the other": {
			one:  list{fault(10, 20)},
			two:  list{fault(30, 40)},
			want: []string{"30 [2]", "10 [1]"},
		},
	} {
		one := &Member{Name: "1", History: listedIncidents{incidents: c.one}}
		two := &Member{Name: "2", History: listedIncidents{incidents: c.two}}
		for _, nodes := range []Fleet{{one, two}, {two, one}} {
			merged, err := nodes.Incidents(t.Context(), history.IncidentQuery{})
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, incident := range merged.Incidents {
				got = append(got, fmt.Sprint(incident.Start.Unix(), " ", incident.Nodes))
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
		}
	}
}
