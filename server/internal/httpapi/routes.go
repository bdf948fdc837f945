package httpapi

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/clients"
	"github.com/routelog/routelog/server/internal/query"
)

func (a *api) newRoutes() map[string]route {
	// Each channel holds a token for each request that is in hand. Status and doctor have their own: they are asked
	// most when the other places are taken.
	statuses := make(chan struct{}, maxQueries)
	diagnoses := make(chan struct{}, maxQueries)
	queries := make(chan struct{}, maxQueries)
	streams := make(chan struct{}, maxStreams)
	jobs := make(chan struct{}, maxJobs)

	takes := strings.Fields
	const filter = "since until topic broker caller kind all admin brief "
	const clientFilter = "topic broker stale withoutAgent search application after "
	routes := map[string]route{
		"/v1/status":        {slots: statuses, serve: answer(a.status)},
		"/v1/doctor":        {params: takes("at"), slots: diagnoses, serve: answer(a.doctor)},
		"/v1/brokers":       {params: takes("at"), slots: queries, serve: answer(a.brokers)},
		"/v1/events":        {params: takes(filter + "newest after limit"), slots: queries, serve: answer(a.events)},
		"/v1/state":         {params: takes("at after limit"), slots: queries, serve: answer(a.state)},
		"/v1/topics":        {params: takes("at search after limit"), slots: queries, serve: answer(a.topics)},
		"/v1/route":         {params: takes("topic at"), slots: queries, serve: answer(a.route)},
		"/v1/explain":       {params: takes("topic at"), slots: queries, serve: answer(a.explain)},
		"/v1/diff":          {params: takes("from to after limit"), slots: queries, serve: answer(a.diff)},
		"/v1/recreate":      {params: takes("from topic broker onto after limit"), slots: queries, serve: answer(a.missing)},
		"/v1/timeline":      {params: takes("since until"), slots: queries, serve: answer(a.timeline)},
		"/v1/clients":       {params: takes(clientFilter + "at limit"), slots: queries, serve: answer(a.clients)},
		"/v1/misses":        {params: takes("since topic routine limit"), slots: queries, serve: answer(a.misses)},
		"/v1/usage":         {params: takes("at unused all broker brief after limit"), slots: queries, serve: answer(a.usage)},
		"/v1/drain":         {params: takes("broker"), slots: queries, serve: answer(a.previewDrain)},
		"/v1/incidents":     {params: takes("since until limit"), slots: queries, serve: answer(a.incidents)},
		"/v1/incident":      {params: takes("id limit markdown"), slots: queries, serve: answer(a.incident)},
		"/v1/tables":        {params: takes("at"), slots: queries, serve: a.tables},
		"/v1/events/stream": {params: takes(filter + "after last limit once"), slots: streams, serve: a.follow},
		"/v1/verify":        {params: takes("hash"), slots: jobs, serve: a.verify},
		"/v1/backup":        {slots: jobs, serve: a.backup},
		"/v1/openapi.yaml":  {slots: queries, serve: contract},
	}

	// A request for the fleet waits for other nodes, so it has places of its own. Otherwise nodes that are all asked
	// at once would hold the places that they need from each other.
	fleetSlots := map[chan struct{}]chan struct{}{}
	for path, serve := range a.fleetHandlers() {
		own := routes[path]
		if fleetSlots[own.slots] == nil {
			fleetSlots[own.slots] = make(chan struct{}, cap(own.slots))
		}
		own.params = append(own.params, "fleet")
		own.fleet = &route{slots: fleetSlots[own.slots], serve: serve}
		routes[path] = own
	}
	return routes
}

func (a *api) status(ctx context.Context, _ *request) (*history.Status, error) {
	return a.History.Status(ctx)
}

func (a *api) doctor(ctx context.Context, r *request) (*history.Diagnosis, error) {
	return a.History.Diagnose(ctx, r.At)
}

func (a *api) brokers(ctx context.Context, r *request) (*history.Brokers, error) {
	return a.History.Brokers(ctx, r.At)
}

