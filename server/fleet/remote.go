package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/clients"
	"github.com/routelog/routelog/server/internal/query"
)

// Remote has one node answer for its fleet. That node asks its peers, and merges with a Fleet of its own.
// The methods are those of a Fleet. It takes one question at a time.
type Remote struct {
	server  fleetServer
	reports []MemberReport // of the last answer
}

// fleetServer is what a history from history.Dial can do beyond its interface.
type fleetServer interface {
	AskFleet(ctx context.Context, path string, asked query.Params) (json.RawMessage, error)
	StreamFleet(ctx context.Context, path string, asked query.Params, take func(name string, data []byte) error) error
}

// NewRemote needs a history that history.Dial has returned.
func NewRemote(h history.History) (*Remote, error) {
	server, ok := h.(fleetServer)
	if !ok {
		return nil, errors.New("only a running node can ask its peers")
	}
	return &Remote{server: server}, nil
}

// Reports says which nodes were part of the last answer.
func (r *Remote) Reports() []MemberReport { return r.reports }

// reporting is a pointer to an answer that says which nodes it is from.
type reporting[Answer any] interface {
	*Answer
	reports() []MemberReport
}

func askRemote[Answer any, Pointer reporting[Answer]](
	ctx context.Context, r *Remote, path string, asked query.Params,
) (*Answer, error) {
	body, err := r.server.AskFleet(ctx, path, asked)
	if err != nil {
		return nil, err
	}
	return readRemote[Answer, Pointer](r, body)
}

// readRemote decodes an answer, and keeps what it says of the nodes.
func readRemote[Answer any, Pointer reporting[Answer]](r *Remote, body []byte) (*Answer, error) {
	answer := new(Answer)
	if err := json.Unmarshal(body, answer); err != nil {
		return answer, fmt.Errorf("read the node's answer: %w", err)
	}
	r.reports = Pointer(answer).reports()
	return answer, nil
}

// Status is Fleet.Status.
func (r *Remote) Status(ctx context.Context) (*Status, error) {
	return askRemote[Status](ctx, r, "status", query.Params{})
}

// Diagnose is Fleet.Diagnose.
func (r *Remote) Diagnose(ctx context.Context, at history.Position) (*Diagnosis, error) {
	return askRemote[Diagnosis](ctx, r, "doctor", query.Params{At: at})
}

// Explain is Fleet.Explain.
func (r *Remote) Explain(ctx context.Context, topic string, at history.Position) (*Explanation, error) {
	return askRemote[Explanation](ctx, r, "explain", query.Params{Filter: history.Filter{Topic: topic}, At: at})
}

// Clients is Fleet.Clients.
func (r *Remote) Clients(ctx context.Context, q history.ClientQuery) (*Clients, error) {
	return askRemote[Clients](ctx, r, "clients", clients.ClientParams(q))
}

// Misses is Fleet.Misses.
func (r *Remote) Misses(ctx context.Context, q history.MissQuery) (*Misses, error) {
	return askRemote[Misses](ctx, r, "misses", clients.MissParams(q))
}

// Usage is Fleet.Usage.
func (r *Remote) Usage(ctx context.Context, q history.UsageQuery) (*Usage, error) {
	return askRemote[Usage](ctx, r, "usage", clients.UsageParams(q))
}

// Incidents is Fleet.Incidents.
func (r *Remote) Incidents(ctx context.Context, q history.IncidentQuery) (*Incidents, error) {
	asked := query.Params{Filter: history.Filter{Since: q.Since, Until: q.Until}, Page: history.Page{Limit: q.Limit}}
	return askRemote[Incidents](ctx, r, "incidents", asked)
}

// Incident is Fleet.Incident.
func (r *Remote) Incident(ctx context.Context, id string, limit int) (*IncidentReport, error) {
	return askRemote[IncidentReport](ctx, r, "incident", query.Params{Incident: id, Page: history.Page{Limit: limit}})
}

// Verify is Fleet.Verify. It reads a stream, because it may take longer than an answer may.
func (r *Remote) Verify(ctx context.Context) (verdict *Verdict, err error) {
	err = r.server.StreamFleet(ctx, "verify", query.Params{}, func(name string, data []byte) (err error) {
		if name == "end" {
			verdict, err = readRemote[Verdict](r, data)
		}
		return err
	})
	return verdict, err
}

// ReadEvents is Fleet.ReadEvents.
func (r *Remote) ReadEvents(ctx context.Context, q EventQuery, show func([]*Row) error) error {
	asked := query.Params{Filter: q.Filter, Page: history.Page{Limit: int(q.Limit)}, Last: q.Last, Once: !q.Follow}
	err := r.server.StreamFleet(ctx, "events/stream", asked, func(name string, data []byte) error {
		if name == "rows" {
			var rows []*Row
			if err := json.Unmarshal(data, &rows); err != nil {
				return err
			}
			return show(rows)
		}
		news, err := readRemote[Events](r, data)
		switch name {
		case "listed":
			q.Listed(news.Uncovered)
		case "dropped":
			q.Dropped()
		}
		return err
	})
	if q.Follow && ctx.Err() != nil {
		return nil
	}
	return err
}
