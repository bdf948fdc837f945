//go:build unix

package snapshots

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// lockName is empty because the directory itself takes the lock: that needs no write, so it works on
// a full disk and on a read-only copy.
const lockName = ""

func lockDir(dir string, exclusive bool) (*dirLock, error) {
	f, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	how := unix.LOCK_SH
	if exclusive {
		how = unix.LOCK_EX
	}
	if err := unix.Flock(int(f.Fd()), how|unix.LOCK_NB); err != nil {
		_ = f.Close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			return nil, ErrInUse
		}
		return nil, os.NewSyscallError("flock", err)
	}
	return &dirLock{f}, nil
}

// unlock does not leave it to Close: a child process between fork and exec shares the descriptor.
func unlock(f *os.File) error { return errors.Join(unix.Flock(int(f.Fd()), unix.LOCK_UN), f.Close()) }

func mayWrite(path string) error { return unix.Access(path, unix.W_OK) }

func diskSpace(dir string) (free, total int64, err error) {
	var fs unix.Statfs_t
	err = unix.Statfs(dir, &fs)
	block := int64(fs.Bsize) //nolint:unconvert // its type differs between systems
	return int64(fs.Bavail) * block, int64(fs.Blocks) * block, err
}

func sameDisk(a, b string) bool {
	var sa, sb unix.Stat_t
	return unix.Stat(a, &sa) == nil && unix.Stat(b, &sb) == nil && sa.Dev == sb.Dev
}
