package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/snapshots"
)

func newRestore() *cobra.Command {
	var dataDir string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Rebuild a data directory from a backup",
		Long: `Restore checks every event in FILE and rebuilds the event log and its snapshots from them. The data directory
must be empty or new, and stays so if the backup is damaged.

A server that starts on it has the name, the history and the tables of the node that was backed up. Its first
event records the restore. If FILE is -, the backup is read from standard input.`,
		Example: `  routelog restore ns-1.backup
  routelog restore ns-1.backup --data-dir /var/lib/routelog
  routelog restore - --data-dir /var/lib/routelog < ns-1.backup`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := openBackupFile(args[0])
			if err != nil {
				return err
			}
			defer in.Close()
			read := &meter{progress: output.NewProgress(cmd.ErrOrStderr(), "bytes restored")}
			if info, err := in.Stat(); err == nil {
				read.total = uint64(info.Size())
			}
			m, err := snapshots.Restore(cmd.Context(), io.TeeReader(in, read), dataDir)
			read.progress.Done()
			if err != nil {
				return fmt.Errorf("restore %s: %w", in.Name(), err)
			}
			return printBackup(output.New(cmd.OutOrStdout()), asJSON, "Restored into "+dataDir, m)
		},
	}
	cmd.Flags().StringVar(&dataDir, "data-dir", server.DefaultDataDir, "the empty or new `DIR` to restore into")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cobra.CheckErr(cmd.MarkFlagDirname("data-dir"))
	return cmd
}

// openBackupFile opens a file, or standard input for "-".
func openBackupFile(path string) (*os.File, error) {
	if path != "-" {
		return os.Open(path)
	}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return nil, usagef("standard input is a terminal; send the backup there with <, " +
			"and run a container with -i but not -t")
	}
	return os.Stdin, nil
}
