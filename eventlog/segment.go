package eventlog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/oklog/ulid/v2"
	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// writerMapSize leaves room for a large commit at the end of a full segment. Beyond it bbolt must
// map the file again, which waits for readers.
const writerMapSize = 8 * DefaultSegmentSize

// mappingGrowsFile says that bbolt makes a file as large as its mapping, as it must on Windows. The writer
// then begins with a small mapping, which bbolt doubles as needed, and gives back the unused end when it closes.
var mappingGrowsFile = runtime.GOOS == "windows"

// segment is one bbolt file, opened when it is needed.
//
// Readers use pread, and bbolt only locks the file for them. The writer needs bbolt's mapping, so it
// first reads with pread each page that bbolt will touch: any wait for the disk is then in a system call.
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

func (s *segment) asDamageError(err error) error { return asDamageError(s.path, s.first, err) }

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
	file, err := openChecked(s.path, writable)
	if err != nil {
		return s.asDamageError(err)
	}

	opts := &bolt.Options{
		Timeout:      time.Second,
		ReadOnly:     !writable,
		NoStatistics: true,
		OpenFile:     func(string, int, os.FileMode) (*os.File, error) { return file, nil },
	}
	if writable && !mappingGrowsFile {
		opts.InitialMmapSize = writerMapSize
	}
	err = guard(func() (err error) {
		s.db, err = bolt.Open(s.path, 0o600, opts)
		return err
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return fmt.Errorf("%s is in use by another process", s.path)
	}
	if errors.Is(err, bolterrors.ErrInvalid) {
		// The file has passed our checks. bbolt also calls a file invalid when it cannot read it.
		return &fs.PathError{Op: "read", Path: s.path, Err: syscall.EIO}
	}
	if err != nil {
		_ = file.Close() // after a panic, bbolt has not
		return fmt.Errorf("cannot open %s: %w", s.path, err)
	}
	s.file = file
	s.writable = writable
	return nil
}

// openChecked opens a file, if bbolt can be trusted with it.
func openChecked(path string, writable bool) (*os.File, error) {
	flag := os.O_RDONLY
	check := checkOpens
	if writable {
		flag = os.O_RDWR
		check = checkPages
	}
	f, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return nil, err
	}
	if err := check(f); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// use runs fn with the file open, and gives it the meta page.
func (s *segment) use(writable bool, fn func(meta) error) error {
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

	m, err := readMeta(s.file)
	if err != nil {
		return s.asDamageError(err)
	}
	return s.guard(func() error { return fn(m) })
}

// guard runs fn, and counts a panic of bbolt's as damage.
func (s *segment) guard(fn func() error) error {
	err := guard(fn)
	if errors.Is(err, errBadPage) {
		return s.asDamageError(err)
	}
	return err
}

// view runs fn on the last commit. What fn returns counts as damage, unless a read failed.
func (s *segment) view(fn func(*view) error) error {
	return s.use(false, func(m meta) error {
		if !s.writable {
			return s.viewAt(m, fn)
		}
		// While the transaction is open, the writer does not reuse the pages of its commit.
		return s.db.View(func(tx *bolt.Tx) error {
			m.root = uint64(tx.Cursor().Bucket().Root())
			m.pages = uint64(tx.Size() / pageSize)
			return s.viewAt(m, fn)
		})
	})
}

func (s *segment) viewAt(m meta, fn func(*view) error) error {
	root := rootBucket(s.file, m)
	v, err := newView(root)
	switch {
	case errors.Is(err, ErrNewerFormat):
		return fmt.Errorf("%s was %w", s.path, err)
	case err != nil:
	case !s.log.IsZero() && v.Log != s.log:
		err = fmt.Errorf("it belongs to log %s, not %s", v.Log, s.log)
	case v.Base.Seq+1 != s.first:
		err = fmt.Errorf("it begins at event %d, which is not what its name says", v.Base.Seq+1)
	default:
		err = fn(v)
	}
	// After a page could not be read, fn has only seen that something is missing.
	return s.asDamageError(cmp.Or(root.tree.err, err))
}

// update deletes any event after keep, runs fn and commits. fn may append events, with these index entries.
func (s *segment) update(keep uint64, entries []entry, fn func(*writeTx) error) error {
	return s.use(true, func(m meta) error {
		if err := s.stillThere(); err != nil {
			return s.asDamageError(err)
		}
		last, err := s.preload(m, keep, entries)
		if err != nil {
			return err
		}

		// Growing the file costs a sync, and space allocated ahead counts as used.
		s.db.AllocSize = int(s.size.Load()/32) &^ (pageSize - 1)
		tx, err := s.db.Begin(true)
		if err != nil {
			return err
		}
		// DB.Update would read the freelist again after a panic, and could panic with its lock held.
		defer func() { _ = tx.Rollback() }()

		w := newWriteTx(tx)
		if err := w.dropAfter(keep, last); err != nil {
			return s.asDamageError(err)
		}
		if err := fn(w); err != nil {
			return s.asDamageError(err)
		}
		if err := tx.Commit(); err != nil {
			return err
		}
		if info, err := s.file.Stat(); err == nil {
			s.size.Store(info.Size())
		}
		return nil
	})
}

// preload brings into memory the pages that update will touch. It returns the last event in the file.
func (s *segment) preload(m meta, keep uint64, entries []entry) (last uint64, err error) {
	err = s.viewAt(m, func(v *view) error {
		last = v.Last.Seq
		if last > keep {
			return checkPages(s.file) // a deletion may touch any page, and this reads them all
		}
		v.preload(entries)
		_, err := readPage(s.file, m.freelist, m.pages)
		return err
	})
	return last, err
}

// stillThere keeps the writer from committing to a file that no later start would find.
func (s *segment) stillThere() error {
	named, err := os.Stat(s.path)
	if err != nil {
		return err
	}
	held, err := s.file.Stat()
	if err != nil {
		return err
	}
	if !os.SameFile(named, held) || held.Size() < s.size.Load() {
		return errors.New("it was replaced or cut short while in use")
	}
	return nil
}

// checkFile runs a check of the file's structure. Pages move under a writer, so its file is left out:
// that was checked when the writer opened it.
func (s *segment) checkFile(check func(*os.File) error) error {
	return s.use(false, func(meta) error {
		if s.writable {
			return asDamageError(s.path, 0, s.stillThere())
		}
		return asDamageError(s.path, 0, check(s.file))
	})
}

// trustedHeader returns the header, if it is surely the last one written.
func (s *segment) trustedHeader() (header, error) {
	var h header
	err := s.view(func(v *view) error {
		h = v.header
		return nil
	})
	if err != nil {
		return h, err
	}
	return h, s.checkFile(func(f *os.File) error {
		_, err := checkMeta(f)
		return err
	})
}

func (s *segment) closeLocked() error {
	db := s.db
	if db == nil {
		return nil
	}
	var used int64
	if s.writable && mappingGrowsFile {
		used = s.usedSize()
	}
	s.db = nil
	s.file = nil
	s.writable = false
	if err := db.Close(); err != nil {
		return err
	}

	// A file that stays longer is as good.
	if used > 0 && os.Truncate(s.path, used) == nil {
		s.size.Store(used)
	}
	return nil
}

// usedSize returns the size of the last commit with the spare page that bbolt keeps after it, or 0 if that is not sure.
func (s *segment) usedSize() int64 {
	m, err := checkMeta(s.file)
	if err != nil || s.stillThere() != nil {
		return 0
	}
	return int64(m.pages+1) * pageSize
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
