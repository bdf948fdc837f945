package eventlog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	bolt "go.etcd.io/bbolt"
)

const (
	segmentSuffix = ".db"
	unfinished    = "next.tmp"
)

func segmentName(first uint64) string { return fmt.Sprintf("%020d%s", first, segmentSuffix) }

func listSegments(dir string) ([]*segment, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var segments []*segment
	for _, entry := range entries {
		first, _ := strconv.ParseUint(strings.TrimSuffix(entry.Name(), segmentSuffix), 10, 64)
		if first == 0 || entry.Name() != segmentName(first) {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		s := &segment{path: filepath.Join(dir, entry.Name()), first: first}
		s.size.Store(info.Size())
		segments = append(segments, s)
	}
	return segments, nil
}

// createSegment makes an empty segment, which appears under its name whole or not at all.
// The caller syncs the directory.
func createSegment(dir string, h header) (*segment, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	temp := filepath.Join(dir, unfinished)
	if err := os.Remove(temp); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	s := &segment{path: filepath.Join(dir, segmentName(h.Base.Seq+1)), first: h.Base.Seq + 1, log: h.Log}
	err := initSegment(temp, h)
	if err == nil {
		err = os.Rename(temp, s.path)
	}
	if err != nil {
		_ = os.Remove(temp) // or the next attempt will
		return nil, err
	}
	return s, nil
}

func initSegment(path string, h header) error {
	db, err := bolt.Open(path, 0o600, &bolt.Options{PageSize: pageSize, NoStatistics: true})
	if err != nil {
		return err
	}
	db.AllocSize = 0
	err = db.Update(func(tx *bolt.Tx) error {
		for _, name := range [][]byte{bucketMeta, bucketEvents, bucketChanges, bucketQuiet, bucketTags, bucketWide} {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		return errors.Join(tx.Bucket(bucketTags).Put(endEntry[:], endEntry.value(entry{})), h.put(tx))
	})
	return errors.Join(err, db.Close())
}

// SyncDir makes the names in a directory durable. Windows has no such call.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Segment describes one file of the log.
type Segment struct {
	Path        string
	First, Last uint64 // Last is First-1 while it is empty
	Size        int64
}

// Segments lists the log's files, oldest first. All but the last are sealed and will not change.
func (l *Log) Segments() []Segment {
	segments, last := l.extent()
	list := make([]Segment, len(segments))
	for i, s := range segments {
		list[i] = s.describe(lastOf(segments, i, last))
	}
	return list
}

// Tail returns the newest segment, or zero if there is none.
func (l *Log) Tail() Segment {
	segments, last := l.extent()
	if len(segments) == 0 {
		return Segment{}
	}
	return segments[len(segments)-1].describe(last)
}

func (s *segment) describe(last uint64) Segment {
	return Segment{Path: s.path, First: s.first, Last: last, Size: s.size.Load()}
}

func lastOf(segments []*segment, i int, last uint64) uint64 {
	if i+1 < len(segments) {
		return segments[i+1].first - 1
	}
	return last
}

// Size returns the bytes in the log's files.
func (l *Log) Size() (bytes int64) {
	segments, _ := l.extent()
	for _, s := range segments {
		bytes += s.size.Load()
	}
	return bytes
}

// Trim deletes the oldest segment, unless that holds the last event. It must not run twice at once.
func (l *Log) Trim() error {
	segments, last := l.extent()
	if len(segments) < 2 || segments[1].first > last {
		return errors.New("the last event cannot be trimmed")
	}
	if err := l.remove(segments[0], l.positionOrSeq(segments[1].first)); err != nil {
		return err
	}
	return SyncDir(l.dir)
}

// remove deletes the oldest segment. No reader learns of that before First has moved.
func (l *Log) remove(oldest *segment, first Position) error {
	oldest.mu.Lock()
	defer oldest.mu.Unlock()
	if err := errors.Join(oldest.retired, oldest.closeLocked()); err != nil {
		return err
	}
	if err := os.Remove(oldest.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	oldest.retired = trimmed(first.Seq-1, first.Seq)

	l.mu.Lock()
	defer l.mu.Unlock()
	l.segments = l.segments[1:]
	l.first = first
	return nil
}

func trimmed(seq, first uint64) error {
	return fmt.Errorf("event %d is %w: the event log begins at %d", seq, ErrTrimmed, first)
}
