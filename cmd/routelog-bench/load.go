package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

func newLoad() *cobra.Command {
	anyServerRows := servingRows.compared()
	var (
		s      serving
		names  []string
		pid    int
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "load ADDR",
		Short: "Load a NameServer that is already running",
		Long: `Load registers made-up brokers and 12,000 topics, all named bench-..., and loads the server as
hard as it can. They go when it ends. Do not aim it at a NameServer that is in service.

With --pid it counts that process's CPU time. Without, it counts elapsed time.`,
		Example: `  routelog-bench load 127.0.0.1:9876 --pid 4242 --warm 25s
  routelog-bench load 127.0.0.1:9876 --rows lookups --duration 1m`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			picked, err := anyServerRows.pick(names)
			if err != nil {
				return err
			}
			if s.duration <= 0 {
				return errors.New("--duration must be above zero")
			}
			addr := args[0]
			s.light = load.NewCluster(addr, "light", lookupShape)
			s.heavy = load.NewCluster(addr, "heavy", heavyShape)
			s.meter = wallMeter
			if pid != 0 {
				s.meter = cpuMeter(subject.PID(pid))
			}
			out := figures{}
			if err := s.run(cmd.Context(), picked, out); err != nil {
				return err
			}
			type figure struct {
				Name  string  `json:"name"`
				Unit  string  `json:"unit"`
				Value float64 `json:"value"`
			}
			var list []figure
			lines := [][]string{{"Work", "Unit", addr}}
			words := strings.NewReplacer()
			if pid == 0 {
				words = strings.NewReplacer("CPU-s", "s", "CPU for", "Time for")
			}
			for _, r := range picked {
				list = append(list, figure{Name: r.Name, Unit: words.Replace(r.Unit), Value: out[r]})
				lines = append(lines, []string{words.Replace(r.Work), words.Replace(r.Unit), number(out[r])})
			}
			return report[[]figure]{lines: lines, data: list}.publish(cmd, common{json: asJSON})
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&names, "rows", anyServerRows.names(), "the `rows` to measure")
	flags.IntVar(&pid, "pid", 0, "the server's process, if it is on this machine (Linux)")
	flags.DurationVar(&s.duration, "duration", defaultDuration, "about how long a row is measured")
	flags.DurationVar(&s.warm, "warm", 0, "run the same work for this long first; a JVM needs 25s")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
