package publisher_test

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/routelog/routelog/server/feed"
	. "github.com/routelog/routelog/server/internal/e2e/feedtest"
	"github.com/routelog/routelog/server/internal/publisher"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/internal/transport/certtest"
)

func TestAnOutageShowsInStatusAndIsLoggedOnceWithoutSecrets(t *testing.T) {
	t.Parallel()
	logFile, err := os.Create(filepath.Join(t.TempDir(), "log"))
	servertest.Check(t, err)
	defer logFile.Close()
	bus := StartNATS(t, &server.Options{Username: "u", Password: "other"})
	bus.Stop()
	url := strings.Replace(bus.URL, "//", "//u:s3cret@", 1)
	n := NewNode(t, publisher.Config{URL: url, Logger: slog.New(slog.NewTextHandler(logFile, nil))})
	n.Start()
	n.Register("a", "orders", "refunds")
	n.Register("b", "orders", "refunds")
	down := n.Fails("no servers available")
	if down.Lag != 2 || down.Connected {
		t.Errorf("got %+v", down)
	}
	bus.Start()
	refused := n.Fails("Authorization Violation")
	bus.Stop()
	bus.Password = "s3cret"
	bus.Start()
	n.Settle()
	if got := Outline(Changes(t, url, "n1")); got != "broker.registered@1 broker.registered@2" {
		t.Errorf("the stream holds %s", got)
	}
	shown := down.Error + refused.Error + n.URL()
	n.Stop()
	log, err := os.ReadFile(logFile.Name())
	servertest.Check(t, err)
	if shown += string(log); strings.Contains(shown, "s3cret") || strings.Count(shown, "has stopped") != 1 || strings.Count(shown, "has caught up") != 1 {
		t.Error(shown)
	}
}

func TestAFullServerShowsInStatus(t *testing.T) {
	t.Parallel()
	bus := StartNATS(t, &server.Options{JetStreamMaxStore: 2 << 20, JetStreamMaxMemory: 1 << 20})
	n := NewNode(t, publisher.Config{URL: bus.URL})
	n.Start()
	n.Fails("insufficient storage")
	for _, n.StreamSize = range []int64{1 << 20, 2 << 20} {
		n.Stop()
		n.Start()
		n.Settle()
		_, js := Connect(t, bus.URL)
		stream, err := js.Stream(t.Context(), "ROUTELOG_n1")
		if servertest.Check(t, err); stream.CachedInfo().Config.MaxBytes != n.StreamSize {
			t.Errorf("got %+v, want a size of %d", stream.CachedInfo().Config, n.StreamSize)
		}
	}
}

func TestTooSmallAMaxPayloadShowsInStatus(t *testing.T) {
	t.Parallel()
	n := NewNode(t, publisher.Config{URL: StartNATS(t, &server.Options{MaxPayload: 700}).URL})
	n.Start()
	n.Fails("raise max_payload")
}

func TestStartAndCloseDoNotWaitForAMuteServer(t *testing.T) {
	t.Parallel()
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	servertest.Check(t, err)
	defer mute.Close()
	n := NewNode(t, publisher.Config{URL: mute.Addr().String()})
	n.Start()
	n.Register("a", "orders", "refunds")
	if s := n.Status(); s.Connected || s.Lag != 1 {
		t.Errorf("got %+v", s)
	}
	n.Stop()
}

func TestTLSWithClientCertificates(t *testing.T) {
	t.Parallel()
	ca := certtest.New(t)
	cert, key := ca.IssueFiles(t.TempDir(), "feed")
	config, err := server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cert, KeyFile: key, CaFile: ca.File, Verify: true})
	servertest.Check(t, err)
	bus := StartNATS(t, &server.Options{Host: "127.0.0.1", TLSConfig: config, TLSTimeout: servertest.Patience.Seconds()})
	n := NewNode(t, publisher.Config{URL: bus.URL})
	n.Start()
	n.Fails("certificate")
	n.Stop()
	n.Credentials = feed.Credentials{CAFile: ca.File, CertFile: cert, KeyFile: key}
	n.Start()
	n.Register("a", "orders", "refunds")
	Watch(t, feed.Options{URL: bus.URL, Credentials: n.Credentials}, nil).Await(n.Routes())
}

