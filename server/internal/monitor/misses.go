package monitor

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/wait"
)

const (
	// The cause of a miss is looked up again after this long, since a topic may be deleted or a similar one created.
	causeLasts = 30 * time.Second
	// One round spends about this long on causes. Misses that are left wait for the next round.
	causesPerRound = 200 * time.Millisecond
	causePatience  = 5 * time.Second
)

// MissWatch gives each lasting miss its cause. It works in the background, because a cause comes from the event log.
type MissWatch struct {
	Recent  func() []health.Miss // without causes; must not hang
	State   func() *projections.State
	Explain func(ctx context.Context, topic string) (health.MissCause, error)

	causes map[string]knownCause // by topic; only Run touches it
	misses atomic.Pointer[[]health.Miss]
}

type knownCause struct {
	health.MissCause
	at time.Time
}

// Misses returns the outcome of the last round. It never waits.
func (w *MissWatch) Misses() []health.Miss {
	if misses := w.misses.Load(); misses != nil {
		return *misses
	}
	return nil
}

// Run watches until ctx ends. It may hang with the disk, so nothing should wait for it to return.
func (w *MissWatch) Run(ctx context.Context) {
	for wait.ForBeat(ctx, tick) == nil {
		w.round(ctx, time.Now())
	}
}

// round finds causes for only as many topics as a report lists, which are the oldest.
func (w *MissWatch) round(ctx context.Context, now time.Time) {
	state := w.State()
	misses := slices.DeleteFunc(w.Recent(), func(m health.Miss) bool { return !m.Lasting(now, state) })
	slices.SortFunc(misses, health.CompareMisses)

	began := time.Now()
	earlier := w.causes
	w.causes = map[string]knownCause{}
	var ready []health.Miss
	for _, m := range misses {
		known, seen := w.causes[m.Topic]
		if !seen && len(w.causes) < health.MaxPerCode {
			known = earlier[m.Topic]
			if now.Sub(known.at) > causeLasts && time.Since(began) < causesPerRound {
				known = w.lookUp(ctx, m.Topic, known, now)
			}
			w.causes[m.Topic] = known
			seen = true
		}
		// The process log has a finding only once, so a miss is held back until its cause has been looked up.
		if !seen || !known.at.IsZero() {
			m.MissCause = known.MissCause
			ready = append(ready, m)
		}
	}
	w.misses.Store(&ready)
}

// lookUp keeps what was known if the event log cannot be read.
func (w *MissWatch) lookUp(ctx context.Context, topic string, known knownCause, now time.Time) knownCause {
	ctx, cancel := context.WithTimeout(ctx, causePatience)
	defer cancel()
	if cause, err := w.Explain(ctx, topic); err == nil {
		known.MissCause = cause
	}
	known.at = now
	return known
}
