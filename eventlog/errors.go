package eventlog

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime/debug"
	"syscall"
)

// Errors to match with errors.Is.
var (
	ErrClosed      = errors.New("the event log is closed")
	ErrTrimmed     = errors.New("no longer kept")
	ErrFuture      = errors.New("not in the event log yet")
	ErrNewerFormat = errors.New("written by a newer routelog")
)

// DamageError reports a file that does not hold what was written to it.
type DamageError struct {
	File string
	Seq  uint64 // the first event affected, or 0 if none is known to be
	Err  error
}

func (e *DamageError) Error() string {
	if e.Seq == 0 {
		return fmt.Sprintf("%s is damaged: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s is damaged at event %d: %v", e.File, e.Seq, e.Err)
}

func (e *DamageError) Unwrap() error { return e.Err }

func isDamage(err error) bool { return errors.As(err, new(*DamageError)) }

// asDamageError turns a failure to read a file into a DamageError, unless the fault lies outside the
// file. An error from the system says nothing about the content, even EIO: the next read may succeed.
func asDamageError(file string, seq uint64, err error) error {
	if err == nil || isDamage(err) || errors.Is(err, ErrNewerFormat) {
		return err
	}
	if errors.As(err, new(syscall.Errno)) && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return &DamageError{File: file, Seq: seq, Err: err}
}

// isReadError reports whether the system failed to read a file.
func isReadError(err error) bool {
	var failed *fs.PathError
	return errors.As(err, &failed) && failed.Op == "read"
}

var (
	errBadPage   = errors.New("unreadable page")
	errNoSegment = errors.New("it holds no segment")
	errNoEvent   = errors.New("it holds no event that can be read")
)

// guard runs fn, and returns as an error the panic or memory fault with which bbolt meets a bad page.
func guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		p := recover()
		if _, isFault := p.(interface{ Addr() uintptr }); isFault {
			// A failed read shows like this too. If the file is damaged, the next use of it will say so.
			err = fmt.Errorf("cannot read a page of the event log: %w", syscall.EFAULT)
		} else if p != nil {
			err = fmt.Errorf("%w (%v)", errBadPage, p)
		}
	}()
	return fn()
}
