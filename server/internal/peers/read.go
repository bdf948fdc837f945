package peers

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/nodeaddr"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wait"
)

// DefaultTimeout is how long a node may take over one request.
const DefaultTimeout = 3 * time.Second

// inFlight is how many lookups wait on one node at a time, unless their rate is limited.
const inFlight = 16

// reader fills a view of one node, over one connection.
type reader struct {
	view
	client  *remoting.Client
	timeout time.Duration
	routed  int    // how many of the topics that were read have a route
	err     error  // why the node was given up on
	unread  string // what was not compared, and why
}

// connect returns a reader that has read nothing. Close it whatever its err.
func connect(ctx context.Context, node nodeaddr.Node, options remoting.Options, timeout time.Duration) *reader {
	r := &reader{view: view{node: node.Label}, timeout: timeout}
	r.client, r.err = wait.Within(ctx, r.timeout, func(ctx context.Context) (*remoting.Client, error) {
		return node.Dial(ctx, options)
	})
	return r
}

// readLists reads the topics and the ordered-topic config of a node whose groups have been read.
func (r *reader) readLists(ctx context.Context) {
	if r.err == nil {
		r.err = r.readTopics(ctx)
	}
	if r.err == nil {
		r.err = r.readOrdered(ctx)
	}
}

// readAllLists does that on nodes side by side.
func readAllLists(ctx context.Context, readers []*reader) {
	var wg sync.WaitGroup
	for _, r := range readers {
		wg.Go(func() { r.readLists(ctx) })
	}
	wg.Wait()
}

// survey connects to a node, and reads its groups and what operators have set.
func survey(ctx context.Context, node nodeaddr.Node, options remoting.Options, timeout time.Duration) *reader {
	r := connect(ctx, node, options, timeout)
	if r.err != nil {
		return r
	}
	// Side by side, because a node may be silent on a request that it does not know, and a hung one costs one timeout.
	var image *event.Tables
	var err error
	var wg sync.WaitGroup
	wg.Go(func() { image, err = r.readImage(ctx, partSettings) })
	r.err = r.readGroups(ctx)
	wg.Wait()

	switch {
	case r.err != nil:
	case err == nil:
		r.settings = newSettings(image)
	case !isReply(err, remoting.NotSupported):
		r.unread = "switches, drains and suspicions: " + whyNoExchange(err)
	default:
		if err := r.readSwitches(ctx); err != nil {
			r.unread = "switches: " + whyNoExchange(err)
		}
	}
	return r
}

// surveyAll surveys nodes side by side, so that dead ones cost one timeout between them.
func surveyAll(ctx context.Context, nodes []nodeaddr.Node, options remoting.Options, timeout time.Duration) []*reader {
	readers := make([]*reader, len(nodes))
	var wg sync.WaitGroup
	for i, node := range nodes {
		wg.Go(func() { readers[i] = survey(ctx, node, options, timeout) })
	}
	wg.Wait()
	return readers
}

func closeAll(readers ...*reader) {
	for _, r := range readers {
		if r.client != nil {
			_ = r.client.Close()
		}
	}
}

func (r *reader) do(ctx context.Context, req *remoting.Frame) (*remoting.Frame, error) {
	return wait.Within(ctx, r.timeout, func(ctx context.Context) (*remoting.Frame, error) {
		return r.client.Do(ctx, req)
	})
}

// ask returns a reply's body. It reports false, and no error, for a reply with the code absent.
func (r *reader) ask(ctx context.Context, req *remoting.Frame, absent remoting.Code) (body []byte, ok bool, err error) {
	reply, err := r.do(ctx, req)
	if isReply(err, absent) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	return reply.Body, true, nil
}

func (r *reader) readGroups(ctx context.Context) error {
	info, err := wait.Within(ctx, r.timeout, r.client.ClusterInfo)
	if err == nil {
		r.groups = groupsOf(info)
	}
	return err
}

func (r *reader) readOrdered(ctx context.Context) (err error) {
	r.ordered, err = r.readNamespace(ctx, projections.OrderNamespace)
	return err
}

// readTopics asks for all topics or, if that list is switched off, for each cluster's.
func (r *reader) readTopics(ctx context.Context) error {
	list := func(req *remoting.Frame) error {
		body, ok, err := r.ask(ctx, req, remoting.SystemError)
		r.unlisted = !ok
		if !ok {
			return err
		}
		topics, err := remoting.ParseTopicList(body)
		r.topics = projections.Union(r.topics, topics)
		return err
	}
	if err := list(remoting.NewRequest(remoting.GetAllTopics)); err != nil || !r.unlisted {
		return err
	}
	r.unlisted = false
	for _, cluster := range r.clusters() {
		if err := list(remoting.NewRequest(remoting.GetClusterTopics, "cluster", cluster)); err != nil || r.unlisted {
			return err
		}
	}
	return nil
}

// readRoutes looks topics up. With a pause, which is told the size of each reply, it does so one by one.
func (r *reader) readRoutes(
	ctx context.Context, topics []string, p *parser, pause func(context.Context, int) error,
) error {
	workers := inFlight
	if pause != nil {
		workers = 1
	}
	found := make([]*route, len(topics))
	var next atomic.Int64
	g, ctx := errgroup.WithContext(ctx)
	for range workers {
		g.Go(func() error {
			for i := next.Add(1) - 1; i < int64(len(topics)); i = next.Add(1) - 1 {
				body, ok, err := r.ask(ctx, remoting.NewRequest(remoting.GetRoute, "topic", topics[i]),
					remoting.NoTopic)
				if ok {
					found[i], err = p.parse(body)
				}
				if err == nil && pause != nil {
					err = pause(ctx, len(body))
				}
				if err != nil {
					return fmt.Errorf("the route of %s: %w", topics[i], err)
				}
			}
			return nil
		})
	}
	if err := g.Wait(); err != nil {
		return err
	}
	r.routes = make(map[string]*route, len(topics))
	for i, topic := range topics {
		if found[i] != nil {
			r.routes[topic] = found[i]
		}
	}
	r.routed = len(r.routes)
	return nil
}

func (v *view) clusters() []string {
	var all []string
	for _, g := range v.groups {
		all = append(all, g.clusters...)
	}
	return projections.Union(all)
}

// guesses are topics that can be found without a list: brokers hold one named for their group and one
// for their cluster.
func (v *view) guesses() []string {
	return projections.Union(v.clusters(), slices.Collect(maps.Keys(v.groups)), slices.Collect(maps.Keys(v.ordered)))
}
