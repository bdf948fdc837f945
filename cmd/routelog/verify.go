package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
)

func newVerify() *cobra.Command {
	var src source
	var hash string
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that the history is whole",
		Long: `Verify checks every record, the hash chain, and each snapshot against a replay. It names the first bad
position and exits 1.

Whoever edits an event log can recompute its chain. So note the hash that verify or status prints, keep it
somewhere else, and give it as --hash later: the history up to that event must then be unchanged.`,
		Example: `  routelog verify
  routelog verify --data-dir ./copy --hash "$(cat noted-hash)"`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().StringVar(&hash, "hash", "", "a `HASH` noted earlier, which some event must still have")
	return src.asks(cmd, func(ctx context.Context, h history.History, out *output.Printer, _ []string) error {
		progress := output.NewProgress(cmd.ErrOrStderr(), "events checked")
		options := history.VerifyOptions{Progress: progress.Update}
		// An empty or zero hash must not pass for none: a script that lost its note would always succeed.
		if cmd.Flags().Changed("hash") {
			if err := options.Hash.UnmarshalText([]byte(hash)); err != nil || options.Hash == [32]byte{} {
				return usageError{fmt.Errorf("--hash %q is not an event's hash of 64 hexadecimal digits", hash)}
			}
		}
		verdict, err := h.Verify(ctx, options)
		progress.Done()
		switch {
		case err != nil:
			return err
		case src.json:
			err = out.JSON(verdict)
		default:
			printVerdict(out, verdict)
		}
		if err == nil && !verdict.OK {
			return errReported
		}
		return err
	})
}

func printVerdict(out *output.Printer, v *history.Verdict) {
	checked := english.Plural(int(v.Events), "event", "") + " and " + english.Plural(v.Snapshots, "snapshot", "")
	if f := v.Fault; f != nil {
		atEvent := word(f.Seq > 0, fmt.Sprintf(" at event %d", f.Seq))
		inFile := word(f.File != "", " in "+f.File)
		out.Styledf(output.Red, "The history is not whole%s%s: %s", atEvent, inFile, f.Reason)
		out.Linef("%s were good.", checked)
		return
	}
	out.Styledf(output.Green, "The history is whole: %s.", checked)
	if v.HashSeq > 0 {
		out.Linef("The noted hash is that of event %d.", v.HashSeq)
	}
	out.Linef("Event %d has the hash %s", v.Last.Seq, v.Last.Hash)
}
