package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/snapshots"
)

func newBackup() *cobra.Command {
	var src source
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the whole history into one checked file",
		Long: `Backup copies all the history that a node keeps into FILE, while the node goes on serving. It then reads
the file back and replays it. FILE appears, or replaces an earlier backup, only if it would restore.`,
		Example: `  routelog backup ns-1.backup
  routelog backup ns-1.backup --data-dir ./routelog-data`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}
	return src.asks(cmd, func(ctx context.Context, h history.History, out *output.Printer, args []string) error {
		progress := output.NewProgress(cmd.ErrOrStderr(), "bytes copied")
		m, err := snapshots.SaveBackup(ctx, args[0], func(ctx context.Context, w io.Writer) error {
			return h.Backup(ctx, io.MultiWriter(w, &meter{progress: progress}))
		})
		progress.Done()
		if err != nil {
			return fmt.Errorf("back up to %s: %w", args[0], err)
		}
		return printBackup(out, src.json, "Wrote and checked "+args[0], m)
	})
}

// printBackup says what was done with a backup, and what the backup holds.
func printBackup(out *output.Printer, asJSON bool, done string, m snapshots.Manifest) error {
	return out.Answer(asJSON, m, func() {
		upTo := textIf(m.Events > 0, ", up to "+output.Time(m.Last.Time))
		out.Linef("%s: %s of node %s%s.", done, plural(int(m.Events), "event"), m.Node, upTo)
		out.Linef("Event %d has the hash %s", m.Last.Seq, m.Last.Hash)
	})
}

// meter shows the bytes that pass as progress.
type meter struct {
	progress    *output.Progress
	done, total uint64
}

func (m *meter) Write(b []byte) (int, error) {
	m.done += uint64(len(b))
	m.progress.Update(m.done, m.total)
	return len(b), nil
}
