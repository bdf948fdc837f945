package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/demo"
	"github.com/routelog/routelog/cmd/routelog/internal/output"
)

func newDemo() *cobra.Command {
	var pause time.Duration
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Play a short incident with simulated brokers, then examine it",
		Long: `Demo starts a node, and simulated brokers and applications that use the real protocol. A broker
hangs and is taken out of writes, a master dies, a wiped write permission comes back, and a topic
is deleted. One application misspells its topic. Then the demo prints some commands to try, and
serves until Ctrl-C. Its timeouts and polls are much shorter than real ones.

It needs no Java, takes free ports on loopback, and removes its data when it stops. It uses none of
the server's ROUTELOG_* variables.`,
		Example: `  routelog demo
  routelog demo --pause 10s`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if pause < 0 {
				return usagef("--pause cannot be negative")
			}
			// A second Ctrl-C, a closed terminal or a closed pipe must not leave the directory behind either.
			signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
			defer stop()

			d, err := demo.Start(ctx)
			if err != nil {
				return unlessStopped(ctx, err)
			}
			err = unlessStopped(ctx, presentDemo(ctx, output.New(cmd.OutOrStdout()), d, pause))
			return errors.Join(err, d.Close())
		},
	}
	cmd.Flags().DurationVar(&pause, "pause", 1500*time.Millisecond, "wait this long between the incident's steps")
	return cmd
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func presentDemo(ctx context.Context, p *output.Printer, d *demo.Demo, pause time.Duration) error {
	p.Styledf(output.Bold, "Console     %s/", d.HTTPURL)
	p.Linef("NameServer  %s", d.Addr)
	p.Linef("NATS        %s", d.NATSURL)
	p.Blank()
	incident, err := d.Play(ctx, pause, func(at time.Time, what string) { p.Linef("%s  %s", output.Time(at), what) })
	if err != nil {
		return err
	}
	p.Blank()
	p.Linef("See the worst moment at %s", incident.ConsoleURL())
	p.Linef("or ask in another terminal:")
	program := ownCommand()
	for _, q := range incident.Questions() {
		p.Blank()
		p.Styledf(output.Dim, "  # %s", q.Text)
		p.Styledf(output.Bold, "  %s %s", program, strings.Join(q.Args, " "))
	}
	p.Blank()
	p.Linef("Ctrl-C stops the demo and removes its data.")
	if err := p.Err(); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

var shellWord = regexp.MustCompile(`^[\w./:\\-]+$`)

// ownCommand returns what to type to run this program from any directory. After `go run` or `go build`
// it is not on the PATH.
func ownCommand() string {
	const name = "routelog"
	self, err := os.Executable()
	if err != nil {
		return name
	}
	found, _ := exec.LookPath(name)
	onPath, onPathErr := os.Stat(found)
	running, runningErr := os.Stat(self)
	switch {
	case onPathErr == nil && runningErr == nil && os.SameFile(onPath, running):
		return name
	case shellWord.MatchString(self):
		return self
	}
	return "'" + strings.ReplaceAll(self, "'", `'\''`) + "'"
}
