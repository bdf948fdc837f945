package query

import (
	"cmp"
	"context"
	"io"

	"github.com/routelog/routelog/server/internal/witness"
	"github.com/routelog/routelog/snapshots"
)

// VerifyBackup checks a backup as History.Verify checks a node.
func VerifyBackup(ctx context.Context, r io.Reader, options snapshots.VerifyOptions) (*Verdict, error) {
	return verdictOf(snapshots.VerifyBackup(ctx, r, options))
}

func (h *Source) Verify(ctx context.Context, options snapshots.VerifyOptions) (*Verdict, error) {
	if h.damage != nil {
		return verdictOf(snapshots.Verify(ctx, h.dir, options))
	}
	return answerOnce(ctx, h, func(c *Reader) (*Verdict, error) {
		progress := func(done, total uint64) {
			c.Rest()
			if options.Progress != nil {
				options.Progress(done, total)
			}
			_ = c.Pace() // Verify sees for itself that the context has ended
		}
		verdict, err := verdictOf(h.Store.Verify(ctx, snapshots.VerifyOptions{Hash: options.Hash, Progress: progress}))
		if err == nil {
			verdict.addMarks(h.Store.Dir())
		}
		return verdict, err
	})
}

// addMarks adds what the data directory keeps of the peers' histories.
func (v *Verdict) addMarks(dataDir string) {
	peers, err := witness.Read(dataDir)
	if err == nil && len(peers) == 0 {
		return
	}
	v.Audit = cmp.Or(v.Audit, new(Audit))
	if err != nil {
		v.Audit.MarksError = err.Error()
	}
	for _, p := range peers {
		for _, m := range p.Marks {
			v.Audit.Marks = append(v.Audit.Marks, PeerMark{
				Addr: p.Addr,
				Node: m.Node,
				Log:  m.Log,
				Run:  m.Run,
				Seq:  m.Seq,
				ID:   m.ID,
				Hash: m.Hash,
				Time: m.Time.UTC(),
				Seen: m.Seen,
			})
		}
	}
}

func verdictOf(r snapshots.Report, err error) (*Verdict, error) {
	if err != nil {
		return nil, err
	}
	v := &Verdict{
		OK:        r.Fault == nil,
		Events:    r.Events,
		Snapshots: r.Snapshots,
		Last:      MomentOf(r.Last),
		HashSeq:   r.HashSeq,
	}
	if r.Fault != nil {
		v.Fault = &Fault{Seq: r.Fault.Seq, File: r.Fault.File, Reason: r.Fault.Err.Error()}
	}
	if r.Restores != nil {
		v.Audit = &Audit{Restores: r.Restores}
	}
	return v, nil
}

func (h *Source) Backup(ctx context.Context, w io.Writer) error {
	_, err := answerOnce(ctx, h, func(c *Reader) (*struct{}, error) {
		return nil, h.Store.Backup(ctx, resting{call: c, w: w})
	})
	return err
}

// resting gives up its call's turn while it writes, since the reader may be slow.
type resting struct {
	call *Reader
	w    io.Writer
}

func (r resting) Write(p []byte) (int, error) {
	r.call.Rest()
	n, err := r.w.Write(p)
	if err != nil {
		return n, err
	}
	return n, r.call.Pace()
}
