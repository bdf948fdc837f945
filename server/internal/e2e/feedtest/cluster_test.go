package feedtest

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of TestACluster")
	seeds     = flag.Uint64("seeds", 1, "how many seeds TestACluster runs")
)

// fleet is three routelog processes on a JetStream cluster of three, and their watchers.
type fleet struct {
	*testing.T
	rng     *rand.Rand
	cluster natsCluster
	js      jetstream.JetStream
	nodes   []*member
	roaming *Mirror // follows any node
	version int64
}

type member struct {
	*servertest.Process
	watcher *Mirror
	brokers map[int]*servertest.Conn
	wiped   bool // its stream has been deleted
}

// Each fault comes in the midst of changes. After each, watchers must hold their node's routes.
func TestACluster(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f := startFleet(t, seed)
			faults := []func(*member){f.killLeader, f.killNATS, f.deleteStream, f.killInMidChange}
			for _, i := range f.rng.Perm(len(faults)) {
				f.churn()
				faults[i](f.nodes[f.rng.IntN(len(f.nodes))])
				f.churn()
				f.check()
			}
		})
	}
}

func startFleet(t *testing.T, seed uint64) *fleet {
	f := &fleet{T: t, rng: rand.New(rand.NewPCG(seed, 0)), cluster: startCluster(t, 3, 4096)}
	url := f.cluster.url()
	_, f.js = Connect(t, url)
	for i := range 3 {
		p := servertest.Run(t, "--node", fmt.Sprint("n", i), "--nats-url", url, "--nats-replicas", "3", "--broker-timeout", "1h", fmt.Sprint("--publish-events=", i == 2))
		f.nodes = append(f.nodes, &member{Process: p, brokers: map[int]*servertest.Conn{}})
	}
	for _, n := range f.nodes {
		Settle(t, &n.Endpoint)
		n.watcher = Watch(t, feed.Options{URL: url, Nodes: []string{n.Node}}, nil)
	}
	f.roaming = Watch(t, feed.Options{URL: url, Patience: time.Second}, nil)
	return f
}

// churn has brokers come, change and go. Now and then one misses a node, so that the nodes differ.
func (f *fleet) churn() {
	for range 20 {
		f.version++
		id, action := f.rng.IntN(8), f.rng.IntN(8)
		b := servertest.Broker(fmt.Sprint("broker-", id/2), int64(id%2), id)
		topics := Names("topic", 400)[f.rng.IntN(398):]
		for _, n := range f.nodes {
			if n.brokers[id] == nil {
				n.brokers[id] = n.Dial()
			}
			switch conn := n.brokers[id]; {
			case f.rng.IntN(10) == 0:
			case action == 0:
				conn.Must(b.Unregister())
			case action == 1:
				conn.Register(b, f.version, topics...)
				conn.Close()
				delete(n.brokers, id)
				f.awaitGone(n, b)
			case action == 2:
				conn.Must(remoting.NewRequest(remoting.WipeWritePerm, "brokerName", b.Name))
			case action == 3:
				conn.Must(remoting.NewRequest(remoting.DeleteTopic, "topic", topics[0]))
			default:
				conn.Register(b, f.version, topics...)
			}
		}
	}
}

func (f *fleet) awaitGone(n *member, b remoting.Broker) {
	client := n.Dial()
	defer client.Close()
	servertest.Eventually(f, func() error {
		info, err := client.ClusterInfo(f.Context())
		servertest.Check(f, err)
		return Unless(info.Brokers[b.Name].Addrs[b.ID] == "", "%s is still routed", b.Addr)
	})
}

func (f *fleet) check() {
	f.Helper()
	for _, n := range f.nodes {
		Settle(f, &n.Endpoint)
		n.watcher.Await(Told(f, &n.Endpoint))
		for _, c := range Changes(f, f.cluster.url(), n.Node) {
			if c.Kind == feed.Reset && !n.wiped {
				f.Errorf("%s reset a stream that lost nothing: %s", n.Node, c.Reason)
			}
		}
		for _, b := range n.watcher.Batches() {
			if b.Break != "" && !n.wiped {
				f.Errorf("the watcher of %s missed changes: %s", n.Node, b.Break)
			}
		}
	}
	servertest.Eventually(f, func() error {
		followed := f.roaming.Last().Position.Node
		n := f.nodes[slices.IndexFunc(f.nodes, func(n *member) bool { return n.Node == followed })]
		return f.roaming.Holds(Told(f, &n.Endpoint))
	})
}

// ask repeats a request about a node's stream until the cluster answers it.
func (f *fleet) ask(n *member, request func(context.Context, jetstream.Stream) error) {
	servertest.Eventually(f, func() error {
		ctx, cancel := context.WithTimeout(f.Context(), 2*time.Second)
		defer cancel()
		stream, err := f.js.Stream(ctx, feed.Stream(n.Node))
		if err != nil {
			return err
		}
		return request(ctx, stream)
	})
}

func (f *fleet) killLeader(n *member) {
	var leader int
	f.ask(n, func(_ context.Context, s jetstream.Stream) error {
		info := s.CachedInfo().Cluster
		leader = slices.IndexFunc(f.cluster, func(p *natsProcess) bool { return p.name == info.Leader })
		return Unless(leader >= 0 && len(info.Replicas) == 2, "the stream is on %+v", info)
	})
	f.Logf("killing %s, which leads the stream of %s", f.cluster[leader].name, n.Node)
	f.churn()
	f.cluster[leader].Kill()
	f.churn()
	f.check() // two servers are enough
	f.cluster[leader].start()
}

func (f *fleet) killNATS(*member) {
	f.Log("killing all of NATS")
	for _, p := range f.cluster {
		p.Kill()
	}
	f.churn()
	for _, i := range f.rng.Perm(len(f.cluster)) {
		f.cluster[i].start()
	}
}

func (f *fleet) deleteStream(n *member) {
	f.Logf("deleting the stream of %s", n.Node)
	n.wiped = true
	f.ask(n, func(ctx context.Context, _ jetstream.Stream) error {
		return f.js.DeleteStream(ctx, feed.Stream(n.Node))
	})
}

// killInMidChange kills a node as the first part of a long change arrives, until it once leaves the
// stream without the last.
func (f *fleet) killInMidChange(n *member) {
	large, topics := servertest.Broker("large", 0, 100), Names(strings.Repeat("x", 240), 2000)
	servertest.Eventually(f, func() error {
		Settle(f, &n.Endpoint)
		parts := Subscribe(f, f.cluster.url(), feed.ChangeSubject(n.Node, ">"))
		n.Dial().Register(large, 1, topics...)
		for c := (feed.Change{}); c.Parts < 100; {
			c, _ = Next[feed.Change](f, parts)
		}
		n.Kill()
		servertest.Check(f, parts.Unsubscribe())
		var last feed.Change
		f.ask(n, func(ctx context.Context, s jetstream.Stream) error {
			m, err := s.GetLastMsgForSubject(ctx, feed.ChangeSubject(n.Node, ">"))
			if err != nil {
				return err
			}
			return json.Unmarshal(m.Data, &last)
		})
		f.Logf("killed %s at part %d of %d", n.Node, last.Part, last.Parts)
		n.Start()
		clear(n.brokers)
		n.Dial().Must(large.Unregister())
		return Unless(last.Part < last.Parts, "the whole change was stored before the kill")
	})
}
