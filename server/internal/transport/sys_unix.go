//go:build unix

package transport

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

func mapRegion(size int) ([]byte, error) {
	return syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
}

func unmapRegion(region []byte) { _ = syscall.Munmap(region) } // fails only for what mapRegion did not return

// servePlain does serveStream's work inside the poller's callback, which lets a connection wait without a
// buffer, and without first trying a read that finds nothing.
func (c *Conn) servePlain() error {
	raw, err := c.tcp.SyscallConn()
	if err != nil {
		return err
	}
	var ended error
	readable := func(fd uintptr) bool {
		ended = c.drain(int(fd))
		c.in.releaseIfEmpty()
		return ended != nil
	}
	for {
		if err := raw.Read(readable); !errors.Is(err, os.ErrDeadlineExceeded) {
			if ended != nil {
				return ended
			}
			return err
		}
		if err := c.tcp.SetReadDeadline(time.Time{}); err != nil {
			return err
		}
	}
}

// drain serves what the socket holds, and returns nil when it is time to wait for more.
func (c *Conn) drain(fd int) error {
	for {
		space, err := c.space()
		if err != nil {
			return err
		}
		n, err := syscall.Read(fd, space)
		switch {
		case errors.Is(err, syscall.EINTR):
			continue
		case errors.Is(err, syscall.EAGAIN):
			return nil
		case err != nil:
			return err
		case n == 0:
			return io.EOF
		}
		if err := c.received(n); err != nil {
			return err
		}
		// After a short read only a close can be left in the socket, and the poller will not tell of it
		// again. A busy client can go without looking: the watchdog has it look a little later.
		round := c.l.round.Load()
		busy := round == c.round
		c.round = round
		isClient := !c.hasDeferred && !c.trusted.Load()
		if busy && isClient && n < len(space) && !c.l.config.alwaysPoll {
			c.unpolled.Store(true)
			return nil
		}
	}
}
