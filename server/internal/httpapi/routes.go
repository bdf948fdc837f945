package httpapi

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/routelog/routelog/server/history"
)

func (a *api) newRoutes() map[string]route {
	h := a.History
	queries, streams, jobs := make(chan struct{}, maxQueries), make(chan struct{}, maxStreams), make(chan struct{}, maxJobs)
	const filter = "since until topic broker kind all "
	takes := strings.Fields
	return map[string]route{
		// Status has slots of its own: it is asked for most when the rest are taken.
		"/v1/status": {nil, make(chan struct{}, maxQueries), answer(func(ctx context.Context, _ *request) (*history.Status, error) {
			return h.Status(ctx)
		})},
		// Like status, the doctor is asked most when the other slots are taken.
		"/v1/doctor": {takes("at"), make(chan struct{}, maxQueries), answer(func(ctx context.Context, r *request) (*history.Diagnosis, error) {
			return h.(history.Doctor).Diagnose(ctx, r.at)
		})},
		"/v1/brokers": {takes("at"), queries, answer(func(ctx context.Context, r *request) (*history.Brokers, error) {
			return h.Brokers(ctx, r.at)
		})},
		"/v1/events": {takes(filter + "newest after limit"), queries, answer(func(ctx context.Context, r *request) (*history.Events, error) {
			return h.Events(ctx, r.filter, r.page)
		})},
		"/v1/state": {takes("at after limit"), queries, answer(func(ctx context.Context, r *request) (*history.State, error) {
			return h.State(ctx, r.at, r.page)
		})},
		"/v1/topics": {takes("at search after limit"), queries, answer(func(ctx context.Context, r *request) (*history.Topics, error) {
			return h.Topics(ctx, r.at, r.search, r.page)
		})},
		"/v1/route": {takes("topic at"), queries, answer(func(ctx context.Context, r *request) (*history.Route, error) {
			return h.Route(ctx, r.filter.Topic, r.at)
		})},
		"/v1/explain": {takes("topic at"), queries, answer(func(ctx context.Context, r *request) (*history.Explanation, error) {
			return h.Explain(ctx, r.filter.Topic, r.at)
		})},
		"/v1/diff": {takes("from to after limit"), queries, answer(func(ctx context.Context, r *request) (*history.Diff, error) {
			return h.Diff(ctx, r.from, r.to, r.page)
		})},
		"/v1/timeline": {takes("since until"), queries, answer(func(ctx context.Context, r *request) (*history.Timeline, error) {
			return h.Timeline(ctx, r.filter.Since, r.filter.Until)
		})},
		"/v1/tables":        {takes("at"), queries, a.tables},
		"/v1/events/stream": {takes(filter + "after"), streams, a.follow},
		"/v1/verify":        {takes("hash"), jobs, a.verify},
		"/v1/backup":        {nil, jobs, a.backup},
		"/v1/openapi.yaml": {nil, queries, func(w http.ResponseWriter, r *request) error {
			return r.reply(w, "application/yaml", openAPI)
		}},
	}
}

// answer serves a question whose answer is one JSON document.
func answer[Answer any](ask func(context.Context, *request) (Answer, error)) func(http.ResponseWriter, *request) error {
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
	tables, moment, err := a.History.Tables(ctx, r.at)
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
	body := &watched{impatient: impatient{w}}
	err := a.History.Backup(r.Context(), body)
	if err != nil && body.begun {
		a.Logger.Warn("backup broken off", "caller", r.RemoteAddr, "error", err)
		panic(http.ErrAbortHandler) // so that half a backup cannot pass for a whole one
	}
	return err
}

// watched knows whether a reply has begun.
type watched struct {
	impatient
	begun bool
}

func (w *watched) Write(p []byte) (int, error) {
	w.begun = true
	return w.impatient.Write(p)
}
