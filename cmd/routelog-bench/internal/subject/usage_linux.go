package subject

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// CPU returns the user and system time of all the threads that the process has had.
func (p PID) CPU() (time.Duration, error) {
	// The clock that clock_getcpuclockid(3) names. /proc counts only hundredths of a second.
	var ts unix.Timespec
	if err := unix.ClockGettime(^int32(p)<<3|2, &ts); err != nil {
		return 0, fmt.Errorf("read the CPU time of process %d: %w", p, err)
	}
	return time.Duration(ts.Nano()), nil
}

var residentLine = regexp.MustCompile(`VmRSS:\s+(\d+) kB`)

// Resident returns the process's resident memory in bytes.
func (p PID) Resident() (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p))
	if err != nil {
		return 0, err
	}
	match := residentLine.FindSubmatch(status)
	if match == nil {
		return 0, fmt.Errorf("process %d has ended", p)
	}
	kB, err := strconv.ParseInt(string(match[1]), 10, 64)
	return kB << 10, err
}

// Descriptors counts the process's open files and sockets.
func (p PID) Descriptors() (int, error) {
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p))
	return len(open), err
}

// allocated leaves out the holes of a file that was grown ahead of its contents.
func allocated(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Blocks * 512 }

// diesWithUs keeps a server from outliving a generator that is killed.
func diesWithUs() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
