package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/server/history"
)

// story is what a node and its peer have been through when they are asked. It is a column of the table.
type story struct {
	Name           string   `json:"name"`
	Title          string   `json:"title"`
	Mix            load.Mix `json:"routes"`
	Groups         int      `json:"groups"`
	Topics         int      `json:"topics"`
	Restarts       int      `json:"restarts"`
	Clients        int      `json:"clients"`
	TopicsOfClient int      `json:"topicsOfClient"`
}

func allStories() []story {
	base := story{
		Name: "base", Title: "Base",
		Mix: load.Unlike, Groups: 100, Topics: 1000, Restarts: 100, Clients: 1000, TopicsOfClient: 10,
	}

	longer := base
	longer.Name, longer.Title = "history", "10x history"
	longer.Restarts *= 10

	larger := base
	larger.Name, larger.Title = "tables", "10x tables"
	larger.Topics *= 10

	busier := base
	busier.Name, busier.Title = "clients", "10x clients"
	busier.Clients *= 10

	sparse := story{
		Name: "sparse", Title: "Sparse",
		Mix: load.Sparse, Groups: 1000, Topics: 100_000, Restarts: 300, Clients: 10_000, TopicsOfClient: topicsOfClient,
	}
	return []story{base, longer, larger, busier, sparse}
}

const (
	lostTopics   = 10  // of the group that leaves for good
	wrongNames   = 40  // that clients ask for, and that never had a route
	clientShares = 100 // one share of the clients polls during each restart
)

// The names of the two nodes, and of their data directories.
const (
	askedNode = "asked"
	peerNode  = "peer"
)

// landmarks are the names and positions in a story that questions refer to.
type landmarks struct {
	Topic     string // has a route throughout
	LostTopic string // loses its only group
	Before    string // the time before the first restart
	Midway    string // a time at which a broker is down
	Late      string // the last such time
	Incident  string
}

// storyNode prepares a node that keeps the brokers of a data directory of any age, and does nothing of its own
// accord for brokers or subscribers. What it does after its start is then for questions.
func storyNode(binary, dataDir, name string, flags ...string) (*subject.Server, error) {
	own := []string{
		"--data-dir", dataDir, "--node", name,
		"--recovery-max-age", "0", "--failover", "off", "--no-nats", "--nats-listen", "",
	}
	return subject.ProfiledRoutelog(binary, append(own, flags...)...)
}

// load returns the landmarks of the story that lies in dir, and plays it first if it is not there.
func (s story) load(ctx context.Context, binary, dir string) (marks landmarks, err error) {
	file := filepath.Join(dir, "landmarks.json")
	saved, err := os.ReadFile(file)
	if err == nil {
		return marks, json.Unmarshal(saved, &marks)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return marks, err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return marks, fmt.Errorf("%w; it holds no finished story, so remove it", err)
	}

	prepare := func(name string) preparer {
		return func() (*subject.Server, error) { return storyNode(binary, filepath.Join(dir, name), name) }
	}
	err = withServer(ctx, prepare(askedNode), func(asked *subject.Server) error {
		return withServer(ctx, prepare(peerNode), func(peer *subject.Server) (err error) {
			marks, err = s.play(ctx, binary, asked, peer)
			return err
		})
	})
	if err == nil {
		marks.Incident, err = latestIncident(ctx, binary, filepath.Join(dir, askedNode))
	}
	if err != nil {
		return marks, errors.Join(err, os.RemoveAll(dir))
	}
	time.Sleep(time.Second) // so that "incidents --since 1s" finds none
	if saved, err = json.Marshal(marks); err != nil {
		return marks, err
	}
	return marks, os.WriteFile(file, saved, 0o644)
}

