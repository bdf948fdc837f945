package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/outage"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

// failoverCase is one part of the failover table.
type failoverCase struct {
	name    string
	root    bool
	madeUp  bool // its brokers are made up, so it needs no Java
	agent   bool // it needs the Java agent
	measure func(f *failover, cmd *cobra.Command) ([]result, error)
}

var failoverCases = []failoverCase{
	{name: "stop", measure: (*failover).stop},
	{name: "drop", root: true, measure: (*failover).drop},
	{name: "disk", root: true, measure: (*failover).disk},
	{name: "cut", root: true, measure: (*failover).cut},
	{name: "masters", madeUp: true, measure: (*failover).masters},
	{name: "rack", madeUp: true, measure: (*failover).rack},
	{name: "rack3", madeUp: true, measure: (*failover).rackOfFleet},
	{name: "soak", measure: (*failover).soak},
	{name: "agent-routes", agent: true, measure: (*failover).agentRoutes},
	{name: "agent-kill", agent: true, measure: (*failover).agentKill},
	{name: "agent-term", agent: true, measure: (*failover).agentTerm},
	{name: "agent-stop", agent: true, measure: (*failover).agentStop},
	{name: "agent-flap", agent: true, measure: (*failover).agentFlap},
	{name: "agent-node", agent: true, measure: (*failover).agentNode},
	{name: "agent-refused", agent: true, measure: (*failover).agentRefused},
	{name: "agent-idle", madeUp: true, measure: (*failover).agentIdle},
	{name: "agent-rack", madeUp: true, measure: (*failover).agentRack},
}

type failover struct {
	common
	cases  []string
	points int
	length time.Duration // of the soak
	jars   string
	agent  string
}

