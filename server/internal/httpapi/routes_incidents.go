package httpapi

import (
	"context"
	"time"

	"github.com/routelog/routelog/server/history"
)

func (a *api) incidentRoutes(p places) map[string]route {
	return map[string]route{
		"/v1/incidents": {params: takes("since until limit"), slots: p.queries, serve: answer(a.incidents)},
		"/v1/incident":  {params: takes("id limit markdown"), slots: p.queries, serve: answer(a.incident)},
	}
}

func (a *api) incidents(ctx context.Context, r *request) (*history.Incidents, error) {
	return a.History.Incidents(ctx, history.IncidentQuery{Since: r.filter.Since, Until: r.filter.Until, Limit: r.page.Limit})
}

func (a *api) incident(ctx context.Context, r *request) (*history.IncidentReport, error) {
	withMarkdown, err := r.flag("markdown")
	if err != nil {
		return nil, err
	}
	report, err := a.History.Incident(ctx, r.query.Get("id"), r.page.Limit)
	if err == nil && withMarkdown {
		report.Markdown = report.PostMortem(time.UTC)
	}
	return report, err
}
