package publisher

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/routelog/routelog/snapshots"
)

const (
	// openingFile gains a byte before each attempt to open the store, and goes once one returns. A
	// store that crashes NATS, and us with it, is thus found out.
	openingFile = "opening"
	maxOpenings = 3

	// What to do when sessions fail one after another though the store opened well.
	restartAfter = 2
	replaceAfter = 4
)

var errDamaged = errors.New("damaged")

// prepare makes the server ready for a session. failures counts the sessions that have failed since
// the last that worked, and cause is why the last did.
func (e *embedded) prepare(failures int, cause error) error {
	switch {
	case e.server == nil || !e.opened:
		// Nothing has been tried on this server yet.
	case failures == replaceAfter && !diskFull(cause) && !diskFull(context.Cause(e.log.writable)):
		if err := e.setAside(cause); err != nil {
			return err
		}
	case failures == restartAfter, e.conn.IsClosed(), e.log.writable.Err() != nil, !e.server.JetStreamEnabled():
		e.close()
	}

	err := e.open()
	if !errors.Is(err, errDamaged) {
		return err
	}
	if err := e.setAside(err); err != nil {
		return err
	}
	return e.open()
}

func (e *embedded) open() error {
	if e.server == nil {
		if err := e.start(); err != nil {
			return err
		}
	}
	if e.opened {
		return nil
	}
	if err := e.countOpening(); err != nil {
		return err
	}
	e.opened = true
	err := e.load()
	if logged := context.Cause(e.log.writable); err != nil && logged != nil {
		err = logged
	}
	if err != nil && !diskFull(err) {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return errors.Join(err, os.Remove(filepath.Join(e.dir, openingFile)))
}

func (e *embedded) countOpening() error {
	path := filepath.Join(e.dir, openingFile)
	attempts, _ := os.ReadFile(path) // absent, as a rule
	if len(attempts) >= maxOpenings {
		return fmt.Errorf("%w: the process ended each of the last %d times that it was opened",
			errDamaged, len(attempts))
	}
	err := os.MkdirAll(e.dir, 0o700)
	if err == nil {
		err = os.WriteFile(path, append(attempts, '.'), 0o600)
	}
	if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR) || errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return err
}

// load has JetStream read the store, and reports what it would pass over in silence.
func (e *embedded) load() error {
	const unlimited = math.MaxInt64 / 2 // the stream has its own limit
	config := &server.JetStreamConfig{StoreDir: e.dir, MaxStore: unlimited, MaxMemory: 1 << 20}
	if err := e.server.EnableJetStream(config); err != nil {
		return err
	}
	streams := filepath.Join(e.dir, server.JetStreamStoreDir, ownAccount, "streams")
	found, _ := os.ReadDir(streams) // absent at first
	existed := false
	for _, entry := range found {
		if entry.Name() == e.stream {
			existed = true
			continue
		}
		// It is the stream of an earlier name of the node.
		if err := os.RemoveAll(filepath.Join(streams, entry.Name())); err != nil {
			return err
		}
	}
	if err := e.auth.own.EnableJetStream(nil, nil); err != nil {
		return err
	}
	if !existed {
		return nil
	}
	report, err := e.server.JszAccount(&server.JSzOptions{Account: ownAccount, Streams: true})
	switch {
	case err != nil:
		return err
	case len(report.Streams) == 0:
		return errors.New("the stream is unreadable")
	case report.Streams[0].State.Lost != nil || report.Streams[0].State.NumDeleted > 0:
		return errors.New("the stream has lost messages")
	}
	return nil
}

// setAside stops the server and moves its store away, so that the next start finds none.
func (e *embedded) setAside(cause error) error {
	e.close()
	aside, err := snapshots.SetCopyAside(e.dir)
	if err != nil {
		return fmt.Errorf("replace the NATS store (%w): %w", cause, err)
	}
	e.logger.Warn("replaced the NATS store; the old one may be deleted", "kept", aside, "cause", cause)
	return nil
}

// diskFull goes by the text, which is all that NATS passes on.
func diskFull(err error) bool {
	for _, errno := range []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG} {
		if err != nil && strings.Contains(err.Error(), errno.Error()) {
			return true
		}
	}
	return false
}
