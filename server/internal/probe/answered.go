package probe

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/wait"
	"github.com/routelog/routelog/snapshots"
)

// AnsweredFile is the file, in a data directory, that lists the masters which have answered a probe. With it, a master
// that hangs while the node is down still becomes suspect.
const AnsweredFile = "answered.json"

const saveEvery = time.Second

// KeepSaving keeps the file up to date until ctx ends. Call it after Judge. It is apart from Run, so that a slow disk
// delays no suspicion.
func (p *Prober) KeepSaving(ctx context.Context) {
	saved, _ := readAnswered(p.cfg.File) // New has reported an error
	failedBefore := false
	for ctx.Err() == nil {
		_ = wait.ForBeat(ctx, saveEvery) // the end saves too
		p.mu.Lock()
		masters := p.rules.answeredMasters()
		p.mu.Unlock()
		if slices.Equal(masters, saved) {
			continue
		}

		err := writeAnswered(p.cfg.File, masters)
		if err == nil {
			saved = masters
		} else if !failedBefore {
			p.cfg.Logger.Warn("cannot keep which masters have answered probes", "file", p.cfg.File, "cause", err)
		}
		failedBefore = err != nil
	}
}

// readAnswered takes a missing file for an empty one.
func readAnswered(path string) ([]event.Broker, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var masters []event.Broker
	if err := json.Unmarshal(content, &masters); err != nil {
		return nil, err
	}
	return masters, nil
}

func writeAnswered(path string, masters []event.Broker) error {
	content, err := json.Marshal(masters)
	if err != nil {
		return err
	}
	return snapshots.WriteFile(path, content)
}

// answeredMasters returns what the file should hold.
func (r *rules) answeredMasters() []event.Broker {
	masters := []event.Broker{}
	for _, m := range r.order {
		if m.answered || m.answeredEarlier {
			masters = append(masters, m.broker)
		}
	}
	return masters
}
