package snapshots

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

// lockName is the file that takes the lock, since Windows cannot lock a directory.
const lockName = "lock"

func lockDir(dir string, exclusive bool) (*dirLock, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	flag := os.O_RDONLY
	how := uint32(windows.LOCKFILE_FAIL_IMMEDIATELY)
	if exclusive {
		flag = os.O_RDWR | os.O_CREATE
		how |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	f, err := os.OpenFile(filepath.Join(dir, lockName), flag, 0o600)
	if !exclusive && errors.Is(err, fs.ErrNotExist) {
		return &dirLock{}, nil // no server has run here
	}
	if err != nil {
		return nil, err
	}
	if err := windows.LockFileEx(windows.Handle(f.Fd()), how, 0, 1, 0, new(windows.Overlapped)); err != nil {
		_ = f.Close()
		if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
			return nil, ErrInUse
		}
		return nil, os.NewSyscallError("LockFileEx", err)
	}
	return &dirLock{f}, nil
}

func unlock(f *os.File) error { return f.Close() }

// mayWrite has nothing to add: taking the lock has opened a file for writing.
func mayWrite(string) error { return nil }

func diskSpace(dir string) (free, total int64, err error) {
	path, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return 0, 0, err
	}
	var available, size uint64
	err = windows.GetDiskFreeSpaceEx(path, &available, &size, nil)
	return int64(available), int64(size), err
}

func sameDisk(a, b string) bool {
	a, errA := filepath.Abs(a)
	b, errB := filepath.Abs(b)
	return errA == nil && errB == nil && strings.EqualFold(filepath.VolumeName(a), filepath.VolumeName(b))
}