func (a *api) events(ctx context.Context, r *request) (*history.Events, error) {
	return a.History.Events(ctx, r.Filter, r.Page)
}

func (a *api) state(ctx context.Context, r *request) (*history.State, error) {
	return a.History.State(ctx, r.At, r.Page)
}

func (a *api) topics(ctx context.Context, r *request) (*history.Topics, error) {
	return a.History.Topics(ctx, r.At, r.Search, r.Page)
}

func (a *api) route(ctx context.Context, r *request) (*history.Route, error) {
	return a.History.Route(ctx, r.Topic, r.At)
}

func (a *api) explain(ctx context.Context, r *request) (*history.Explanation, error) {
	return a.History.Explain(ctx, r.Topic, r.At)
}

func (a *api) diff(ctx context.Context, r *request) (*history.Diff, error) {
	return a.History.Diff(ctx, r.From, r.To, r.Page)
}

func (a *api) missing(ctx context.Context, r *request) (*history.Missing, error) {
	return a.History.Missing(ctx, query.MissingQueryOf(r.Params))
}

func (a *api) timeline(ctx context.Context, r *request) (*history.Timeline, error) {
	return a.History.Timeline(ctx, r.Since, r.Until)
}

func (a *api) clients(ctx context.Context, r *request) (*history.Clients, error) {
	return a.History.Clients(ctx, clients.ClientQueryOf(r.Params))
}

func (a *api) misses(ctx context.Context, r *request) (*history.Misses, error) {
	return a.History.Misses(ctx, clients.MissQueryOf(r.Params))
}

func (a *api) usage(ctx context.Context, r *request) (*history.Usage, error) {
	return a.History.Usage(ctx, clients.UsageQueryOf(r.Params))
}

func (a *api) incidents(ctx context.Context, r *request) (*history.Incidents, error) {
	return a.History.Incidents(ctx, r.incidentQuery())
}

func (a *api) incident(ctx context.Context, r *request) (*history.IncidentReport, error) {
	report, err := a.History.Incident(ctx, r.Incident, r.Limit)
	if err == nil && r.Markdown {
		report.Markdown = report.PostMortem(time.UTC)
	}
	return report, err
}

func contract(w http.ResponseWriter, r *request) error {
	return r.reply(w, "application/yaml", openAPI)
}

// answer serves a question whose answer is one JSON document.
func answer[Answer any](ask func(context.Context, *request) (Answer, error)) handler {
	return func(w http.ResponseWriter, r *request) error {
		ctx, cancel := context.WithTimeout(r.Context(), queryTimeout)
		defer cancel()
		result, err := ask(ctx, r)
		if err != nil {
			return err
		}
		return r.replyJSON(w, result)
	}
}

func (a *api) tables(w http.ResponseWriter, r *request) error {
	ctx, cancel := context.WithTimeout(r.Context(), queryTimeout)
	defer cancel()
	tables, moment, err := a.History.Tables(ctx, r.At)
	if err != nil {
		return err
	}
	header, err := json.Marshal(moment)
	if err != nil {
		return err
	}
	w.Header().Set("Routelog-Moment", string(header))
	return r.reply(w, "application/octet-stream", tables.Append(nil))
}

func (a *api) backup(w http.ResponseWriter, r *request) error {
	w.Header().Set("Content-Type", "application/octet-stream")
	body := &begunWriter{deadlineWriter: deadlineWriter{w}}
	err := a.History.Backup(r.Context(), body)
	if err != nil && body.begun {
		a.Logger.Warn("backup broken off", "caller", r.RemoteAddr, "error", err)
		panic(http.ErrAbortHandler) // so that half a backup cannot pass for a whole one
	}
	return err
}

// begunWriter knows whether a reply has begun.
type begunWriter struct {
	deadlineWriter
	begun bool
}

func (w *begunWriter) Write(p []byte) (int, error) {
	w.begun = true
	return w.deadlineWriter.Write(p)
}
