package publisher_test

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	. "github.com/routelog/routelog/server/internal/e2e/feedtest"
	"github.com/routelog/routelog/server/internal/publisher"
	"github.com/routelog/routelog/server/internal/routes"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/snapshots"
)

// RoutesOf returns what clients are told in a state.
func RoutesOf(t testing.TB, s *projections.State) Routes {
	all := Routes{}
	for topic := range s.Topics("") {
		body, _ := routes.Append(nil, s, topic, routes.Options{})
		route, err := remoting.ParseRoute(body)
		servertest.Check(t, err)
		all[topic] = route
	}
	return all
}

// Node is a real store and a publisher. The test stands in for the NameServer, and so can go on
// recording while the feed is stopped.
type Node struct {
	*publisher.Publisher // nil while stopped
	publisher.Config
	DataDir string
	Caller  event.Caller // of the events that Do records
	t       testing.TB
	version int64
}

// NewNode returns a node, named n1 unless the config says otherwise, whose feed is not yet started.
func NewNode(t testing.TB, c publisher.Config) *Node {
	n := &Node{Config: c, DataDir: filepath.Join(t.TempDir(), "data"), t: t}
	n.Node, n.Listen, n.Dir = cmp.Or(c.Node, "n1"), cmp.Or(c.Listen, servertest.AnyPort()), filepath.Join(n.DataDir, "nats")
	n.open()
	t.Cleanup(n.close)
	return n
}

// StartNode returns a node that is publishing.
func StartNode(t testing.TB, c publisher.Config) *Node {
	n := NewNode(t, c)
	n.Start()
	n.Settle()
	return n
}

func (n *Node) open() {
	var err error
	n.Store, err = snapshots.Open(n.DataDir, snapshots.Options{Node: n.Node})
	servertest.Check(n.t, err)
}

func (n *Node) close() {
	n.Stop()
	servertest.Check(n.t, n.Store.Close())
}

// Start starts the feed, as if it had had a subscriber before.
func (n *Node) Start() {
	n.t.Helper()
	_ = os.MkdirAll(n.Dir, 0o700) // a test may have put a file there
	n.StartAsItIs()
}

// StartAsItIs starts the feed. An embedded server keeps the port that it first got.
func (n *Node) StartAsItIs() {
	n.t.Helper()
	var err error
	n.Publisher, err = publisher.Start(n.Config)
	servertest.Check(n.t, err)
	_, n.Listen, _ = strings.Cut(n.Publisher.URL(), "://")
}

// URL returns where subscribers connect.
func (n *Node) URL() string { return n.Publisher.URL() }

// Stop stops the feed, and leaves the store open.
func (n *Node) Stop() {
	if n.Publisher != nil {
		n.Close()
		n.Publisher = nil
	}
}

// Backup returns a backup of the store.
func (n *Node) Backup() []byte {
	var backup bytes.Buffer
	servertest.Check(n.t, n.Store.Backup(n.t.Context(), &backup))
	return backup.Bytes()
}

// Replace stops the feed and puts a backup, or with nil nothing, in place of the data directory.
func (n *Node) Replace(backup []byte) {
	n.close()
	servertest.Check(n.t, os.RemoveAll(n.DataDir))
	if backup != nil {
		_, err := snapshots.Restore(n.t.Context(), bytes.NewReader(backup), n.DataDir)
		servertest.Check(n.t, err)
	}
	n.open()
}

// Settle waits until NATS has stored everything.
func (n *Node) Settle() {
	n.t.Helper()
	servertest.Eventually(n.t, func() error {
		s := n.Status()
		return Unless(s.State == publisher.Publishing && s.Lag == 0, "the feed of %s is %+v", n.Node, s)
	})
}

// Fails waits until the feed fails with an error that holds the text.
func (n *Node) Fails(text string) publisher.Status {
	n.t.Helper()
	var s publisher.Status
	servertest.Eventually(n.t, func() error {
		s = n.Status()
		return Unless(s.State == publisher.Failing && strings.Contains(s.Error, text), "want a failure with %q; the feed is %+v", text, s)
	})
	return s
}

// Routes returns the newest routes.
func (n *Node) Routes() Routes { return RoutesOf(n.t, n.Store.Head().State) }

// Do records what the commands lead to, in one commit.
func (n *Node) Do(commands ...projections.Command) {
	state := n.Store.Head().State
	var events []event.Event
	for _, c := range commands {
		for _, data := range projections.Decide(state, c) {
			e := event.Event{Time: time.UnixMilli(time.Now().UnixMilli()), Caller: n.Caller, Data: data}
			events, state = append(events, e), projections.Apply(state, e)
		}
	}
	servertest.Check(n.t, n.Store.Append(events, state))
}

// Register records a master's registration, with four queues for each topic.
func (n *Node) Register(group string, topics ...string) { n.Do(n.Registration(group, topics...)) }

// Registration is the command behind Register.
func (n *Node) Registration(group string, topics ...string) projections.Register {
	n.version++
	r := projections.Register{Broker: Master(group), Lease: event.Lease{DataVersion: event.DataVersion{Counter: n.version}}}
	for _, topic := range topics {
		r.Topics = append(r.Topics, projections.TopicConfig{Name: topic, Queues: event.Queues{Read: 4, Write: 4, Perm: 6}})
	}
	return r
}

// Hangup is the command for the end of one connection that carried the groups' masters.
func Hangup(groups ...string) projections.Close {
	c := projections.Close{Reason: event.ReasonClosed}
	for _, group := range groups {
		c.Brokers = append(c.Brokers, Master(group))
	}
	return c
}

// Holder names the lease of a group's master.
func Holder(group string) projections.Holder {
	return projections.Holder{Cluster: "prod", Addr: Master(group).Addr}
}

// Master makes up a group's master.
func Master(group string) event.Broker {
	sum := crc32.ChecksumIEEE([]byte(group))
	return event.Broker{Cluster: "prod", Name: group, Addr: fmt.Sprintf("127.%d.%d.%d:10911", byte(sum>>16), byte(sum>>8), byte(sum))}
}
