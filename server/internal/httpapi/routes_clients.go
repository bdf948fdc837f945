package httpapi

import (
	"context"

	"github.com/routelog/routelog/server/history"
)

func (a *api) clientRoutes(p places) map[string]route {
	return map[string]route{
		"/v1/clients": {params: takes("at topic broker stale search limit"), slots: p.queries, serve: answer(a.clients)},
		"/v1/misses":  {params: takes("since topic routine limit"), slots: p.queries, serve: answer(a.misses)},
	}
}

func (a *api) clients(ctx context.Context, r *request) (*history.Clients, error) {
	stale, err := r.flag("stale")
	if err != nil {
		return nil, err
	}
	return a.History.Clients(ctx, history.ClientQuery{
		At:     r.at,
		Topic:  r.filter.Topic,
		Broker: r.filter.Broker,
		Stale:  stale,
		Search: r.search,
		Limit:  r.page.Limit,
	})
}

func (a *api) misses(ctx context.Context, r *request) (*history.Misses, error) {
	routine, err := r.flag("routine")
	if err != nil {
		return nil, err
	}
	return a.History.Misses(ctx, history.MissQuery{
		Since:   r.filter.Since,
		Topic:   r.filter.Topic,
		Routine: routine,
		Limit:   r.page.Limit,
	})
}
