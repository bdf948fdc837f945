package feedtest

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func TestNoNATSSecretIsShownOrKept(t *testing.T) {
	t.Parallel()
	const secret = "s3cret"
	bus := StartNATS(t, &natsserver.Options{Username: "u", Password: secret})
	withUser := func(password string) string { return strings.Replace(bus.URL, "//", "//u:"+password+"@", 1) }
	for name, c := range map[string]struct {
		flags   []string
		refused bool
	}{
		"embedded":       {flags: []string{"--nats-token", secret}},
		"in a flag":      {flags: []string{"--nats-url", bus.URL, "--nats-user", "u", "--nats-password", secret}},
		"in the URL":     {flags: []string{"--nats-url", withUser(secret)}},
		"that are wrong": {flags: []string{"--nats-url", withUser(secret + "2")}, refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			n := servertest.Run(t, append(c.flags, "--node", name, "--publish-events")...)
			n.Dial().Register(servertest.Broker("a", 0, 1), 1, "orders", "refunds")
			servertest.Eventually(t, func() error {
				f := n.Status().Live.Feed
				return Unless(f.Connected && f.Lag == 0 || c.refused && strings.Contains(f.Error, "Authorization"), "the feed is %+v", f)
			})
			shown := n.NATSURL + string(n.Dial().Must(remoting.NewRequest(remoting.GetConfig)).Body)
			for _, path := range []string{"/v1/status", "/v1/events", "/metrics"} {
				status, body := n.Get(path)
				if shown += body; status != 200 {
					t.Errorf("%s: %d", path, status)
				}
			}
			n.Stop()
			if shown += n.Log.String(); strings.Contains(shown, secret) {
				t.Errorf("it shows in:\n%s", shown)
			}
			servertest.Check(t, filepath.WalkDir(n.DataDir, func(path string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				data, err := os.ReadFile(path)
				if strings.Contains(string(data), secret) {
					t.Errorf("it is kept in %s", path)
				}
				return err
			}))
		})
	}
}

func TestTheStreamGrowsByWhatIsNew(t *testing.T) {
	t.Parallel()
	const brokers, rounds = 20, 50
	n := servertest.Start(t, servertest.WithNATS)
	conn, topics := n.Dial(), Names("topic", *largeTopics+rounds)
	var first uint64
	for round := range rounds + 1 {
		body := servertest.Body(int64(round), topics[:*largeTopics+round]...)
		var all errgroup.Group
		for i, name := range Names("broker", brokers) {
			all.Go(func() error {
				_, err := conn.Do(t.Context(), servertest.Broker(name, 0, i).Register(body))
				return err
			})
		}
		if servertest.Check(t, all.Wait()); round == 0 {
			first = streamOf(t, &n.Endpoint).Bytes
		}
	}
	state := streamOf(t, &n.Endpoint)
	each := (state.Bytes - first) / (brokers * rounds)
	if t.Logf("%d bytes for each new topic", each); each > 1000 || state.Msgs != brokers*(rounds+1) {
		t.Errorf("the stream is %+v", state)
	}
	Watch(t, feed.Options{URL: n.NATSURL}, nil).Await(Told(t, &n.Endpoint))
}

var largeTopics = flag.Int("topics", 500, "how many topics each broker of TestTheStreamGrowsByWhatIsNew starts with")

// streamOf returns the state of a node's stream, once it holds everything.
func streamOf(t testing.TB, n *servertest.Endpoint) jetstream.StreamState {
	Settle(t, n)
	nc, js := Connect(t, n.NATSURL)
	defer nc.Close()
	stream, err := js.Stream(t.Context(), feed.Stream(n.Node))
	servertest.Check(t, err)
	return stream.CachedInfo().State
}
