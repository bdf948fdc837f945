package publisher_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/routelog/routelog/server/feed"
	. "github.com/routelog/routelog/server/internal/e2e/feedtest"
	"github.com/routelog/routelog/server/internal/publisher"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/internal/transport/certtest"
)

func TestBadConfigurationIsOneLineThatSaysWhatToDo(t *testing.T) {
	t.Parallel()
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	servertest.Check(t, err)
	defer busy.Close()
	outside, missing := "nats://"+busy.Addr().String(), filepath.Join(t.TempDir(), "missing")
	for want, c := range map[string]publisher.Config{
		"choose another address with --nats-listen": {Listen: busy.Addr().String()},
		"is not HOST:PORT":                          {Listen: "4222"},
		"NATS on :0 is reachable from other":        {Listen: ":0"},
		"set --nats-user":                           {Listen: "0.0.0.0:0"},
		"choose another with --node":                {Node: "_"},
		"at least 1MiB":                             {StreamSize: 1000},
		"must be 1 to 5":                            {URL: outside, Replicas: 7},
		"name a cluster with --nats-url":            {Replicas: 3},
		"user and a password go together":           {Credentials: feed.Credentials{Password: "s3cret"}},
		"only spaces or a line ending":              {Credentials: feed.Credentials{Token: "\r\n"}},
		"not both":                                  {Credentials: feed.Credentials{User: "u", Password: "s3cret", Token: "s3cret"}},
		"certificate and its key go together":       {Credentials: feed.Credentials{CertFile: missing}},
		"NATS credentials: open " + missing:         {URL: outside, Credentials: feed.Credentials{CredsFile: missing}},
		"NATS authorities: open " + missing:         {URL: outside, Credentials: feed.Credentials{CAFile: missing}},
		"NATS URL 2 is unreadable":                  {URL: outside + ",nats://u:s3cret@127.0.0.1:port"},
		"NATS URL 1 is unreadable":                  {URL: "http://u:s3cret@" + busy.Addr().String()},
	} {
		p, err := publisher.Start(NewNode(t, c).Config)
		if err == nil {
			p.Close()
		}
		if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, "\n") || strings.Contains(text, "s3cret") {
			t.Errorf("got %q, want one line with %q", text, want)
		}
	}
}

func TestSubscribersMustSignIn(t *testing.T) {
	ca := certtest.New(t)
	cert, key := ca.IssueFiles(t.TempDir(), "feed")
	for name, c := range map[string]struct {
		server feed.Credentials
		wrong  []feed.Credentials
	}{
		"password":    {feed.Credentials{User: "u", Password: "p"}, []feed.Credentials{{}, {User: "u", Password: "q"}, {User: "v", Password: "p"}, {Token: "p"}}},
		"token":       {feed.Credentials{Token: "t"}, []feed.Credentials{{}, {Token: "tt"}}},
		"certificate": {feed.Credentials{CAFile: ca.File, CertFile: cert, KeyFile: key}, []feed.Credentials{{}, {CAFile: ca.File}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := StartNode(t, publisher.Config{Listen: "127.0.0.1:0", Credentials: c.server})
			n.Register("a", "orders", "refunds")
			Watch(t, feed.Options{URL: n.URL(), Credentials: c.server}, nil).Await(n.Routes())
			for _, wrong := range c.wrong {
				err := feed.Watch(t.Context(), feed.Options{URL: n.URL(), Credentials: wrong}, func(feed.Batch) error { return errors.New("let in") })
				if !strings.HasPrefix(err.Error(), "connect to NATS") {
					t.Errorf("%+v: %v", wrong, err)
				}
			}
		})
	}
}

func TestCredentialsWorkAsPeopleSaveThem(t *testing.T) {
	ca := certtest.New(t)
	cert, key := ca.IssueFiles(t.TempDir(), "feed")
	onWindows := func(file string) string {
		text, err := os.ReadFile(file)
		servertest.Check(t, err)
		saved := filepath.Join(t.TempDir(), "saved")
		servertest.Check(t, os.WriteFile(saved, []byte("\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n")), 0o600))
		return saved
	}
	for name, c := range map[string]struct{ clean, saved feed.Credentials }{
		"token":    {feed.Credentials{Token: "t"}, feed.Credentials{Token: "t\n"}},
		"password": {feed.Credentials{User: "u", Password: "p"}, feed.Credentials{User: "u\r\n", Password: "\ufeffp \r\n"}},
		"certificate": {
			feed.Credentials{CAFile: ca.File, CertFile: cert, KeyFile: key},
			feed.Credentials{CAFile: onWindows(ca.File), CertFile: onWindows(cert), KeyFile: onWindows(key)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := StartNode(t, publisher.Config{Listen: "127.0.0.1:0", Credentials: c.saved})
			n.Register("a", "orders", "refunds")
			for _, credentials := range []feed.Credentials{c.clean, c.saved} {
				Watch(t, feed.Options{URL: n.URL(), Credentials: credentials}, nil).Await(n.Routes())
			}
		})
	}
	t.Run("another client sends it untidy", func(t *testing.T) {
		t.Parallel()
		Connect(t, StartNode(t, publisher.Config{Credentials: feed.Credentials{Token: "t\n"}}).URL(), nats.Token("t\n"))
	})
	t.Run("an outside server", func(t *testing.T) {
		t.Parallel()
		outside := StartNATS(t, &server.Options{Authorization: "t"})
		StartNode(t, publisher.Config{URL: outside.URL + "\r\n", Credentials: feed.Credentials{Token: "t\r\n"}})
	})
}

