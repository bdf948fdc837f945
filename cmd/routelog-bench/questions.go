package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

// A question may take a second of CPU, or a second for each bytesPerSecond of its answer if that is more.
const bytesPerSecond = 25e6

// cost is a cell of the table, in seconds of CPU.
type cost struct {
	Question string  `json:"question"`
	Size     string  `json:"size"`
	Cold     float64 `json:"cold"`
	Warm     float64 `json:"warm"`
	Bytes    int64   `json:"answerBytes"`
}

func (c cost) met() bool { return max(c.Cold, c.Warm) < max(1, float64(c.Bytes)/bytesPerSecond) }

func (c cost) String() string {
	text := fmt.Sprintf("%.2f / %.2f", c.Cold, c.Warm)
	if c.Bytes >= 1e6 {
		text += ", " + humanize.Bytes(uint64(c.Bytes))
	}
	if !c.met() {
		text += " NO"
	}
	return text
}

// theStart is the first row. Its two figures are the CPU until the node listens, and from then until it is idle.
var theStart = question{name: "start", text: "serve"}

type questions struct {
	common
	sizeNames, questionNames []string
	keep, profiles           string

	stories []story
	picked  []question
}

func newQuestions() *cobra.Command {
	var q questions
	cmd := &cobra.Command{
		Use:   "questions",
		Short: "Time every command and /v1 route, cold and warm, at several sizes",
		Long: `Questions plays a story of broker restarts to a node and its peer, for each size. For each question it
starts a node on a copy of the data, and asks at once (cold) and then again (warm). It counts the CPU time of
the command and of the whole node, so what the start still does in the background counts too. The target is
under 1 s, or under 1 s for each 25 MB of a larger answer.`,
		Example: `  routelog-bench questions --doc docs/performance.md
  routelog-bench questions --sizes tables --questions state,misses --keep ./stories --profiles ./profiles`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return q.run(cmd) },
	}
	q.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&q.sizeNames, "sizes", nil, "only these `sizes`: base, history, tables, clients, sparse")
	flags.StringSliceVar(&q.questionNames, "questions", nil, "only these `questions`; a wrong name lists them")
	flags.StringVar(&q.keep, "keep", "", "keep the data directories in this `folder`, and use those that are there")
	flags.StringVar(&q.profiles, "profiles", "", "save the node's CPU profile of each cold question in this `folder`")
	return cmd
}

func (q *questions) run(cmd *cobra.Command) (err error) {
	if q.doc != "" && len(q.sizeNames)+len(q.questionNames) > 0 {
		return errors.New("--doc needs the whole table, so leave out --sizes and --questions")
	}
	if q.stories, err = pickNamed(allStories(), func(s story) string { return s.Name }, q.sizeNames); err != nil {
		return fmt.Errorf("--sizes: %w", err)
	}
	all := append([]question{theStart}, allQuestions...)
	if q.picked, err = pickNamed(all, func(q question) string { return q.name }, q.questionNames); err != nil {
		return fmt.Errorf("--questions: %w", err)
	}
	return q.withRoutelog(cmd, q.measure)
}

