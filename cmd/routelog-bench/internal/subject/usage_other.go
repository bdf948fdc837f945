//go:build !linux

package subject

import (
	"errors"
	"io/fs"
	"syscall"
	"time"
)

var errLinuxOnly = errors.New("measuring another process needs Linux; 'load' without --pid works anywhere")

// CPU fails: it needs Linux.
func (PID) CPU() (time.Duration, error) { return 0, errLinuxOnly }

// Resident fails: it needs Linux.
func (PID) Resident() (int64, error) { return 0, errLinuxOnly }

// PeakResident fails: it needs Linux.
func (PID) PeakResident() (int64, error) { return 0, errLinuxOnly }

// Written fails: it needs Linux.
func (PID) Written() (int64, error) { return 0, errLinuxOnly }

// Descriptors fails: it needs Linux.
func (PID) Descriptors() (int, error) { return 0, errLinuxOnly }

func allocated(info fs.FileInfo) int64 { return info.Size() }

func diesWithUs() *syscall.SysProcAttr { return nil }
