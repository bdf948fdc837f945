package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/chaos"
)

type chaosRun struct {
	common
	seed   uint64
	rounds uint64
}

func newChaos() *cobra.Command {
	var c chaosRun
	cmd := &cobra.Command{
		Use:   "chaos",
		Short: "Check three nodes against the truth, under seeded faults of brokers, links and nodes",
		Long: `Chaos runs three routelog nodes with failover and healing, seven made-up masters, and an application.
Each round starts them anew, and takes about 40 s. It does some of these:

  - crashes, stops, hangs or drains a master, also a topic's only one, or starts a second broker of its name
  - fills its disk, stalls its flush, or freezes its slave
  - brings it back with an empty store, takes its write bits off, or deletes a busy topic
  - breaks links, and kills, empties or pauses a node

Then it undoes all that, and checks these things:

  - no master that was down stayed writable, or became so again; nor did a drained one or a namesake
  - the nodes end equal
  - each route that a node told is the one that its history replays
  - no incident is missing or invented, and none is open while doctor is content
  - whenever a topic has taken no writes for 10 s, each node's doctor warns of that topic or of its broker
  - 10 s after the last repair, each node's doctor is content

One thing is excused. A node that was emptied need not warn of a topic that had lost its route or its write
bit before the node came back, because peers hand on their tables and not their past.

Each round has its own seed, so --seed N --rounds 1 repeats its faults.`,
		Example: "  routelog-bench chaos --seed 100 --rounds 60",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if c.rounds == 0 {
				return errors.New("--rounds must be 1 or more")
			}
			return c.withRoutelog(cmd, c.run)
		},
	}
	cmd.Flags().StringVar(&c.binary, "routelog", "", "the routelog `binary` (default: built from this clone)")
	cmd.Flags().Uint64Var(&c.seed, "seed", 1, "the seed of the first round; each later round has the next")
	cmd.Flags().Uint64Var(&c.rounds, "rounds", 20, "how many rounds to play")
	return cmd
}

func (c *chaosRun) run(cmd *cobra.Command) error {
	out := cmd.OutOrStdout()
	failed := 0
	for seed := c.seed; seed-c.seed < c.rounds; seed++ {
		round := chaos.Plan(seed)
		progress(cmd, "seed %d: %v", seed, round.Faults)
		outcome, err := chaos.Play(cmd.Context(), c.binary, round)
		if err != nil {
			return fmt.Errorf("seed %d: %w", seed, err)
		}

		fmt.Fprintf(out, "seed %d: out of writes within %v; checked %d lookups, %d past routes and %d incidents\n",
			seed,
			outcome.SlowestOut.Round(100*time.Millisecond), outcome.Sightings, outcome.Replayed, outcome.Incidents)
		fmt.Fprintf(out, "  doctor told within %v, and was content %v after the repairs; "+
			"checked %d of its answers, and %d topics without writes\n",
			outcome.SlowestTold.Round(100*time.Millisecond), outcome.SlowestContent.Round(100*time.Millisecond),
			outcome.Checkups, outcome.Starved)
		for _, wrong := range outcome.Wrong {
			fmt.Fprintln(out, "  WRONG:", wrong)
		}
		if len(outcome.Wrong) > 0 {
			failed++
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d rounds found something wrong", failed, c.rounds)
	}
	return nil
}
