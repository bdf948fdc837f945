package snapshots

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/routelog/routelog/eventlog"
)

// MakeDir makes a private directory, and those above it, so that they survive a power cut.
func MakeDir(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case err == nil && info.IsDir():
		return nil
	case err == nil:
		return &fs.PathError{Op: "mkdir", Path: dir, Err: syscall.ENOTDIR}
	}
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	if parent != dir {
		if err := MakeDir(parent); err != nil {
			return err
		}
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return eventlog.SyncDir(parent)
}

const tempSuffix = ".tmp"

// writeFile makes a private file that appears under its name whole or not at all.
func writeFile(path string, write func(*os.File) error) error {
	temp := path + tempSuffix
	_ = os.Remove(temp) // what a crash left; if it stays, the next step says so
	f, err := os.OpenFile(temp, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return publish(f, path, write)
}

// publish fills a temporary file, closes it, and moves it to path or else removes it.
func publish(temp *os.File, path string, write func(*os.File) error) (err error) {
	err = write(temp)
	if err == nil {
		err = temp.Sync()
	}
	err = errors.Join(err, temp.Close())
	if err == nil {
		err = move(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}

// WriteFile makes or replaces a private file. After a crash or a power cut, path holds all of the old
// content or all of the new, and the new content once WriteFile has returned nil. It writes to
// path+".tmp" first, so only one caller may write a path at a time.
func WriteFile(path string, b []byte) error {
	return writeFile(path, func(f *os.File) error {
		_, err := f.Write(b)
		return err
	})
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return writeFile(to, func(f *os.File) error {
		_, err := io.Copy(f, source)
		return err
	})
}

// move renames a file or a directory, durably.
func move(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	if err := eventlog.SyncDir(filepath.Dir(to)); err != nil || filepath.Dir(from) == filepath.Dir(to) {
		return err
	}
	return eventlog.SyncDir(filepath.Dir(from))
}
