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

// Resident returns the process's resident memory in bytes.
func (p PID) Resident() (int64, error) {
	kB, err := p.read("status", "VmRSS")
	return kB << 10, err
}

// PeakResident returns the most resident memory that the process has had, in bytes.
func (p PID) PeakResident() (int64, error) {
	kB, err := p.read("status", "VmHWM")
	return kB << 10, err
}

// Written returns the bytes that the process has caused to be written to storage devices.
func (p PID) Written() (int64, error) { return p.read("io", "write_bytes") }

// read returns a number from one of the process's files in /proc.
func (p PID) read(file, field string) (int64, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p, file))
	if err != nil {
		return 0, err
	}
	match := regexp.MustCompile(`(?m)^` + field + `:\s+(\d+)`).FindSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("process %d has ended", p)
	}
	return strconv.ParseInt(string(match[1]), 10, 64)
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
