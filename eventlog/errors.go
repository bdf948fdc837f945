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
	ErrClosed      = errors.New("the log is closed")
	ErrTrimmed     = errors.New("no longer kept")
	ErrFuture      = errors.New("not in the log yet")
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

func isDamage(err error) bool {
	var damage *DamageError
	return errors.As(err, &damage)
}

// blame turns a failure to read a file into a DamageError, unless the fault lies outside the file.
func blame(file string, seq uint64, err error) error {
	var errno syscall.Errno
	outside := errors.As(err, &errno) && errno != syscall.EIO && !errors.Is(err, fs.ErrNotExist)
	if err == nil || outside || isDamage(err) || errors.Is(err, errLocked) ||
		errors.Is(err, ErrClosed) || errors.Is(err, ErrTrimmed) || errors.Is(err, ErrNewerFormat) {
		return err
	}
	return &DamageError{File: file, Seq: seq, Err: err}
}

var (
	errLocked  = errors.New("in use by another process")
	errBadPage = errors.New("unreadable page")
)

// guard runs fn, and returns as an error the panic or memory fault with which bbolt meets a bad page.
func guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%w (%v)", errBadPage, p)
		}
	}()
	return fn()
}
