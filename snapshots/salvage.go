package snapshots

import (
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

// plannedSalvage is the first event of a new log, and why there is one.
type plannedSalvage struct {
	damage  *eventlog.DamageError
	rebased event.Event
	state   *projections.State // after that event
}

// planSalvage puts the Store on a new log, with tables that are good to route by at once.
func (st *Store) planSalvage(damage *eventlog.DamageError, marks dirFlags) error {
	old := dataDir(st.dir.salvaging())
	logDir := st.dir.log()
	if marks.logAside {
		logDir = old.log()
	}
	snapshots := st.dir.snapshots()
	if marks.snapshotsAside {
		snapshots = old.snapshots()
	}
	rebased, err := salvage(logDir, snapshots, damage)
	if err != nil {
		return err
	}
	st.opts.Logger.Error("moving the event log aside and beginning a new one", "to", st.dir.damaged(),
		"cause", rebased.Detail)

	// An empty new log, which an interrupted salvage made, is kept.
	if !marks.logAside || st.log == nil || st.log.Last().Seq > 0 {
		if st.log != nil {
			if err := st.log.Close(); err != nil {
				return err
			}
		}
		st.log = eventlog.New(st.dir.log(), ulid.ULID{}, eventlog.Position{}, st.segmentOptions)
	}

	plan := &plannedSalvage{damage: damage, rebased: event.Event{Time: time.Now(), Data: rebased}}
	plan.state = projections.Apply(projections.Empty(), plan.rebased)
	st.pending.salvage = plan
	st.pacer = pacer{}
	st.head.Store(&Image{State: plan.state})
	st.damaged.Store(damage)
	return nil
}

// beginNewLog can be called again after a failure.
func (st *Store) beginNewLog(plan *plannedSalvage) error {
	if err := st.dir.setLogAside(plan.damage, st.Node()); err != nil {
		return err
	}
	return st.append([]event.Event{plan.rebased}, plan.state)
}

func (d dataDir) setLogAside(damage *eventlog.DamageError, node string) error {
	old := dataDir(d.salvaging())
	if !exists(filepath.Join(string(old), noteName)) {
		if err := d.writeNote(string(old), damage); err != nil {
			return err
		}
	}
	if err := old.writeNode(node); err != nil {
		return err
	}
	for _, name := range []string{string(d.snapshots()), d.log()} {
		to := old.join(filepath.Base(name))
		moved, err := lookFor(to)
		if err != nil {
			return err
		}
		if moved {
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
	if found, err := lookFor(d.salvaging()); !found {
		return err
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
		s, err := f.read(event.DecodeTables)
		if err == nil {
			r = replayerFrom(s.image())
			break
		}
		if asDamage(err) == nil {
			return nil, err
		}
	}
	doubt := eventlog.Salvage(logDir, r.position, func(e event.Event) { r.add(e) })
	if doubt != nil && asDamage(doubt) == nil {
		return nil, doubt // a read error or a newer format proves no loss
	}

	im := r.image()
	tables := im.State.Tables()
	rebased := &event.Rebased{Reason: event.RebaseSalvage, Since: im.Position.Time, Tables: *tables}
	rebased.Detail = fmt.Sprintf("%v; no change to the tables was lost", damage)
	if doubt != nil {
		rebased.Tables = event.Tables{
			Namespaces: tables.Namespaces,
			Switches:   tables.Switches,
			Configured: tables.Configured,
		}
		rebased.Detail = fmt.Sprintf("%v; changes may have been lost, "+
			"so KV config and switches are kept as last readable and brokers must register again", damage)
	}
	return rebased, nil
}
