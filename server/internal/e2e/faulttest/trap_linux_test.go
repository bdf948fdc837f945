package faulttest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// trapArg makes the test binary set the filter on itself, and then become the command that follows.
const trapArg = "-trap"

// call is a system call that waits for the test's word. It is the kernel's struct seccomp_notif.
type call struct {
	id     uint64
	thread uint32
	_      uint32
	number int32
	_      [12]byte
	args   [6]uint64
}

// word is the kernel's struct seccomp_notif_resp.
type word struct {
	id     uint64
	_      int64
	result int32
	flags  uint32
}

// pass lets a call run. Any other verdict is what the call returns without running.
const pass = ^syscall.Errno(0)

// A judge gives the verdict on a call, and may take its time: calls are judged side by side.
type judge func(call) syscall.Errno

// trap starts commands whose file operations and readings of the wall clock go before the judge.
func trap(t testing.TB, judge judge) func(*exec.Cmd) error {
	return func(cmd *exec.Cmd) error {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(pair[0])
		theirs := os.NewFile(uintptr(pair[1]), "trap")
		cmd.Path, cmd.Args = self, append([]string{self, trapArg}, cmd.Args...)
		cmd.ExtraFiles = []*os.File{theirs}
		if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
			return err
		}
		listener, err := receive(pair[0])
		if err != nil {
			_ = cmd.Wait()
			t.Skipf("this kernel does not hand system calls to another process: %v", err)
		}
		go serve(listener, judge)
		return nil
	}
}

func receive(socket int) (fd int, err error) {
	text, control := make([]byte, 256), make([]byte, unix.CmsgSpace(4))
	var n, size int
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		n, size, _, _, err = unix.Recvmsg(socket, text, control, unix.MSG_CMSG_CLOEXEC)
	}
	if err != nil || size == 0 {
		return 0, errors.Join(err, errors.New(string(text[:max(n, 0)])))
	}
	return int(*(*int32)(unsafe.Pointer(&control[unix.CmsgLen(0)]))), nil
}

// serve ends when the process has.
func serve(listener int, judge judge) {
	var judging sync.WaitGroup
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); err == nil && ready[0].Revents&unix.POLLHUP != 0 {
			break
		}
		var c call
		if ready[0].Revents&unix.POLLIN == 0 || ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c)) != 0 {
			continue
		}
		judging.Go(func() {
			w := word{id: c.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
			if verdict := judge(c); verdict != pass {
				w.result, w.flags = -int32(verdict), 0
			}
			// It fails only if the caller has died.
			for ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&w)) == unix.EINTR {
			}
		})
	}
	judging.Wait()
	_ = unix.Close(listener)
}

func ioctl(fd int, request uintptr, arg unsafe.Pointer) syscall.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(arg))
	return errno
}

// enterTrap runs in the child, and returns only if it fails.
func enterTrap(args []string) error {
	const socket = 3
	runtime.LockOSThread()
	unix.CloseOnExec(socket)
	code := filter()
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	// Without the second flag, a signal would bring the same call before the judge twice.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		_, _ = unix.Write(socket, fmt.Appendf(nil, "seccomp: %v", errno))
		return errno
	}
	if err := unix.Sendmsg(socket, []byte{0}, unix.UnixRights(int(listener)), nil, 0); err != nil {
		return err
	}
	return syscall.Exec(args[0], args, os.Environ())
}

func filter() []unix.SockFilter {
	const number, firstArg = 0, 16 // offsets into struct seccomp_data
	load := func(at uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: at}
	}
	unless := func(value uint32, skip uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: value, Jf: skip}
	}
	ask := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF}
	code := []unix.SockFilter{load(number)}
	for n := range fileCalls {
		code = append(code, unless(uint32(n), 1), ask)
	}
	return append(code, unless(unix.SYS_CLOCK_GETTIME, 3), load(firstArg), unless(unix.CLOCK_REALTIME, 1), ask,
		unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW})
}

// memory copies between b and the caller's memory at address, in the direction that move goes.
func (c call) memory(move func(int, []unix.Iovec, []unix.RemoteIovec, uint) (int, error), address uint64, b []byte) {
	local := unix.Iovec{Base: &b[0]}
	local.SetLen(len(b))
	// It stops at the first page that is not there, and fails if the caller has died.
	_, _ = move(int(c.thread), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(b)}}, 0)
}
