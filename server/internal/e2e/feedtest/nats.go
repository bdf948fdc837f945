package feedtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/internal/servertest"
)

// NATS is an outside server with JetStream. It keeps its port and its store across a restart.
type NATS struct {
	server.Options
	URL    string
	t      testing.TB
	server *server.Server
}

// StartNATS starts a server on loopback. The options need only what is special.
func StartNATS(t testing.TB, options *server.Options) *NATS {
	n := &NATS{Options: *options.Clone(), t: t}
	host, _, _ := net.SplitHostPort(servertest.AnyPort())
	n.Host = cmp.Or(n.Host, host)
	n.Port = server.RANDOM_PORT
	n.NoSigs = true
	n.JetStream = true
	n.StoreDir = t.TempDir()
	n.Start()
	t.Cleanup(n.Stop)
	return n
}

// Start starts it again after Stop.
func (n *NATS) Start() {
	var err error
	n.server, err = server.NewServer(n.Clone())
	servertest.Check(n.t, err)
	n.server.Start()
	if n.server.Addr() == nil {
		n.t.Fatal("NATS did not start")
	}
	n.Port = n.server.Addr().(*net.TCPAddr).Port
	n.URL = "nats://" + n.server.Addr().String()
}

// Stop shuts it down.
func (n *NATS) Stop() {
	n.server.Shutdown()
	n.server.WaitForShutdown()
}

// Connect returns a client that lasts as long as the test.
func Connect(t testing.TB, url string, options ...nats.Option) (*nats.Conn, jetstream.JetStream) {
	t.Helper()
	defaults, err := feed.Credentials{}.Options(url)
	servertest.Check(t, err)
	nc, err := nats.Connect(url, append(defaults, options...)...)
	servertest.Check(t, err)
	t.Cleanup(nc.Close)
	js, err := jetstream.New(nc)
	servertest.Check(t, err)
	return nc, js
}

// Subscribe returns a plain subscription that the server already knows of.
func Subscribe(t testing.TB, url, subject string) *nats.Subscription {
	t.Helper()
	nc, _ := Connect(t, url)
	sub, err := nc.SubscribeSync(subject)
	servertest.Check(t, err)
	servertest.Check(t, errors.Join(sub.SetPendingLimits(-1, -1), nc.Flush()))
	return sub
}

// Next decodes a subscription's next message.
func Next[T any](t testing.TB, sub *nats.Subscription) (v T, subject string) {
	t.Helper()
	m, err := sub.NextMsg(servertest.Patience)
	servertest.Check(t, err)
	servertest.Check(t, json.Unmarshal(m.Data, &v))
	return v, m.Subject
}

// Stored returns every message in a node's stream.
func Stored(t testing.TB, url, node string) (messages []*jetstream.RawStreamMsg) {
	t.Helper()
	nc, js := Connect(t, url)
	defer nc.Close()
	servertest.Eventually(t, func() error {
		stream, err := js.Stream(t.Context(), feed.Stream(node))
		if err != nil {
			return err
		}
		state := stream.CachedInfo().State
		for messages = nil; uint64(len(messages)) < state.Msgs; {
			m, err := stream.GetMsg(t.Context(), state.FirstSeq+uint64(len(messages)))
			if err != nil {
				return err
			}
			messages = append(messages, m)
		}
		return nil
	})
	return messages
}

// Changes returns the last part of each change in a node's stream. It fails the test on a gap or a
// duplicate that no reset explains.
func Changes(t testing.TB, url, node string) (changes []feed.Change) {
	t.Helper()
	var last feed.Change
	for _, m := range Stored(t, url, node) {
		var c feed.Change
		servertest.Check(t, json.Unmarshal(m.Data, &c))
		if m.Subject != feed.ChangeSubject(node, c.Kind) {
			continue
		}
		if last.Parts > 0 {
			if err := follows(last, c); err != nil {
				t.Fatalf("message %d of node %s: %v", m.Sequence, node, err)
			}
		}
		last = c
		if c.Part == c.Parts {
			changes = append(changes, c)
		}
	}
	return changes
}

func follows(last, c feed.Change) error {
	switch {
	case c.Kind == feed.Reset:
	case last.Part < last.Parts && c.ID == last.ID && c.Part == last.Part+1 && c.Parts == last.Parts:
	case last.Part == last.Parts && c.Part == 1 && c.Log == last.Log && c.Prev == last.Seq && c.PrevID == last.ID && c.Seq > last.Seq:
	default:
		return fmt.Errorf("change %d part %d (prev %d) comes after change %d part %d of %d", c.Seq, c.Part, c.Prev, last.Seq, last.Part, last.Parts)
	}
	return nil
}

// Outline writes changes as their kinds and sequence numbers, for comparing.
func Outline(changes []feed.Change) (text string) {
	for i, c := range changes {
		if i > 0 {
			text += " "
		}
		text += fmt.Sprintf("%s@%d", c.Kind, c.Seq)
	}
	return text
}
