package history

import (
	"context"
	"io"

	"github.com/routelog/routelog/snapshots"
)

func (h *local) Verify(ctx context.Context, options VerifyOptions) (*Verdict, error) {
	if h.damage != nil {
		return verdictOf(snapshots.Verify(ctx, h.dir, snapshots.VerifyOptions(options)))
	}
	return answerOnce(ctx, h, func(c *call) (*Verdict, error) {
		return verdictOf(h.store.Verify(ctx, snapshots.VerifyOptions{Hash: options.Hash, Progress: func(done, total uint64) {
			c.rest()
			if options.Progress != nil {
				options.Progress(done, total)
			}
			_ = c.pace() // Verify sees for itself that the context has ended
		}}))
	})
}

func verdictOf(r snapshots.Report, err error) (*Verdict, error) {
	if err != nil {
		return nil, err
	}
	v := &Verdict{OK: r.Fault == nil, Events: r.Events, Snapshots: r.Snapshots, Last: momentOf(r.Last), HashSeq: r.HashSeq}
	if r.Fault != nil {
		v.Fault = &Fault{Seq: r.Fault.Seq, File: r.Fault.File, Reason: r.Fault.Err.Error()}
	}
	return v, nil
}

func (h *local) Backup(ctx context.Context, w io.Writer) error {
	_, err := answerOnce(ctx, h, func(c *call) (*struct{}, error) {
		return nil, h.store.Backup(ctx, resting{call: c, w: w})
	})
	return err
}

// resting gives up its call's turn while it writes, since the reader may be slow.
type resting struct {
	call *call
	w    io.Writer
}

func (r resting) Write(p []byte) (int, error) {
	r.call.rest()
	n, err := r.w.Write(p)
	if err != nil {
		return n, err
	}
	return n, r.call.pace()
}
