//go:build !linux

package transport

import "syscall"

func limitUnsent(syscall.Conn) {}

// hasUnsent cannot tell, and assumes so.
func hasUnsent(syscall.Conn) bool { return true }
