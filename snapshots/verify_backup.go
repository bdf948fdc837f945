package snapshots

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
)

// VerifyBackup checks a backup as Restore would, and writes nothing. Damage is a Fault in the report, not an error.
func VerifyBackup(ctx context.Context, r io.Reader, opts VerifyOptions) (report Report, err error) {
	err = report.checkBackup(ctx, r, opts)
	if errors.Is(err, errBadBackup) {
		report.Fault = &eventlog.DamageError{Err: err}
		return report, nil
	}
	return report, err
}

func (r *Report) checkBackup(ctx context.Context, in io.Reader, opts VerifyOptions) error {
	b, err := openBackup(in)
	if err != nil {
		return err
	}
	start := b.base.Position
	if start.Seq > 0 {
		r.Snapshots = 1
	}
	if start.Hash == opts.Hash {
		r.HashSeq = start.Seq
	}
	err = b.replay(ctx, func(events []event.Event, _, _ Image) error {
		for _, e := range events {
			r.count(e)
			if e.Hash == opts.Hash {
				r.HashSeq = e.Seq
			}
		}
		if opts.Progress != nil {
			opts.Progress(r.Events, b.Events)
		}
		return nil
	})
	if err == nil && opts.Hash != (event.Hash{}) && r.HashSeq == 0 {
		r.Fault = &eventlog.DamageError{Err: fmt.Errorf(
			"none of events %d to %d has the hash %s: the history was rewritten, "+
				"or that event is not in this backup", start.Seq+1, r.Last.Seq, opts.Hash)}
	}
	return err
}
