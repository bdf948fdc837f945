package snapshots

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sort"
	"strconv"
	"strings"
	"syscall"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// snapshot is the content of a snapshot file: this header, then a frame with the tables.
type snapshot struct {
	Format   int               `json:"format"`
	Log      ulid.ULID         `json:"log"`
	Position eventlog.Position `json:"position"`
	Digest   event.Hash        `json:"digest"`
	tables   *event.Tables
}

func (s snapshot) image() Image {
	return Image{State: projections.Restore(s.tables), Position: s.Position}
}

func encodeSnapshot(w io.Writer, log *eventlog.Log, im Image) error {
	tables, digest := im.State.Tables().Encode()
	header := snapshot{Format: eventlog.Format, Log: log.ID(), Position: im.Position, Digest: digest}
	if err := writeHeader(w, "snapshot", header); err != nil {
		return err
	}
	return writeFrame(w, tables)
}

// tablesDecoder is event.DecodeTables, or a function that decodes only a part of the tables.
type tablesDecoder func([]byte) (*event.Tables, error)

func decodeSnapshot(r io.Reader, decode tablesDecoder) (snapshot, error) {
	s, err := readHeader[snapshot](r, "snapshot")
	if err != nil {
		return s, err
	}
	b, err := readFrame(r)
	if err == nil {
		s.tables, err = decode(b)
	}
	return s, err
}

// snapshotDir is a directory of snapshots.
type snapshotDir string

const (
	snapSuffix = ".snap"
	// A trim renames the snapshot at the cut, so that a lost segment cannot pass for a trimmed one.
	baseSuffix = ".base"
)

// file is a snapshot in a snapshotDir.
type file struct {
	dir  snapshotDir
	seq  uint64
	base bool
}

func (s snapshotDir) plain(seq uint64) file { return file{dir: s, seq: seq} }
func (s snapshotDir) base(seq uint64) file  { return file{dir: s, seq: seq, base: true} }

func (f file) name() string {
	if f.base {
		return fmt.Sprintf("%020d%s", f.seq, baseSuffix)
	}
	return fmt.Sprintf("%020d%s", f.seq, snapSuffix)
}

func (f file) path() string { return filepath.Join(string(f.dir), f.name()) }

// size counts whole blocks, as the disk does.
func (f file) size() int64 {
	info, err := os.Stat(f.path())
	if err != nil {
		return 0
	}
	return (info.Size() + 4095) &^ 4095
}

// list returns the snapshots, oldest first.
func (s snapshotDir) list() ([]file, error) {
	entries, err := os.ReadDir(string(s))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var files []file
	for _, entry := range entries {
		number, _, _ := strings.Cut(entry.Name(), ".")
		seq, _ := strconv.ParseUint(number, 10, 64)
		f := file{dir: s, seq: seq, base: strings.HasSuffix(entry.Name(), baseSuffix)}
		if seq > 0 && f.name() == entry.Name() {
			files = append(files, f)
		}
	}
	return files, nil
}

// upTo returns the files at or before seq.
func upTo(files []file, seq uint64) []file {
	n := sort.Search(len(files), func(i int) bool { return files[i].seq > seq })
	return files[:n]
}

func (s snapshotDir) has(seq uint64) bool {
	return exists(s.plain(seq).path()) || exists(s.base(seq).path())
}

func (f file) write(log *eventlog.Log, im Image) error {
	if err := MakeDir(string(f.dir)); err != nil {
		return err
	}
	return writeFile(f.path(), func(out *os.File) error {
		w := bufio.NewWriter(out)
		if err := encodeSnapshot(w, log, im); err != nil {
			return err
		}
		return w.Flush()
	})
}

// read returns an *eventlog.DamageError if the fault is in the file.
func (f file) read(decode tablesDecoder) (snapshot, error) {
	in, err := os.Open(f.path())
	if errors.Is(err, fs.ErrNotExist) && !f.base {
		f.base = true // a trim may have renamed it just now
		in, err = os.Open(f.path())
	}
	if err != nil {
		return snapshot{}, err
	}
	defer in.Close()
	r := bufio.NewReader(in)
	s, err := decodeSnapshot(r, decode)
	if err == nil {
		err = readEnd(r)
	}
	var errno syscall.Errno
	switch {
	case err == nil && s.Position.Seq != f.seq:
		return s, f.damage(fmt.Errorf("it stands at event %d, which is not what its name says", s.Position.Seq))
	case errors.Is(err, eventlog.ErrNewerFormat):
		return s, fmt.Errorf("%s: %w", f.path(), err)
	case err == nil || errors.As(err, &errno) && errno != syscall.EISDIR:
		return s, err
	}
	return s, f.damage(err)
}

func (f file) damage(err error) *eventlog.DamageError {
	return &eventlog.DamageError{File: f.path(), Seq: f.seq, Err: err}
}

// sweep removes what a crash left half written.
func (s snapshotDir) sweep() {
	entries, _ := os.ReadDir(string(s))
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), tempSuffix) {
			_ = os.Remove(filepath.Join(string(s), entry.Name())) // or the next start will
		}
	}
}