// Subscribers that wait at the port take every place as soon as it opens. Ours must not be among them.
func TestAFullServerStillPublishes(t *testing.T) {
	t.Parallel()
	n := StartNode(t, publisher.Config{MaxSubscribers: 1})
	m := Watch(t, feed.Options{URL: n.URL()}, nil)
	for range 3 {
		n.Stop()
		n.Start()
		n.Register("a", "orders", fmt.Sprint("topic", n.Store.Head().Position.Seq))
		m.Await(n.Routes())
	}
	err := feed.Watch(t.Context(), feed.Options{URL: n.URL()}, func(feed.Batch) error { return errors.New("let in") })
	if !strings.HasPrefix(err.Error(), "connect to NATS") {
		t.Errorf("a second subscriber: %v", err)
	}
	if kept, _ := filepath.Glob(n.Dir + ".damaged-*"); len(kept) > 0 {
		t.Errorf("a good store was replaced: %v", kept)
	}
}

func TestSubscribersCanReadButNotWrite(t *testing.T) {
	t.Parallel()
	const stream = "ROUTELOG_n1"
	n := StartNode(t, publisher.Config{})
	n.Register("a", "orders", "refunds")
	n.Settle()
	nc, js := Connect(t, n.URL())
	var witnesses []*nats.Subscription
	for _, family := range []string{"route", "change"} {
		witnesses = append(witnesses, Subscribe(t, n.URL(), "routelog.*."+family+".>"))
	}
	puller, err := js.CreateConsumer(t.Context(), stream, jetstream.ConsumerConfig{Durable: "puller", AckWait: time.Millisecond})
	servertest.Check(t, err)

	forbidden := []string{
		"routelog.n1.route.orders", "routelog.n2.route.orders", "routelog.n1.change.reset", "routelog.n1.event.kv.put",
		"$JS.API.STREAM.DELETE." + stream, "$JS.API.STREAM.PURGE." + stream, "$JS.API.STREAM.UPDATE." + stream,
		"$JS.API.STREAM.MSG.DELETE." + stream, "$JS.API.STREAM.CREATE.other", "vet.$JS.API.STREAM.DELETE." + stream,
	}
	for _, subject := range forbidden {
		writer, _ := Connect(t, n.URL())
		servertest.Check(t, errors.Join(writer.Publish(subject, nil), writer.Flush()))
		if err := writer.LastError(); !errors.Is(err, nats.ErrPermissionViolation) {
			t.Errorf("publish on %s: %v", subject, err)
		}
		for _, request := range []string{"routelog.n1.get.status", "$JS.API.STREAM.INFO." + stream, "$JS.API.CONSUMER.MSG.NEXT." + stream + ".puller", "$JS.API.CONSUMER.CREATE." + stream} {
			servertest.Check(t, writer.PublishRequest(request, subject, nil))
		}
		servertest.Check(t, writer.PublishMsg(&nats.Msg{Subject: "routelog.n1.get.status", Header: nats.Header{"Nats-Trace-Dest": {subject}}}))
		servertest.Check(t, writer.Flush())
		for _, durable := range []string{"", "pusher"} {
			_, err := js.CreatePushConsumer(t.Context(), stream, jetstream.ConsumerConfig{Durable: durable, DeliverSubject: subject, HeadersOnly: true})
			if !strings.Contains(fmt.Sprint(err), "may deliver only to") {
				t.Errorf("a consumer that delivers to %s: %v", subject, err)
			}
		}
	}

	// Each kind of request is served in order, so by these replies all of the above have been.
	var status feed.Status
	ask(t, nc, feed.GetStatus, "", &status)
	_, err = js.Stream(t.Context(), stream)
	servertest.Check(t, err)
	m, err := puller.Next()
	servertest.Check(t, err)
	servertest.Check(t, m.DoubleAck(t.Context()))
	inbox := Subscribe(t, n.URL(), "_INBOX.mine")
	_, err = js.CreatePushConsumer(t.Context(), stream, jetstream.ConsumerConfig{DeliverSubject: "_INBOX.mine"})
	servertest.Check(t, err)
	if c, _ := Next[feed.Change](t, inbox); c.Seq != 1 {
		t.Errorf("a push consumer got %+v", c)
	}

	n.Do(Hangup("a"))
	stores(t, n, "broker.registered@1 channel.closed@2")
	for _, witness := range witnesses {
		if h, subject := Next[feed.Header](t, witness); h.Seq != 2 {
			t.Errorf("a subscriber had something sent to %s: %+v", subject, h)
		}
	}
}
