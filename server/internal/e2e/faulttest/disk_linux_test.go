package faulttest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// fileCall says where a system call's arguments name its file.
type fileCall struct {
	name     string
	fd, path int // indexes of the arguments, or none
	writes   bool
}

const none = -1

var fileCalls = map[int32]fileCall{
	unix.SYS_OPENAT:          {"open", 0, 1, false},
	unix.SYS_NEWFSTATAT:      {"stat", 0, 1, false},
	unix.SYS_FSTAT:           {"fstat", 0, none, false},
	unix.SYS_STATFS:          {"statfs", none, 0, false},
	unix.SYS_GETDENTS64:      {"list", 0, none, false},
	unix.SYS_READ:            {"read", 0, none, false},
	unix.SYS_PREAD64:         {"pread", 0, none, false},
	unix.SYS_MMAP:            {"mmap", 4, none, false},
	unix.SYS_FLOCK:           {"flock", 0, none, false},
	unix.SYS_MKDIRAT:         {"mkdir", 0, 1, true},
	unix.SYS_UNLINKAT:        {"unlink", 0, 1, true},
	unix.SYS_RENAMEAT:        {"rename", 2, 3, true},
	unix.SYS_WRITE:           {"write", 0, none, true},
	unix.SYS_PWRITE64:        {"pwrite", 0, none, true},
	unix.SYS_COPY_FILE_RANGE: {"copy", 2, none, true},
	unix.SYS_FTRUNCATE:       {"truncate", 0, none, true},
	unix.SYS_FSYNC:           {"fsync", 0, none, true},
	unix.SYS_FDATASYNC:       {"fdatasync", 0, none, true},
}

// operation is a system call on a file.
type operation struct {
	name, file string // the file is relative to the directory that is watched
	writes     bool
}

// under returns what a call does to a file at or below dir, if anything.
func (c call) under(dir string) (operation, bool) {
	kind, ok := fileCalls[c.number]
	if !ok {
		return operation{}, false
	}
	var path string
	if kind.path != none {
		b := make([]byte, 512)
		c.memory(unix.ProcessVMReadv, c.args[kind.path], b)
		path = unix.ByteSliceToString(b)
	}
	if kind.fd != none && !filepath.IsAbs(path) {
		opened, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", c.thread, int32(c.args[kind.fd])))
		path = filepath.Join(opened, path)
	}
	if c.number == unix.SYS_OPENAT && c.args[2]&unix.O_CREAT != 0 {
		kind.name, kind.writes = "create", true
	}
	file, ok := strings.CutPrefix(path+"/", dir+"/")
	return operation{kind.name, filepath.Clean(file), kind.writes}, ok
}

// slowDisk holds the operations on a directory while it is stalled.
type slowDisk struct {
	dir   string
	reads bool // they hang too, as when a network mount has lost its server
	gate  sync.RWMutex
}

func (d *slowDisk) judge(c call) syscall.Errno {
	if op, ok := c.under(d.dir); ok && (op.writes || d.reads) {
		d.gate.RLock()
		defer d.gate.RUnlock()
	}
	return pass
}

func (d *slowDisk) stall() (mend func()) {
	d.gate.Lock()
	return sync.OnceFunc(d.gate.Unlock)
}
