//go:build !linux

package servertest

import "syscall"

func diesWithParent() *syscall.SysProcAttr { return nil }
