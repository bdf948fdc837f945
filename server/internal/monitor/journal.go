package monitor

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/routelog/routelog/server/internal/health"
)

// journal tells the process log of each finding once when it begins, and once when it ends.
type journal struct {
	log     *slog.Logger
	open    map[findingKey]openFinding
	crowded map[class]bool // the classes of which the last report left some out
}

type findingKey struct {
	code    health.Code
	subject string
	part    string
}

type openFinding struct {
	severity health.Severity
	since    time.Time
}

type class struct {
	code     health.Code
	severity health.Severity
}

func newJournal(log *slog.Logger) journal {
	return journal{log: log, open: map[findingKey]openFinding{}}
}

// update logs what has changed since the last report. It also moves each finding's Since back to when
// the journal first saw it.
func (j *journal) update(r health.Report) {
	crowded := map[class]bool{}
	for _, t := range r.Tallies {
		if t.Omitted() > 0 {
			crowded[class{code: t.Code, severity: t.Severity}] = true
		}
	}

	listed := map[findingKey]bool{}
	for i := range r.Findings {
		f := &r.Findings[i]
		key := findingKey{code: f.Code, subject: f.Subject, part: f.Part}
		open, known := j.open[key]
		if known && open.since.Before(f.Since) {
			f.Since = open.since
		}
		// While a class stays crowded, which of its findings are listed means nothing.
		kind := class{code: f.Code, severity: f.Severity}
		staysCrowded := crowded[kind] && j.crowded[kind]
		isNews := !known || open.severity != f.Severity
		if isNews && !listed[key] && !staysCrowded {
			j.open[key] = openFinding{severity: f.Severity, since: f.Since}
			j.write(f.Severity, "finding began", "code", f.Code, "severity", f.Severity, "subject", f.Subject,
				"text", f.Text, "remedy", f.Remedy)
		}
		listed[key] = true
	}

	for _, t := range r.Tallies {
		if t.Omitted() > 0 && !j.crowded[class{code: t.Code, severity: t.Severity}] {
			j.write(t.Severity, "more findings began than are logged",
				"code", t.Code, "severity", t.Severity, "left_out", t.Omitted())
		}
	}
	j.crowded = crowded

	byName := func(a, b findingKey) int {
		return cmp.Or(cmp.Compare(a.code, b.code), cmp.Compare(a.subject, b.subject), cmp.Compare(a.part, b.part))
	}
	for _, key := range slices.SortedFunc(maps.Keys(j.open), byName) {
		if !listed[key] && !crowded[class{code: key.code, severity: j.open[key].severity}] {
			delete(j.open, key)
			j.write(health.Info, "finding ended", "code", key.code, "subject", key.subject)
		}
	}
}

func (j *journal) write(severity health.Severity, message string, args ...any) {
	level := slog.LevelWarn
	if severity == health.Info {
		level = slog.LevelInfo
	}
	j.log.Log(context.Background(), level, message, args...)
}