func (q *questions) measure(cmd *cobra.Command) error {
	scratch, err := os.MkdirTemp("", "routelog-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	kept := scratch
	if q.keep != "" {
		kept, err = filepath.Abs(q.keep)
	}
	if err = errors.Join(err, os.MkdirAll(kept, 0o755)); err != nil {
		return err
	}

	var costs []cost
	for _, s := range q.stories {
		progress(cmd, "%s", s.Title)
		in := inquiry{story: s, binary: q.binary, dir: filepath.Join(kept, s.Name), scratch: scratch}
		err := in.withPeer(cmd.Context(), func() error {
			for _, asked := range q.picked {
				c, err := in.measure(cmd.Context(), asked, q.profiles)
				if err != nil {
					return fmt.Errorf("%s: %w", asked.text, err)
				}
				progress(cmd, "%s: %s", asked.name, c)
				costs = append(costs, c)
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("%s: %w", s.Title, err)
		}
	}
	return q.report(costs).publish(cmd, q.common)
}

// report takes the costs of one size after another.
func (q *questions) report(costs []cost) report[[]cost] {
	r := report[[]cost]{data: costs, lines: [][]string{{"Question"}}}
	r.note = "Seconds of CPU, cold / warm, and the answer's size from 1 MB. NO marks a missed target. " +
		"For `serve`: until it listens / from then until it is idle. Measured on " + subject.Machine() + "."
	for _, s := range q.stories {
		r.lines[0] = append(r.lines[0], s.Title)
	}
	for _, asked := range q.picked {
		r.lines = append(r.lines, []string{"`" + asked.text + "`"})
	}
	for i, c := range costs {
		line := &r.lines[1+i%len(q.picked)]
		*line = append(*line, c.String())
		r.missed = r.missed || !c.met()
	}
	return r
}

// inquiry asks questions about one story.
type inquiry struct {
	story   story
	binary  string
	dir     string // holds the story's data directories, which stay as they are
	scratch string // holds their copies

	marks landmarks
	peer  *subject.Server
}

// withPeer plays the story if need be, and runs the peer during use.
func (in *inquiry) withPeer(ctx context.Context, use func() error) (err error) {
	if in.marks, err = in.story.load(ctx, in.binary, in.dir); err != nil {
		return err
	}
	return in.withCopy(ctx, peerNode, nil, func(peer *subject.Server) error {
		in.peer = peer
		return use()
	})
}

// withCopy starts a node on a copy of its data directory.
func (in *inquiry) withCopy(ctx context.Context, name string, flags []string, use func(*subject.Server) error) error {
	dataDir := filepath.Join(in.scratch, "copy-of-"+name)
	defer os.RemoveAll(dataDir)
	if err := os.CopyFS(dataDir, os.DirFS(filepath.Join(in.dir, name))); err != nil {
		return err
	}
	prepare := func() (*subject.Server, error) { return storyNode(in.binary, dataDir, name, flags...) }
	return withServer(ctx, prepare, use)
}

// withAsked starts the node that is asked, and returns it as soon as it can take the question.
func (in *inquiry) withAsked(ctx context.Context, q question, use func(*subject.Server, target) error) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	var flags []string
	if q.asksPeer() {
		flags = []string{"--peers", in.peer.Addr, "--peers-heal=false"}
	}
	return in.withCopy(ctx, askedNode, flags, func(node *subject.Server) error {
		err := node.AwaitReady(ctx)
		if err == nil && q.connected {
			err = in.loseLinks(ctx, node)
		}
		if err != nil {
			return err
		}
		return use(node, target{
			landmarks: in.marks,
			binary:    in.binary,
			url:       node.HTTPURL(),
			addr:      node.Addr,
			peer:      in.peer.Addr,
		})
	})
}

func (in *inquiry) loseLinks(ctx context.Context, node *subject.Server) error {
	c := in.story.newCast(node, in.story.Clients)
	if err := c.enter(ctx); err != nil {
		return err
	}
	for group := range in.story.Groups * 3 / 10 {
		if _, err := c.cluster.RackOf(group).Drop(ctx); err != nil {
			return err
		}
	}
	return awaitIdle(node.PID)
}

func (in *inquiry) measure(ctx context.Context, q question, profiles string) (cost, error) {
	c := cost{Question: q.name, Size: in.story.Name}
	var took time.Duration
	err := in.withAsked(ctx, q, func(node *subject.Server, t target) (err error) {
		began := time.Now()
		if q == theStart {
			c.Cold, c.Warm, err = startCost(node)
			took = time.Since(began)
			return err
		}
		if c.Cold, c.Bytes, err = askCost(ctx, node, t, q); err != nil {
			return err
		}
		took = time.Since(began)
		c.Warm, _, err = askCost(ctx, node, t, q)
		return err
	})
	if err == nil && q.readsAll {
		c.Bytes, err = folderBytes(filepath.Join(in.dir, askedNode))
	}
	if err != nil || profiles == "" {
		return c, err
	}

	return c, in.withAsked(ctx, q, func(node *subject.Server, t target) error {
		p := &profiler{server: node, dir: profiles}
		return p.during(ctx, &row{Name: in.story.Name + "-" + q.name}, took, func() (err error) {
			if q != theStart {
				time.Sleep(20 * time.Millisecond) // for the profile to begin
				_, _, err = t.ask(ctx, q)
			}
			return err
		})
	})
}

// backgroundBegins is how long after its start a node has begun all that it does unasked.
const backgroundBegins = 1200 * time.Millisecond

func startCost(node *subject.Server) (untilReady, untilIdle float64, err error) {
	ready, err := node.CPU()
	if err != nil {
		return 0, 0, err
	}
	rest, err := settledCPU(node.PID, func() error {
		time.Sleep(backgroundBegins)
		return nil
	})
	return ready.Seconds(), rest.Seconds(), err
}

func askCost(ctx context.Context, node *subject.Server, t target, q question) (seconds float64, size int64, err error) {
	before, beforeErr := node.CPU()
	if q.asksPeer() {
		if err := awaitPeer(ctx, node); err != nil {
			return 0, 0, err
		}
	}
	size, command, err := t.ask(ctx, q)
	after, afterErr := node.CPU()
	return (after - before + command).Seconds(), size, errors.Join(err, beforeErr, afterErr)
}

// awaitPeer waits until a node has reached its peer. That takes a question, so it is part of what is measured.
func awaitPeer(ctx context.Context, node *subject.Server) error {
	return subject.Await(ctx, "the node to reach its peer", 20*time.Millisecond, func() (bool, error) {
		body, err := node.Get(ctx, "/v1/status?fleet=true")
		if err != nil {
			return false, err
		}
		var status struct{ Nodes []struct{ Error string } }
		err = json.Unmarshal(body, &status)
		return len(status.Nodes) == 2 && status.Nodes[1].Error == "", err
	})
}

func folderBytes(dir string) (total int64, err error) {
	err = filepath.Walk(dir, func(_ string, info os.FileInfo, err error) error {
		if err == nil {
			total += info.Size()
		}
		return err
	})
	return total, err
}
