package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

// run returns what a command prints with --json. A miss is no failure: these runs are too short to judge.
func run[T any](t *testing.T, args string) (printed T) {
	t.Helper()
	var out bytes.Buffer
	root := newRoot()
	root.SetArgs(append(strings.Fields(args), "--json"))
	root.SetOut(&out)
	root.SetErr(io.Discard)
	if err := root.ExecuteContext(t.Context()); !errors.Is(err, errMissed) {
		must(t, err)
	}
	must(t, json.Unmarshal(out.Bytes(), &printed))
	return printed
}

type table struct {
	Rows []struct {
		Name             string
		Routelog, Apache *series
	}
}

func init() {
	lookupShape.Topics = 100
	heavyShape.Topics = 100
	heartbeatShape.Groups = 50
	fullShape = load.Shape{Groups: 5, Topics: 100}
	unlikeShape = load.Shape{Groups: 6, Topics: 100, Mix: load.Unlike}
	sparseShape = load.Shape{Groups: 40, Topics: 200, Mix: load.Sparse}
	storm = load.Storm{Lease: 3 * time.Second, Resets: 12}
	settle = 0
	afterwork = 50 * time.Millisecond
}

func TestCommandsAgainstRoutelog(t *testing.T) {
	binary, err := subject.BuildRoutelog(t.Context(), t.TempDir())
	must(t, err)
	start := func(t *testing.T) *subject.Server {
		s, err := subject.Routelog(binary)
		must(t, err)
		t.Cleanup(func() { must(t, s.Close()) })
		must(t, s.Start(t.Context()))
		return s
	}
	for name, test := range map[string]func(*testing.T){
		"versus": func(t *testing.T) {
			got := run[table](t, "versus --sides routelog --runs 1 --duration 100ms --routelog "+binary)
			if len(got.Rows) != len(allRows) {
				t.Fatalf("got %d rows", len(got.Rows))
			}
			for i, r := range got.Rows {
				if allRows[i] == rowDeviceBytes && r.Routelog == nil {
					continue // the temporary directory is in memory
				}
				countsFaults := allRows[i].Limit != nil && *allRows[i].Limit == 0
				if r.Routelog == nil || r.Routelog.Median <= 0 && !countsFaults || r.Apache != nil {
					t.Errorf("%s: routelog %v, Apache %v", r.Name, r.Routelog, r.Apache)
				}
			}
		},
		"profiles": func(t *testing.T) {
			dir := t.TempDir()
			run[table](t, "versus --sides routelog --runs 1 --duration 10ms --rows lookups,idle-memory --profiles "+dir+" --routelog "+binary)
			for _, file := range []string{"lookups.pprof", "idle-memory.pprof"} {
				if profile, err := os.ReadFile(filepath.Join(dir, file)); !bytes.HasPrefix(profile, []byte("\x1f\x8b")) {
					t.Errorf("%s is no profile: %v", file, err)
				}
			}
		},
		"load": func(t *testing.T) {
			got := run[[]struct {
				Unit  string
				Value float64
			}](t, "load --rows pipelined --duration 50ms "+start(t).Addr)
			if len(got) != 1 || got[0].Unit != "per s" || got[0].Value <= 0 {
				t.Errorf("got %+v", got)
			}
		},
		"growth": func(t *testing.T) {
			z := size{Mix: load.Sparse, Groups: 3, Topics: 20, Heartbeats: 300}
			must(t, z.measure(t.Context(), start(t), 10, 10*time.Millisecond))
			for i, cost := range z.costs() {
				if cost <= 0 {
					t.Errorf("cost %d of %+v", i, z)
				}
			}
		},
		"fleet": func(t *testing.T) {
			got := run[[]struct{ Routelog *series }](t, "fleet --groups 3 --topics 20 --clients 20 --runs 1 --duration 1s --routelog "+binary)
			if len(got) != len(fleetRows)+len(sparseFleetRows) || got[0].Routelog.Median <= 0 {
				t.Errorf("got %+v", got)
			}
		},
		"churn": func(t *testing.T) {
			got := run[churnData](t, "churn --duration 2s --rate 1 --routelog "+binary)
			if got.Groups == 0 || got.Events < 250 || len(got.Gauges) != 5 {
				t.Errorf("got %+v", got)
			}
			for _, g := range got.Gauges {
				if g.Quarters[3] <= 0 {
					t.Errorf("%s is %v", g.Name, g.Quarters)
				}
			}
		},
		"heartbeats that are answered but not logged": func(t *testing.T) {
			s := start(t)
			c := load.NewCluster(s.Addr, "gone", load.Shape{Groups: 2})
			defer c.Close()
			must(t, errors.Join(c.Register(t.Context()), c.Unregister()))
			if _, _, err := recorded(t.Context(), s, 20, c.Heartbeats); err == nil || !strings.Contains(err.Error(), "only 0 events") {
				t.Errorf("got %v", err)
			}
		},
		"routes that a restart loses": func(t *testing.T) {
			s, err := subject.Routelog(binary, "--recovery-max-age", "1ms")
			must(t, err)
			defer s.Close()
			c := load.NewCluster(s.Addr, "lost", fullShape)
			defer c.Close()
			must(t, errors.Join(s.Start(t.Context()), c.Register(t.Context())))
			if _, err := recovery(t.Context(), s, c, false); !errors.Is(err, load.ErrNoRoute) {
				t.Errorf("without help: %v", err)
			}
			_, err = recovery(t.Context(), s, c, true)
			must(t, errors.Join(err, c.Verify(t.Context(), fullShape.Topics)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}