func TestACredsFile(t *testing.T) {
	t.Parallel()
	create := func(kind nkeys.PrefixByte) (nkeys.KeyPair, string) {
		pair, err := nkeys.CreatePair(kind)
		servertest.Check(t, err)
		public, err := pair.PublicKey()
		servertest.Check(t, err)
		return pair, public
	}
	operator, operatorID := create(nkeys.PrefixByteOperator)
	account, accountID := create(nkeys.PrefixByteAccount)
	_, systemID := create(nkeys.PrefixByteAccount)
	user, userID := create(nkeys.PrefixByteUser)
	ours, resolver := jwt.NewAccountClaims(accountID), new(server.MemAccResolver)
	ours.Limits.DiskStorage, ours.Limits.MemoryStorage = jwt.NoLimit, jwt.NoLimit
	for _, claims := range []*jwt.AccountClaims{ours, jwt.NewAccountClaims(systemID)} {
		token, err := claims.Encode(operator)
		servertest.Check(t, errors.Join(err, resolver.Store(claims.Subject, token)))
	}
	token, err := jwt.NewUserClaims(userID).Encode(account)
	servertest.Check(t, err)
	seed, err := user.Seed()
	servertest.Check(t, err)
	text, err := jwt.FormatUserConfig(token, seed)
	creds := feed.Credentials{CredsFile: filepath.Join(t.TempDir(), "user.creds")}
	servertest.Check(t, errors.Join(err, os.WriteFile(creds.CredsFile, text, 0o600)))

	bus := StartNATS(t, &server.Options{TrustedKeys: []string{operatorID}, SystemAccount: systemID, AccountResolver: resolver})
	n := StartNode(t, publisher.Config{URL: bus.URL, Credentials: creds})
	n.Register("a", "orders", "refunds")
	Watch(t, feed.Options{URL: bus.URL, Credentials: creds}, nil).Await(n.Routes())
}

// permissions reads one row of the manual's table.
func permissions(t *testing.T, who string) *server.Permissions {
	manual, err := os.ReadFile("../../../docs/feed.md")
	servertest.Check(t, err)
	_, row, _ := strings.Cut(strings.ReplaceAll(string(manual), "`", ""), "\n| "+who+" |")
	cells := strings.SplitN(row, "|", 3)
	return &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: strings.Fields(cells[0])},
		Subscribe: &server.SubjectPermission{Allow: strings.Fields(cells[1])},
	}
}

func TestTheManualsPermissionsSuffice(t *testing.T) {
	t.Parallel()
	for _, allowDirect := range []bool{false, true} { // `nats stream add` sets it
		t.Run(fmt.Sprint("allow_direct ", allowDirect), func(t *testing.T) {
			t.Parallel()
			bus := StartNATS(t, &server.Options{Users: []*server.User{
				{Username: "admin", Password: "p"},
				{Username: "node", Password: "p", Permissions: permissions(t, "a node")},
				{Username: "reader", Password: "p", Permissions: permissions(t, "a subscriber")},
			}})
			if allowDirect {
				_, js := Connect(t, bus.URL, nats.UserInfo("admin", "p"))
				_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: feed.Stream("n1"), AllowDirect: true})
				servertest.Check(t, err)
			}
			n := StartNode(t, publisher.Config{URL: bus.URL, Credentials: feed.Credentials{User: "node", Password: "p"}})
			reader := feed.Options{URL: bus.URL, Credentials: feed.Credentials{User: "reader", Password: "p"}}
			m := Watch(t, reader, nil)
			n.Register("a", "orders", "refunds")
			n.Stop()
			n.Do(Hangup("a"))
			n.Start()
			m.Tells("whole", "+orders +refunds", "-orders -refunds")

			// A subscriber that starts behind the node reads a single message too.
			reader.From = m.Batches()[0].Position
			Watch(t, reader, nil).Tells("+orders +refunds", "-orders -refunds")
		})
	}
}

func TestTheNodeDoesNotReplyOnItsOwnSubjects(t *testing.T) {
	t.Parallel()
	bus := StartNATS(t, &server.Options{})
	n := StartNode(t, publisher.Config{URL: bus.URL})
	nc, _ := Connect(t, bus.URL)
	witness := Subscribe(t, bus.URL, "routelog.n1.route.orders")
	servertest.Check(t, errors.Join(nc.PublishRequest("routelog.n1.get.status", witness.Subject, nil), nc.PublishRequest("routelog.n1.get.status", "routelog.n1.change.reset", nil)))
	ask(t, nc, feed.GetStatus, "", new(feed.Status))
	n.Register("a", "orders", "refunds")
	if u, _ := Next[feed.Update](t, witness); u.Change != feed.Created {
		t.Errorf("got %+v", u)
	}
	stores(t, n, "broker.registered@1")
}

func TestAStrangersMessageInTheStreamLeadsToAReset(t *testing.T) {
	t.Parallel()
	bus := StartNATS(t, &server.Options{})
	n := StartNode(t, publisher.Config{URL: bus.URL})
	n.Register("a", "orders", "refunds")
	n.Settle()
	m := Watch(t, feed.Options{URL: bus.URL}, nil)
	_, js := Connect(t, bus.URL, nats.Name("stranger"))
	_, err := js.Publish(t.Context(), "routelog.n1.change.other", []byte("{}"))
	servertest.Check(t, err)
	n.Do(Hangup("a"))
	stores(t, n, "broker.registered@1 reset@1 channel.closed@2")
	m.Await(Routes{})
}

func TestASecondNodeOfTheSameNameStaysOffTheStream(t *testing.T) {
	t.Parallel()
	bus := StartNATS(t, &server.Options{})
	first, second := StartNode(t, publisher.Config{URL: bus.URL}), NewNode(t, publisher.Config{URL: bus.URL})
	second.Start()
	second.Fails("give each its own name with --node")
	first.Register("a", "orders", "refunds")
	second.Register("b", "orders", "refunds")
	stores(t, first, "broker.registered@1")
}
