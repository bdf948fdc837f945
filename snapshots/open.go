package snapshots

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/routelog/routelog/eventlog"
)

// open reads the directory and writes nothing. What must be written before the first event becomes a
// list of chores.
func (st *Store) open() (err error) {
	st.lock, err = lockDir(string(st.dir), true)
	if errors.Is(err, fs.ErrNotExist) {
		st.chores = append(st.chores, st.create)
	} else if err != nil {
		return st.dir.explain(err)
	}
	if err := st.dir.checkRestored(); err != nil {
		return err
	}
	if exists(st.dir.archiveMark()) {
		return fmt.Errorf("%s is an archive, which is only for reading; choose another --data-dir", st.dir)
	}
	if err := st.dir.checkWritable(); err != nil {
		return st.dir.explain(err)
	}
	if err := st.name(); err != nil {
		return err
	}
	if st.log, err = eventlog.Open(st.dir.log(), st.cuts); err == nil {
		err = st.log.CheckTail()
	}
	if st.salvageInterrupted() {
		return st.planSalvage(st.dir.readNote(st.dir.salvaging()))
	}
	var bad []*eventlog.DamageError
	if err == nil {
		bad, err = st.recover()
	}
	if damage := asDamage(err); damage != nil {
		return st.planSalvage(damage)
	}
	if exists(st.dir.salvaging()) {
		st.chores = append(st.chores, st.dir.finishSalvage)
	}
	for _, damage := range bad {
		st.opts.Logger.Error("moving a damaged snapshot aside", "cause", damage)
		aside := st.dir.newAside()
		st.chores = append(st.chores, func() error { return st.dir.setSnapshotAside(aside, damage) })
	}
	return err
}

func (st *Store) create() (err error) {
	if err := MakeDir(string(st.dir)); err != nil {
		return err
	}
	st.lock, err = lockDir(string(st.dir), true)
	return err
}

// name settles the node's name, and plans to keep it.
func (st *Store) name() (err error) {
	kept, unreadable := st.dir.readNode()
	if isFatal(unreadable) {
		return st.dir.explain(unreadable)
	}
	if st.opts.Node == "" {
		st.opts.Node = kept
	}
	if st.opts.Node == "" {
		if st.opts.Node, err = os.Hostname(); err != nil {
			return fmt.Errorf("name this node with --node: %w", err)
		}
	}
	if unreadable != nil {
		st.opts.Logger.Warn("cannot read the name that the data directory keeps", "using", st.opts.Node, "cause", unreadable)
	} else if st.opts.Node != kept {
		st.chores = append(st.chores, func() error { return st.dir.writeNode(st.opts.Node) })
	}
	return nil
}

// prepare does the chores that are left. Each can be tried again after a failure.
func (st *Store) prepare() error {
	for ; len(st.chores) > 0; st.chores = st.chores[1:] {
		if err := st.chores[0](); err != nil {
			return err
		}
	}
	st.keeper.start()
	return nil
}

func (st *Store) openReadOnly() (err error) {
	st.lock, err = lockDir(string(st.dir), false)
	switch {
	case errors.Is(err, ErrInUse):
		return fmt.Errorf("data directory %s is %w; read it through --server instead", st.dir, err)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("data directory %s: %w", st.dir, fs.ErrNotExist)
	case err != nil:
		return fmt.Errorf("data directory %s: %w", st.dir, err)
	case exists(st.dir.salvaging()):
		return st.dir.readNote(st.dir.salvaging())
	}
	if err := st.dir.checkRestored(); err != nil {
		return err
	}
	if !slices.ContainsFunc([]string{st.dir.log(), string(st.dir.snapshots()), st.dir.node()}, exists) {
		return fmt.Errorf("%s is not a routelog data directory: it has no log", st.dir)
	}
	if st.opts.Node, err = st.dir.readNode(); err != nil {
		return err
	}
	st.log, err = eventlog.Open(st.dir.log(), eventlog.Options{})
	return err
}

// recover sets the head from the newest good snapshot and the events after it. It also returns what
// was wrong with the snapshots that it passed over.
func (st *Store) recover() (bad []*eventlog.DamageError, err error) {
	files, err := st.dir.snapshots().list()
	if err != nil {
		return nil, err
	}
	head, bad, err := st.nearest(files)
	if err != nil {
		return nil, err
	}
	st.pacer.rotated(st.log)
	if head, err = st.replay(context.Background(), head, st.log.Last().Seq, &st.pacer); err != nil {
		return nil, err
	}
	st.head.Store(&head)
	return bad, nil
}
