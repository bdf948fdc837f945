//go:build !linux

package transport

import "syscall"

func limitUnsent(syscall.Conn) {}

// These cannot tell whose a delay is, and take it for the peer's.
func hasUnsent(syscall.Conn) bool { return true }
func hasUnread(syscall.Conn) bool { return false }