// play takes both nodes through the story side by side, and stops them. The peer has a tenth of the clients.
func (s story) play(ctx context.Context, binary string, asked, peer *subject.Server) (marks landmarks, err error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	casts := []*cast{s.newCast(asked, s.Clients), s.newCast(peer, s.Clients/10)}
	both := func(step func(*cast) error) error {
		var g errgroup.Group
		for _, c := range casts {
			g.Go(func() error { return step(c) })
		}
		return g.Wait()
	}
	marks.Topic = casts[0].cluster.Topic(0)
	marks.LostTopic = casts[0].lost.Topic(0)

	if err := both(func(c *cast) error { return errors.Join(c.lost.Register(ctx), c.enter(ctx)) }); err != nil {
		return marks, err
	}
	marks.Before = pastMoment()
	for _, c := range casts {
		c.lost.Close()
	}

	for turn := range s.Restarts {
		if err := both(func(c *cast) error { return c.fail(ctx, turn) }); err != nil {
			return marks, err
		}
		switch turn {
		case s.Restarts / 2:
			marks.Midway = pastMoment()
		case s.Restarts - 1:
			marks.Late = pastMoment()
		}
		if err := both(func(c *cast) error { return c.restore(ctx, turn) }); err != nil {
			return marks, err
		}
	}

	if err := both((*cast).missTopics); err != nil {
		return marks, err
	}

	// No incident stays open.
	retire := []string{"retire", "bench-lost-0", "--nodes", asked.Addr + "," + peer.Addr}
	for i := range lostTopics {
		retire = append(retire, "--topic", casts[0].lost.Topic(i))
	}
	if said, err := exec.CommandContext(ctx, binary, retire...).CombinedOutput(); err != nil {
		return marks, fmt.Errorf("retire: %w: %s", err, said)
	}
	return marks, both(func(c *cast) error {
		_, err := c.node.Terminate()
		return err
	})
}

// cast is the brokers and clients of one node.
type cast struct {
	story   story
	node    *subject.Server
	cluster *load.Cluster
	lost    *load.Cluster // a group that leaves for good

	clientCount int
	clients     *load.Applications
}

func (s story) newCast(node *subject.Server, clients int) *cast {
	shape := load.Shape{Groups: s.Groups, Topics: s.Topics, Mix: s.Mix, Timeout: subject.Silence, Network: 1}
	return &cast{
		story:       s,
		node:        node,
		cluster:     load.NewCluster(node.Addr, "main", shape),
		lost:        load.NewCluster(node.Addr, "lost", load.Shape{Groups: 1, Topics: lostTopics, Network: 2}),
		clientCount: clients,
	}
}

// enter registers the cluster, and has the clients poll once. Their connections end with ctx.
func (c *cast) enter(ctx context.Context) (err error) {
	if err := c.cluster.RegisterAtOnce(ctx, 8); err != nil {
		return err
	}
	if c.clients, err = c.cluster.Applications(ctx, c.clientCount, c.story.TopicsOfClient); err != nil {
		return err
	}
	_, err = c.clients.Poll(c.cluster, 0)
	return err
}

// fail has a broker disconnect, and then a share of the clients poll.
func (c *cast) fail(ctx context.Context, turn int) error {
	if _, err := c.cluster.RackOf(turn).Drop(ctx); err != nil {
		return err
	}
	_, err := c.clients.Share(turn, clientShares).Poll(c.cluster, 0)
	return err
}

func (c *cast) restore(ctx context.Context, turn int) error {
	_, err := c.cluster.RackOf(turn).Return(ctx)
	return err
}

// missTopics has each client ask for a lost topic, or for a wrong name.
func (c *cast) missTopics() error {
	for i := range lostTopics + wrongNames {
		topic := strings.Replace(c.cluster.Topic(i), "settlement", "setlement", 1)
		if i < lostTopics {
			topic = c.lost.Topic(i)
		}
		if err := c.clients.Share(i, lostTopics+wrongNames).Miss(topic); err != nil {
			return err
		}
	}
	return nil
}

// pastMoment returns a time that no event shares.
func pastMoment() string {
	time.Sleep(2 * time.Millisecond)
	defer time.Sleep(2 * time.Millisecond)
	return time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
}

// latestIncident reads a stopped node's directory, which leaves nothing there that a later question could use.
func latestIncident(ctx context.Context, binary, dataDir string) (string, error) {
	printed, err := exec.CommandContext(ctx, binary, "incidents", "--data-dir", dataDir, "--limit=1", "--json").Output()
	if err != nil {
		return "", fmt.Errorf("list the incidents: %w", err)
	}
	var answer history.Incidents
	if err := json.Unmarshal(printed, &answer); err != nil {
		return "", err
	}
	if len(answer.Incidents) == 0 {
		return "", errors.New("the node lists no incident after its brokers have failed")
	}
	return fmt.Sprint(answer.Incidents[0].ID), nil
}
