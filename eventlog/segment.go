package eventlog

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oklog/ulid/v2"
	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// writerMapSize leaves room for a large commit at the end of a full segment. Beyond it bbolt must
// map the file again, which waits for readers.
const writerMapSize = 8 * DefaultSegmentSize

// segment is one bbolt file, opened when it is needed.
type segment struct {
	path  string
	first uint64    // from its name
	log   ulid.ULID // the identity that it must have; zero for any
	size  atomic.Int64

	mu       sync.RWMutex // shared for a transaction, exclusive to change the fields below
	db       *bolt.DB
	file     *os.File // db's
	writable bool
	retired  error // why it will not open again
}

// open is called with mu held.
func (s *segment) open(writable bool) error {
	if s.retired != nil {
		return s.retired
	}
	if s.db != nil && (s.writable || !writable) {
		return nil
	}
	if err := s.closeLocked(); err != nil {
		return err
	}
	opts := &bolt.Options{Timeout: time.Second, ReadOnly: !writable, NoStatistics: true}
	if writable {
		opts.InitialMmapSize = writerMapSize
	}
	var file *os.File
	opts.OpenFile = func(path string, flag int, _ os.FileMode) (f *os.File, err error) {
		if f, err = os.OpenFile(path, flag&^os.O_CREATE, 0); err != nil {
			return nil, err
		}
		err = checkPages(f, writable)
		if err != nil && writable || errors.Is(err, errNoMeta) || errors.Is(err, errPageLoop) {
			return nil, errors.Join(err, f.Close())
		}
		file = f
		return f, nil
	}
	err := guard(func() (err error) {
		s.db, err = bolt.Open(s.path, 0o600, opts)
		return err
	})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%s is %w", s.path, errLocked)
	case errors.Is(err, errBadPage) && file != nil:
		_ = file.Close() // bbolt had no chance to
	case err == nil:
		s.file, s.writable = file, writable
	}
	return blame(s.path, s.first, err)
}

// use runs fn with the file open.
func (s *segment) use(writable bool, fn func() error) error {
	s.mu.RLock()
	for s.db == nil || writable && !s.writable {
		s.mu.RUnlock()
		s.mu.Lock()
		err := s.open(writable)
		s.mu.Unlock()
		if err != nil {
			return err
		}
		s.mu.RLock()
	}
	defer s.mu.RUnlock()
	if _, valid := readMeta(s.file); valid == 0 {
		return blame(s.path, s.first, errNoMeta)
	}
	return guard(fn)
}

func (s *segment) content(tx *bolt.Tx) (*view, error) {
	v, err := newView(tx)
	switch {
	case errors.Is(err, ErrNewerFormat):
		return nil, fmt.Errorf("%s was %w", s.path, err)
	case err != nil:
	case !s.log.IsZero() && v.Log != s.log:
		err = fmt.Errorf("it belongs to log %s, not %s", v.Log, s.log)
	case v.Base.Seq+1 != s.first:
		err = fmt.Errorf("it begins at event %d, which is not what its name says", v.Base.Seq+1)
	}
	return v, blame(s.path, s.first, err)
}

// view runs fn in a read transaction. What fn returns counts as damage.
func (s *segment) view(fn func(*view) error) error {
	return blame(s.path, s.first, s.use(false, func() error {
		return s.db.View(func(tx *bolt.Tx) error {
			v, err := s.content(tx)
			if err != nil {
				return err
			}
			return fn(v)
		})
	}))
}

// update runs fn in a write transaction and commits it.
func (s *segment) update(fn func(*view) error) error {
	err := s.use(true, func() error {
		if err := s.stillThere(); err != nil {
			return blame(s.path, s.first, err)
		}
		// Growing the file costs a sync, and space allocated ahead counts as used.
		s.db.AllocSize = int(s.size.Load()/32) &^ (pageSize - 1)
		tx, err := s.db.Begin(true)
		if err != nil {
			return err
		}
		// DB.Update would read the freelist again after a panic, and could panic with its lock held.
		defer func() { _ = tx.Rollback() }()
		v, err := s.content(tx)
		if err != nil {
			return err
		}
		for _, appendOnly := range []*bolt.Bucket{v.events, v.changes, v.quiet, v.wide} {
			appendOnly.FillPercent = 1
		}
		if err := fn(v); err != nil {
			return blame(s.path, s.first, err)
		}
		if err := tx.Commit(); err != nil {
			return err
		}
		if info, err := s.file.Stat(); err == nil {
			s.size.Store(info.Size())
		}
		return nil
	})
	if errors.Is(err, errBadPage) {
		return blame(s.path, s.first, err)
	}
	return err
}

// stillThere keeps the writer from committing to a file that no later start would find.
func (s *segment) stillThere() error {
	named, err := os.Stat(s.path)
	if err != nil {
		return err
	}
	held, err := s.file.Stat()
	if err == nil && (!os.SameFile(named, held) || held.Size() < s.size.Load()) {
		err = errors.New("it was replaced or cut short while in use")
	}
	return err
}

// checkPages checks the file's structure. Pages move under a writer, so its file is left out: that
// was checked when the writer opened it.
func (s *segment) checkPages(thorough bool) error {
	return blame(s.path, 0, s.use(false, func() error {
		if s.writable {
			return s.stillThere()
		}
		return checkPages(s.file, thorough)
	}))
}

// trustedHeader returns the header, if it is surely the last one written.
func (s *segment) trustedHeader() (h header, err error) {
	if err := s.view(func(v *view) error { h = v.header; return nil }); err != nil {
		return h, err
	}
	return h, s.checkPages(false)
}

func (s *segment) closeLocked() error {
	db := s.db
	s.db, s.file, s.writable = nil, nil, false
	if db == nil {
		return nil
	}
	return db.Close()
}

func (s *segment) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closeLocked()
}

func (s *segment) closeIfIdle() {
	if !s.mu.TryLock() {
		return
	}
	defer s.mu.Unlock()
	if !s.writable {
		_ = s.closeLocked() // nothing was written, so nothing can be lost
	}
}

// retire closes the file for good. Later readers get why.
func (s *segment) retire(why error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = why
	return s.closeLocked()
}
