package history

import (
	"context"
	"io"

	"github.com/routelog/routelog/server/internal/clients"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/incidents"
	"github.com/routelog/routelog/server/internal/local"
	"github.com/routelog/routelog/server/internal/query"
)

// Open returns the history in a stopped server's data directory, or in a copy. It never writes there.
// A directory too damaged to read opens all the same, so that Verify can say what is wrong with it.
func Open(dataDir string) (History, error) {
	events, err := query.Open(dataDir)
	if err != nil {
		return nil, err
	}
	return local.New(events, clients.Open(events, dataDir), health.DefaultForgetAfter), nil
}

// VerifyBackup checks a backup as History.Verify checks a node.
func VerifyBackup(ctx context.Context, r io.Reader, options VerifyOptions) (*Verdict, error) {
	return query.VerifyBackup(ctx, r, options)
}

// JoinIncidentReports makes one report of what several nodes know of an incident.
func JoinIncidentReports(reports []*IncidentReport, limit int) *IncidentReport {
	return incidents.JoinIncidentReports(reports, limit)
}
