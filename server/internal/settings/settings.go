// Package settings records a change of a node's version, access lists or TLS settings in its event log.
//
// What was last recorded is kept in a file of the data directory, because retention may trim that event.
// Without the file, the next record lists all settings and claims no change.
package settings

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/version"
	"github.com/routelog/routelog/snapshots"
)

const (
	fileName = "settings.json"
	// checkEvery catches a certificate that was replaced: that needs no signal.
	checkEvery = time.Minute

	versionName = "version"
)

// Config configures a Recorder. Every field is required.
type Config struct {
	Store     *snapshots.Store
	Before    uint64 // the last event before this start
	Version   string
	InForce   func() []Value
	Do        func(context.Context, projections.Command) error
	Recording func() bool
	Logger    *slog.Logger
}

// Recorder compares the settings in force with those last recorded.
type Recorder struct {
	cfg     Config
	asked   chan struct{}
	started chan struct{}

	// Only Run uses these.
	known   map[string]string // nil if nothing is known
	unsaved bool
}

// file is what the data directory keeps.
type file struct {
	Log      ulid.ULID         `json:"log"`
	Seq      uint64            `json:"seq"` // the last event when this file was written
	Settings map[string]string `json:"settings"`
}

// New returns a Recorder that does nothing before Run.
func New(cfg Config) *Recorder {
	return &Recorder{cfg: cfg, asked: make(chan struct{}, 1), started: make(chan struct{})}
}

// Started is closed once the settings of this start are recorded, or need not be.
func (r *Recorder) Started() <-chan struct{} { return r.started }

// Check asks for another comparison, and does not wait for it.
func (r *Recorder) Check() {
	select {
	case r.asked <- struct{}{}:
	default:
	}
}

// Run compares the settings now, and then until the context ends.
func (r *Recorder) Run(ctx context.Context) {
	r.load()
	r.record(ctx)
	close(r.started)
	r.unsaved = true
	for {
		r.save()
		select {
		case <-ctx.Done():
			return
		case <-r.asked:
		case <-time.After(checkEvery):
		}
		r.record(ctx)
	}
}

func (r *Recorder) path() string { return filepath.Join(r.cfg.Store.Dir(), fileName) }

func (r *Recorder) load() {
	var kept file
	content, err := os.ReadFile(r.path())
	if err != nil || json.Unmarshal(content, &kept) != nil || kept.Log != r.cfg.Store.Log().ID() ||
		kept.Seq > r.cfg.Before {
		return
	}
	r.known = kept.Settings
}

func (r *Recorder) record(ctx context.Context) {
	inForce := map[string]string{}
	var settings []event.Setting
	for _, v := range append([]Value{Text(versionName, r.cfg.Version)}, r.cfg.InForce()...) {
		was, known := r.known[v.name]
		setting := event.Setting{Name: v.name, Value: v.text}
		if known && v.unsure {
			setting.Value = was
		}
		if r.known != nil && setting.Value != was {
			setting.Changed = true
			setting.Was = was
		}
		inForce[v.name] = setting.Value
		if setting.Value != "" || setting.Changed {
			settings = append(settings, setting)
		}
	}

	if r.worthRecording(settings) {
		if err := r.cfg.Do(ctx, projections.Note{Data: &event.NodeConfigured{Settings: settings}}); err != nil {
			return // the node is stopping
		}
		r.unsaved = true
	}
	r.known = inForce
}

func (r *Recorder) worthRecording(settings []event.Setting) bool {
	if r.known != nil {
		return slices.ContainsFunc(settings, func(s event.Setting) bool { return s.Changed })
	}
	nothingToSay := r.cfg.Before == 0 && len(settings) == 1 && r.cfg.Version == version.Unknown
	return !nothingToSay
}

// save waits until the node is recording, so that the file never runs ahead of the event log.
func (r *Recorder) save() {
	if !r.unsaved || !r.cfg.Recording() {
		return
	}
	store := r.cfg.Store
	content, err := json.Marshal(file{Log: store.Log().ID(), Seq: store.Head().Position.Seq, Settings: r.known})
	if err == nil {
		err = snapshots.WriteFile(r.path(), content)
	}
	if err != nil {
		r.cfg.Logger.Warn("cannot keep the settings that were recorded; the next start may record them again",
			"cause", err)
	}
	r.unsaved = false
}
