package lookups

import (
	"cmp"
	"errors"
	"time"
)

var errHung = errors.New("the disk has not finished a write for over " + hungAfter.String())

type trouble struct {
	since time.Time
	cause error
}

// Trouble says since when and why the files are not written. The reason is empty while they are.
func (r *Recorder) Trouble() (since time.Time, reason string) {
	if r == nil {
		return time.Time{}, ""
	}
	if t := r.trouble.Load(); t != nil {
		return t.since, t.cause.Error()
	}
	return time.Time{}, ""
}

// report takes the results of a round of writes.
func (r *Recorder) report(errs ...error) {
	if err := cmp.Or(errs...); err != nil {
		r.setTrouble(r.config.Now(), err)
	} else if r.trouble.Swap(nil) != nil {
		r.config.Logger.Info("saving the record of clients again")
	}
}

func (r *Recorder) setTrouble(since time.Time, cause error) {
	if old := r.trouble.Load(); old != nil {
		since = old.since
	} else {
		r.config.Logger.Warn("cannot save the record of clients; routing is not affected", "cause", cause)
	}
	r.trouble.Store(&trouble{since: since, cause: cause})
}
