package transport

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// limitUnsent keeps the system from holding megabytes for each caller that reads nothing. A listening
// socket passes the limit on to its connections. It does not bound what is in flight, so it slows no reader.
func limitUnsent(socket syscall.Conn) {
	control(socket, func(fd int) {
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, 2*flushAt) // an old kernel does without
	})
}

// hasUnsent reports whether bytes that were written still wait for the peer to make room.
func hasUnsent(socket syscall.Conn) (waiting bool) {
	control(socket, func(fd int) {
		n, err := unix.IoctlGetInt(fd, unix.SIOCOUTQNSD)
		waiting = err != nil || n > 0
	})
	return waiting
}

// hasUnread reports whether bytes have arrived that were not read yet.
func hasUnread(socket syscall.Conn) (waiting bool) {
	control(socket, func(fd int) {
		n, err := unix.IoctlGetInt(fd, unix.SIOCINQ)
		waiting = err == nil && n > 0
	})
	return waiting
}

func control(socket syscall.Conn, do func(fd int)) {
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { do(int(fd)) }) // fails only if the socket is closed
	}
}
