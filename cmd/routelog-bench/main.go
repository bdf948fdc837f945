// Command routelog-bench loads any RocketMQ NameServer, checks its replies, and measures routelog
// against Apache's. docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

// errMissed gives exit status 1 after a table that shows the miss.
var errMissed = errors.New("a target was missed")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newRoot().ExecuteContext(ctx)
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "routelog-bench:", err)
		os.Exit(1)
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "routelog-bench",
		Short: "Load a RocketMQ NameServer, and check what it answers",
		Long: `routelog-bench plays brokers and clients against a NameServer. A wrong reply ends the run.
Results go to standard output and progress to standard error. Exit status is 1 after a failure or
a missed target.`,
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(newChaos(), newQuestions())
	root.AddCommand(newVersus(), newLoad(), newGrowth(), newChurn(), newClients(), newFailover(), newFleet())
	return root
}

// common is the flags of the commands that start routelog.
type common struct {
	binary, doc string
	json        bool
}

func (c *common) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.binary, "routelog", "", "the routelog `binary` (default: built from this clone)")
	cmd.Flags().StringVar(&c.doc, "doc", "", "also put the table in this Markdown `file`, between its markers")
	cmd.Flags().BoolVar(&c.json, "json", false, "print JSON")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if c.doc != "" { // now, and not after a long run
			_, _, _, err = readSection(c.doc, cmd.Name())
		}
		return err
	}
}

// withRoutelog makes sure that c.binary names a routelog while run runs.
func (c *common) withRoutelog(cmd *cobra.Command, run func(*cobra.Command) error) (err error) {
	if c.binary == "" {
		dir, err := os.MkdirTemp("", "routelog-bench-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		progress(cmd, "building routelog")
		if c.binary, err = subject.BuildRoutelog(cmd.Context(), dir); err != nil {
			return err
		}
	}

	// The server runs in a directory of its own, so the path must be absolute.
	if c.binary, err = exec.LookPath(c.binary); err != nil && !errors.Is(err, exec.ErrDot) {
		return err
	}
	if c.binary, err = filepath.Abs(c.binary); err != nil {
		return err
	}
	return run(cmd)
}

// routelogWith returns what prepares a routelog with some flags.
func (c *common) routelogWith(flags ...string) preparer {
	return func() (*subject.Server, error) { return subject.Routelog(c.binary, flags...) }
}

// preparer returns a new server that has not been started.
type preparer func() (*subject.Server, error)

func progress(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintf(cmd.ErrOrStderr(), "%s %s\n", time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

// withServer starts a new server, and removes it after use.
func withServer(ctx context.Context, prepare preparer, use func(*subject.Server) error) error {
	s, err := prepare()
	if err != nil {
		return err
	}
	err = s.Start(ctx)
	if err == nil {
		err = use(s)
	}
	return errors.Join(err, s.Close())
}
