// Package local puts together the parts that answer from a node's own store.
package local

import (
	"time"

	"github.com/routelog/routelog/server/internal/clients"
	"github.com/routelog/routelog/server/internal/explain"
	"github.com/routelog/routelog/server/internal/incidents"
	"github.com/routelog/routelog/server/internal/monitor"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/server/internal/timeline"
)

// History implements history.History. Each part has some of the methods.
type History struct {
	*query.Source
	*monitor.Doctor
	*clients.Record
	*explain.Explainer
	*incidents.Index
	*timeline.Drawer
}

// New returns the History of an event log and a record of clients.
// forgetAfter is how long a lost broker is reported.
func New(events *query.Source, record *clients.Record, forgetAfter time.Duration) *History {
	doctor := monitor.NewDoctor(events, record, forgetAfter)
	return &History{
		Source:    events,
		Doctor:    doctor,
		Record:    record,
		Explainer: explain.New(events, doctor, record),
		Drawer:    timeline.New(events),
		Index:     incidents.New(events, record, forgetAfter),
	}
}