func newFailover() *cobra.Command {
	var f failover
	cmd := &cobra.Command{
		Use:   "failover",
		Short: "Break a real broker under Java clients, on Apache's NameServer and on routelog",
		Long: `Failover runs two of Apache's brokers, steady Java producers and a consumer. The cases are:

  stop     SIGSTOP of one broker, on Apache's NameServer and then on routelog
  drop     the same with its packets dropped (root)
  disk     the same with its file system frozen, on routelog alone (root)
  cut      the packets of every broker's port are dropped (root)
  masters  what probing 1,000 made-up masters costs
  rack     490 of 1,000 made-up masters with 100,000 topics hang, and wake
  rack3    the same with three nodes that are peers
  soak     brokers at their limit, with short pauses of brokers and of routelog

In these cases the clients have the Java agent. The name "agent" stands for all of them:

  agent-routes   a route changes, drain --wait, and a topic appears
  agent-kill     kill -9 of one broker, on Apache's NameServer and then on routelog
  agent-term     the same with SIGTERM
  agent-stop     SIGSTOP of one broker, on routelog alone
  agent-flap     a broker loses its connection to the node each second
  agent-node     the node is killed, stopped, paused and restarted
  agent-refused  the node is Apache's, or has --no-clients
  agent-idle     what 10,000 made-up agents cost while nothing changes
  agent-rack     50 made-up masters fail under those agents

With --doc, the rows of the cases that did not run stay in the table.
The cases for root run in namespaces of their own, and need unshare, ip, nft and fsfreeze.`,
		Example: `  routelog-bench failover
  routelog-bench failover --cases agent --doc docs/performance.md
  sudo routelog-bench failover --cases stop,drop,disk,cut,masters,rack,rack3,soak`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.addFlags(cmd)
	cmd.Flags().StringSliceVar(&f.cases, "cases", []string{"stop", "masters", "rack"}, "the `cases` to run")
	cmd.Flags().IntVar(&f.points, "points", 3,
		"at how many points of the 30 s cycle each fault is applied, and how often the rack hangs")
	cmd.Flags().DurationVar(&f.length, "soak", 30*time.Minute, "how long the soak lasts")
	cmd.Flags().StringVar(&f.jars, "jars", "", "the `folder` of Apache's jars (default: fetched with Maven)")
	cmd.Flags().StringVar(&f.agent, "agent", "", "the Java agent's `jar` (default: built from this clone with Maven)")
	return cmd
}

func (f *failover) pick() ([]failoverCase, error) {
	if f.points < 1 || len(f.cases) == 0 {
		return nil, errors.New("--points must be at least 1, and --cases must name a case")
	}
	var picked []failoverCase
	for _, name := range f.cases {
		name = strings.TrimSpace(name)
		named := slices.DeleteFunc(slices.Clone(failoverCases), func(c failoverCase) bool {
			return c.name != name && !strings.HasPrefix(c.name, name+"-")
		})
		if len(named) == 0 {
			return nil, fmt.Errorf("there is no case %q; --help lists them", name)
		}
		if named[0].root && os.Geteuid() != 0 {
			return nil, fmt.Errorf("the case %s needs root", name)
		}
		picked = append(picked, named...)
	}
	return picked, nil
}

func (f *failover) run(cmd *cobra.Command) error {
	picked, err := f.pick()
	if err != nil {
		return err
	}
	return f.withRoutelog(cmd, func(cmd *cobra.Command) error { return f.measure(cmd, picked) })
}

func (f *failover) measure(cmd *cobra.Command, picked []failoverCase) (err error) {
	needsJava := slices.ContainsFunc(picked, func(c failoverCase) bool { return !c.madeUp })
	if needsJava {
		if f.jars, err = subject.ApacheJars(cmd.Context(), f.jars); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(picked, func(c failoverCase) bool { return c.agent }) {
		if f.agent, err = subject.AgentJar(cmd.Context(), f.agent); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(picked, func(c failoverCase) bool { return c.root }) {
		isolated, err := outage.Isolated()
		if err != nil {
			return err
		}
		if !isolated {
			return f.runInNamespaces(cmd.Context())
		}
	}

	var all []result
	var failures error
	for _, c := range picked {
		results, err := c.measure(f, cmd)
		if err != nil { // the other cases take too long to be lost with it
			failures = errors.Join(failures, fmt.Errorf("%s: %w", c.name, err))
			continue
		}
		for _, r := range results {
			progress(cmd, "%s", strings.Join(r.cells(), " | "))
		}
		all = append(all, results...)
	}
	note := "Measured on " + subject.Machine()
	if needsJava || f.doc != "" { // the rows that stay in the table needed it
		note += fmt.Sprintf(", with Apache %s on %s", subject.ApacheVersion, subject.JavaVersion(cmd.Context()))
	}
	if len(all) == 0 {
		return failures
	}
	table := resultReport(all, all, "Apache", note+".")
	table.partial = true
	return errors.Join(failures, table.publish(cmd, f.common))
}

// runInNamespaces runs this command again, where its packet filters and mounts touch nothing else.
func (f *failover) runInNamespaces(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	args := slices.Concat([]string{"--net", "--mount", self}, os.Args[1:],
		[]string{"--routelog", f.binary, "--jars", f.jars, "--agent", f.agent})
	again := exec.CommandContext(ctx, "unshare", args...)
	again.Stdout = os.Stdout
	again.Stderr = os.Stderr
	again.Cancel = func() error { return again.Process.Signal(syscall.SIGTERM) } // it must thaw what it froze
	return again.Run()
}

func (f *failover) routelog() (*subject.Server, error) {
	return subject.Routelog(f.binary, "--failover", "on")
}

// apache has its stock idle timeout, which is one of the ways in which it finds a hung broker.
func (f *failover) apache() (*subject.Server, error) {
	return subject.Apache(f.jars, 120*time.Second, "-Xmx512m")
}

func (f *failover) withRig(
	ctx context.Context, prepare preparer, options outage.Options, use func(*outage.Rig, *subject.Server) error,
) error {
	options.Jars = f.jars
	return withServer(ctx, prepare, func(s *subject.Server) error {
		rig, err := outage.Start(ctx, s, options)
		if err == nil {
			err = use(rig, s)
		}
		return errors.Join(err, rig.Close())
	})
}
