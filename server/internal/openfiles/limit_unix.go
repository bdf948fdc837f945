//go:build unix

package openfiles

import (
	"math"
	"syscall"
)

func limit() uint64 {
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) != nil {
		return math.MaxUint64
	}
	return uint64(files.Cur) //nolint:unconvert // it is signed on FreeBSD
}
