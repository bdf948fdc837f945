package peers

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/nodeaddr"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wait"
)

// DefaultRecheck is the wait between two readings. A broker tells all its NameServers at once, so a
// change in flight is over well within it.
const DefaultRecheck = 2 * time.Second

// ErrOneNode says that all the addresses of a comparison lead to the same node.
var ErrOneNode = errors.New("only one node")

// Options for Compare. The zero value compares everything, in plain text and unsigned.
type Options struct {
	Topics  []string         // compare the brokers and only these topics; empty: all topics
	Timeout time.Duration    // for one request; 0: DefaultTimeout
	Recheck time.Duration    // the wait before a difference is looked at again; 0: DefaultRecheck
	Client  remoting.Options // TLS and signing
}

// Node is one NameServer.
type Node struct {
	Addr    string `json:"addr"`            // as given, or IP:PORT if the name means several nodes
	Error   string `json:"error,omitempty"` // why it could not be read
	Groups  int    `json:"groups"`
	Brokers int    `json:"brokers"`
	Topics  int    `json:"topics"` // how many of those compared have a route there
	// Unlisted says that its topic lists are switched off. It was asked about the topics that other
	// nodes list, so a topic that only such nodes have is not seen.
	Unlisted bool `json:"unlisted,omitempty"`
	// Unread says which of the things that operators set could not be read, and why.
	Unread string `json:"unread,omitempty"`
}

// Compare returns the differences that two readings in a row agree on, and counts the causes that
// only one reading saw. It fails only if ctx ends, or with ErrOneNode.
func Compare(
	ctx context.Context, addrs []string, o Options,
) (nodes []Node, lasting []health.Difference, passing int, err error) {
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	finder := nodeaddr.Finder{Timeout: o.Timeout, Identify: nodeaddr.NameServerID(o.Client)}
	targets := finder.Find(ctx, addrs)
	if len(targets) == 1 && targets[0].Err == nil && ctx.Err() == nil {
		return nil, nil, 0, ErrOneNode
	}
	nodes = make([]Node, len(targets))
	for i, target := range targets {
		nodes[i].Addr = target.Label
	}
	p := newParser()
	seen := map[string]bool{}
	var last comparison
	// A change during the first reading can show there under a wrong cause, hence a third.
	for reading := 1; ; reading++ {
		views := readNodes(ctx, targets, nodes, o, p)
		if ctx.Err() != nil {
			return nil, nil, 0, ctx.Err()
		}
		now := diff(views, addrs, time.Now())
		now.inherit(last)
		for cause := range now.byCause {
			seen[cause] = true
		}
		if found, all := now.lasting(last.at); all || reading == 3 {
			return nodes, mostSeriousFirst(found), len(seen) - len(found), nil
		}
		last = now
		if err := wait.For(ctx, cmp.Or(o.Recheck, DefaultRecheck)); err != nil {
			return nil, nil, 0, err
		}
	}
}

// readNodes reads the nodes that have not failed yet, and notes the outcome in each.
func readNodes(ctx context.Context, targets []nodeaddr.Node, nodes []Node, o Options, p *parser) []*view {
	var readable []nodeaddr.Node
	for i, n := range nodes {
		if n.Error == "" {
			readable = append(readable, targets[i])
		}
	}
	readers := surveyAll(ctx, readable, o.Client, o.Timeout)
	defer closeAll(readers...)

	topics := withTrimmed(o.Topics)
	if len(topics) > 0 || !readTables(ctx, readers) {
		lookUpRoutes(ctx, readers, topics, p)
	}

	var views []*view
	for _, r := range readers {
		node := &nodes[slices.IndexFunc(nodes, func(n Node) bool { return n.Addr == r.node })]
		if r.err != nil {
			*node = Node{Addr: r.node, Error: r.err.Error()}
			continue
		}
		if len(o.Topics) > 0 {
			maps.DeleteFunc(r.ordered, func(topic, _ string) bool { return !slices.Contains(topics, topic) })
			r.switches = nil
			r.kv = nil
		}
		*node = Node{
			Addr:     r.node,
			Groups:   len(r.groups),
			Brokers:  r.brokers(),
			Topics:   r.routed,
			Unlisted: r.unlisted,
			Unread:   r.unread,
		}
		views = append(views, &r.view)
	}
	return views
}

// readTables fills the views from the nodes' tables, which costs far less than a lookup of each topic. It changes
// nothing, and reports false, unless every node that answers gives its tables.
func readTables(ctx context.Context, readers []*reader) bool {
	readers = slices.DeleteFunc(slices.Clone(readers), func(r *reader) bool { return r.err != nil })
	if len(readers) == 0 || slices.ContainsFunc(readers, func(r *reader) bool { return r.image == nil }) {
		return false
	}
	states, err := readStates(ctx, readers)
	if err != nil {
		return false
	}
	var nodes []string
	for _, r := range readers {
		nodes = append(nodes, r.node)
	}
	views, err := viewsOfDiffering(nodes, states)
	if err != nil {
		return false
	}
	for i, r := range readers {
		views[i].settings = r.settings // nodes with one digest may differ in why a group takes no writes
		r.view = *views[i]
		r.routed = states[i].TopicCount()
	}
	return true
}

// readStates returns each node's tables. Of nodes that have the same digest, it reads one.
func readStates(ctx context.Context, readers []*reader) ([]*projections.State, error) {
	states := make([]*projections.State, len(readers))
	digests := make([]uint64, len(readers))
	for i, r := range readers {
		reply, err := r.do(ctx, question{}.request())
		if err != nil {
			return nil, err
		}
		summary, err := parseAnswer(question{}, reply.Body)
		if err != nil {
			return nil, err
		}
		digests[i] = summary.Digest
	}

	var g errgroup.Group
	for i, r := range readers {
		if slices.Index(digests, digests[i]) < i {
			continue
		}
		g.Go(func() error {
			image, err := r.readImage(ctx, partTables)
			if err == nil {
				states[i] = projections.Restore(image)
			}
			return err
		})
	}
	err := g.Wait()
	for i, digest := range digests {
		states[i] = states[slices.Index(digests, digest)]
	}
	return states, err
}

// lookUpRoutes fills the views as a client would, with some topics or else with all.
func lookUpRoutes(ctx context.Context, readers []*reader, topics []string, p *parser) {
	readAllLists(ctx, readers)
	// Every node is asked about the same topics. Lists are not all read at one instant, and some are off.
	all := len(topics) == 0
	if all {
		for _, r := range readers {
			topics = projections.Union(topics, r.topics)
			if r.unlisted {
				topics = projections.Union(topics, r.guesses())
			}
		}
	}
	var listed []*view // those that list their KV config
	for _, r := range readers {
		if r.image != nil && all {
			listed = append(listed, &r.view)
		}
	}
	var wg sync.WaitGroup
	for _, r := range readers {
		if r.err == nil {
			wg.Go(func() { r.err = cmp.Or(r.readRoutes(ctx, topics, p, nil), r.readNamespaces(ctx, listed...)) })
		}
	}
	wg.Wait()
}

// withTrimmed returns the names, and each also without the spaces that it may have been pasted with.
func withTrimmed(names []string) []string {
	var trimmed []string
	for _, name := range names {
		trimmed = append(trimmed, cmp.Or(strings.TrimSpace(name), name))
	}
	return projections.Union(names, trimmed)
}

func (v *view) brokers() (n int) {
	for _, g := range v.groups {
		n += len(g.addrs)
	}
	return n
}
