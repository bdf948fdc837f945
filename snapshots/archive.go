package snapshots

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/routelog/routelog/eventlog"
)

// archive copies a segment and its snapshots to a directory named for the log, which reads like any
// other data directory.
func (st *Store) archive(s eventlog.Segment, files []file) error {
	to := dataDir(filepath.Join(st.opts.ArchiveDir, st.log.ID().String()))
	for _, dir := range []string{to.log(), string(to.snapshots())} {
		if err := MakeDir(dir); err != nil {
			return err
		}
	}
	if !exists(to.archiveMark()) {
		if err := to.writeNode(st.Node()); err != nil {
			return err
		}
		text := []byte("History that routelog trimmed. Read it with --data-dir.\n")
		if err := WriteFile(to.archiveMark(), text); err != nil {
			return err
		}
	}
	// There is nothing to keep of a file that somebody deleted.
	if _, err := os.Lstat(s.Path); !errors.Is(err, fs.ErrNotExist) {
		if err := keep(s.Path, to.log()); err != nil {
			return err
		}
	}
	for _, f := range upTo(files, s.Last) {
		if f.seq+1 >= s.First {
			if err := keep(f.path(), string(to.snapshots())); err != nil {
				return err
			}
		}
	}
	return nil
}

// keep copies a file into dir and never overwrites. A restored log keeps its identity but cuts its
// segments elsewhere, so if the name is taken by other content, the content's sum is added to it.
func keep(path, dir string) error {
	to := filepath.Join(dir, filepath.Base(path))
	taken, err := lookFor(to)
	if err != nil {
		return err
	}
	if taken {
		ours, err := sumFile(path)
		if err != nil {
			return err
		}
		if theirs, err := sumFile(to); err == nil && theirs == ours {
			return eventlog.SyncDir(dir)
		}
		to += "." + ours
	}
	return copyFile(path, to)
}

func sumFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return fmt.Sprintf("%.8x", sum.Sum(nil)), err
}
