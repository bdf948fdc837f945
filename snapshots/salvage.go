package snapshots

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// A salvage moves the snapshots and then the log into DATA/salvaging, begins a new log with what could
// be read of them, and renames that directory into DATA/damaged. A crash at any step leaves enough
// for the next start to go on.

// salvageInterrupted reports whether a salvage has begun and has not yet recorded its event.
func (st *Store) salvageInterrupted() bool {
	old := dataDir(st.dir.salvaging())
	return exists(string(old)) && (!exists(old.log()) || st.log != nil && st.log.Last().Seq == 0)
}

// planSalvage puts the Store on a new log, with tables that are good to route by at once.
func (st *Store) planSalvage(damage *eventlog.DamageError) (err error) {
	old := dataDir(st.dir.salvaging())
	logDir, snapshots := old.log(), old.snapshots()
	if !exists(logDir) {
		logDir = st.dir.log()
	}
	if !exists(string(snapshots)) {
		snapshots = st.dir.snapshots()
	}
	rebased, err := salvage(logDir, snapshots, damage)
	if err != nil {
		return err
	}
	st.opts.Logger.Error("moving the log aside and beginning a new one", "to", st.dir.damaged(), "cause", rebased.Detail)
	events := []event.Event{{Time: time.Now(), Data: rebased}}
	state := projections.Apply(projections.Empty(), events...)

	// An empty new log, which an interrupted salvage made, is kept.
	if logDir == st.dir.log() || st.log == nil || st.log.Last().Seq > 0 {
		if st.log != nil {
			if err := st.log.Close(); err != nil {
				return err
			}
		}
		st.log = eventlog.New(st.dir.log(), ulid.ULID{}, eventlog.Position{}, st.cuts)
	}
	st.pacer = pacer{}
	st.head.Store(&Image{State: state})
	st.damaged.Store(damage)
	st.chores = append(st.chores,
		func() error { return st.dir.setLogAside(damage) },
		func() error { return st.append(events, state) },
		st.dir.finishSalvage,
		func() error { st.damaged.Store(nil); return nil },
	)
	return nil
}

func (d dataDir) setLogAside(damage *eventlog.DamageError) error {
	old := dataDir(d.salvaging())
	if !exists(filepath.Join(string(old), noteName)) {
		if err := d.writeNote(string(old), damage); err != nil {
			return err
		}
	}
	for _, name := range []string{string(d.snapshots()), d.log()} {
		to := old.join(filepath.Base(name))
		if exists(to) {
			continue
		}
		if err := MakeDir(name); err != nil {
			return err
		}
		if err := move(name, to); err != nil {
			return err
		}
	}
	return nil
}

func (d dataDir) finishSalvage() error {
	if !exists(d.salvaging()) {
		return nil
	}
	if err := MakeDir(d.damaged()); err != nil {
		return err
	}
	return move(d.salvaging(), d.newAside())
}

// salvage works out what a damaged directory still shows. If any change may have been lost, no broker
// can be trusted to be where the tables say, and only what brokers do not send again is kept.
func salvage(logDir string, snapshots snapshotDir, damage *eventlog.DamageError) (*event.Rebased, error) {
	files, err := snapshots.list()
	if err != nil {
		return nil, err
	}
	r := replayer{state: projections.Empty()}
	for _, f := range slices.Backward(files) {
		if s, err := f.read(); err == nil {
			r.state, r.position = s.image().State, s.Position
			break
		} else if asDamage(err) == nil {
			return nil, err
		}
	}
	doubt := eventlog.Salvage(logDir, r.position, func(e event.Event) { r.add(e) })
	if errors.Is(doubt, eventlog.ErrNewerFormat) {
		return nil, doubt
	}
	im := r.image()
	tables := im.State.Tables()
	rebased := &event.Rebased{Reason: event.RebaseSalvage, Since: im.Position.Time, Tables: *tables}
	rebased.Detail = fmt.Sprintf("%v; no change to the tables was lost", damage)
	if doubt != nil {
		rebased.Tables = event.Tables{Namespaces: tables.Namespaces, Switches: tables.Switches, Configured: tables.Configured}
		rebased.Detail = fmt.Sprintf("%v; changes may have been lost, so KV config and switches are kept as last readable and brokers must register again", damage)
	}
	return rebased, nil
}
