package snapshots

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"
)

// dataDir is the path of a data directory.
type dataDir string

func (d dataDir) join(name string) string { return filepath.Join(string(d), name) }

func (d dataDir) log() string            { return d.join("log") }
func (d dataDir) snapshots() snapshotDir { return snapshotDir(d.join("snapshots")) }
func (d dataDir) node() string           { return d.join("node") }
func (d dataDir) damaged() string        { return d.join("damaged") }
func (d dataDir) salvaging() string      { return d.join("salvaging") }
func (d dataDir) restoring() string      { return d.join("restoring") }
func (d dataDir) restored() string       { return d.join("restored") }

// archiveMark is the file that says why a directory's last segment has no successor.
func (d dataDir) archiveMark() string { return d.join("archive") }

// readNode returns the name kept in the directory, or "" if there is none fit to use.
func (d dataDir) readNode() (string, error) {
	b, err := os.ReadFile(d.node())
	name := strings.TrimSpace(string(b))
	if errors.Is(err, fs.ErrNotExist) || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return "", nil
	}
	return name, err
}

func (d dataDir) writeNode(name string) error { return WriteFile(d.node(), []byte(name+"\n")) }

// dirFlags says which of the files exist that tell what state a directory is in.
type dirFlags struct {
	restoring      bool
	restored       bool // and no event says so yet
	archive        bool
	note           bool // the directory itself was moved aside as damaged
	salvaging      bool
	logAside       bool // in salvaging/
	snapshotsAside bool // in salvaging/
}

func (d dataDir) readFlags() (m dirFlags, err error) {
	old := dataDir(d.salvaging())
	look := func(path string) bool {
		found, failed := lookFor(path)
		err = cmp.Or(err, failed)
		return found
	}
	m = dirFlags{
		restoring:      look(d.restoring()),
		restored:       look(d.restored()),
		archive:        look(d.archiveMark()),
		note:           look(d.join(noteName)),
		salvaging:      look(string(old)),
		logAside:       look(old.log()),
		snapshotsAside: look(string(old.snapshots())),
	}
	if isFatal(err) {
		err = d.explain(err)
	}
	return m, err
}

func (d dataDir) halfRestored() error {
	return fmt.Errorf("data directory %s holds a restore that was interrupted; empty it and restore again", d)
}

func (d dataDir) checkWritable() error {
	paths := []string{string(d), d.log(), string(d.snapshots())}
	if entries, _ := os.ReadDir(d.log()); len(entries) > 0 {
		paths = append(paths, filepath.Join(d.log(), entries[len(entries)-1].Name()))
	}
	for _, path := range paths {
		if err := mayWrite(path); isFatal(err) {
			return &fs.PathError{Op: "write to", Path: path, Err: err}
		}
	}
	return nil
}

// diskSize returns the size of the disk that holds the directory, or will; 0 if that is unknown.
func (d dataDir) diskSize() int64 {
	path := string(d)
	for !exists(path) && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	if _, total, err := diskSpace(path); err == nil {
		return total
	}
	return 0
}

// isFatal reports whether an error needs an operator, where a full or stalled disk may just pass.
func isFatal(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, ErrInUse)
}

// explain says what to do about a directory that a writer cannot have.
func (d dataDir) explain(err error) error {
	if errors.Is(err, ErrInUse) {
		return fmt.Errorf("data directory %s is %w; stop that one or choose another --data-dir", d, ErrInUse)
	}
	return fmt.Errorf("cannot use data directory %s: %w; fix that or choose another --data-dir", d, err)
}

// lookFor reports whether a file exists, or why that is not known.
func lookFor(path string) (bool, error) {
	_, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// exists is lookFor where nothing is lost if a read error hides the file.
func exists(path string) bool {
	found, _ := lookFor(path)
	return found
}

// dirLock holds a data directory until it is released or the process ends.
type dirLock struct{ file *os.File }

func (l *dirLock) release() error {
	if l == nil || l.file == nil {
		return nil
	}
	return unlock(l.file)
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }
