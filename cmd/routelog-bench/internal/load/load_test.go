package load_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wiretest"
)

var shape = load.Shape{Groups: 3, Slaves: 1, Topics: 40}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tap starts a real node behind a proxy, which shows edit each request and reply, one at a time.
func tap(t *testing.T, edit func(req, reply *remoting.Frame)) string {
	s, err := server.Start(t.Context(), server.Config{Listen: "127.0.0.1:0", DataDir: t.TempDir(), NATS: server.NATSConfig{Off: true}})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return wiretest.Tap(t, s.Info().Addr, func(req, reply *remoting.Frame) bool {
		edit(req, reply)
		return true
	})
}

func registered(t *testing.T, addr string, shape load.Shape) *load.Cluster {
	c := load.NewCluster(addr, "test", shape)
	t.Cleanup(c.Close)
	must(t, c.Register(t.Context()))
	return c
}

func TestOneWrongReplyAmongRightOnesIsNoticed(t *testing.T) {
	replace := func(old, new string) func(*remoting.Frame) {
		return func(f *remoting.Frame) { f.Body = bytes.Replace(f.Body, []byte(old), []byte(new), 1) }
	}
	faults := map[string]struct {
		spoil func(*remoting.Frame)
		want  string
	}{
		"no route":           {func(f *remoting.Frame) { f.Code, f.Body = remoting.NoTopic, nil }, "there is none"},
		"an error with body": {func(f *remoting.Frame) { f.Code, f.Remark = remoting.Busy, "too busy" }, "too busy"},
		"cut short":          {func(f *remoting.Frame) { f.Body = f.Body[:50] }, "route body"},
		"empty lists":        {func(f *remoting.Frame) { f.Body = []byte(`{"brokerDatas":[],"queueDatas":[]}`) }, "0 of 3 groups"},
		"a wrong address":    {replace(`"127.`, `"128.`), "2 of 3 groups"},
		"a wrong id":         {replace(`"1":`, `"2":`), "2 of 3 groups"},
		"a wrong perm":       {replace(`"perm":6`, `"perm":4`), "2 of 3 groups"},
		"a wrong count":      {replace(`"writeQueueNums":`, `"writeQueueNums":1`), "2 of 3 groups"},
		"one group too many": {replace(`"queueDatas":[`, `"queueDatas":[{"brokerName":"other"},`), "wrong route"},
	}
	readers := map[string]func(context.Context, *load.Cluster) error{
		"Verify": func(ctx context.Context, c *load.Cluster) error { return c.Verify(ctx, shape.Topics) },
		"Lookups": func(ctx context.Context, c *load.Cluster) error {
			_, err := c.Lookups(ctx, 2, 16, time.Minute)
			return err
		},
		"Latencies": func(ctx context.Context, c *load.Cluster) error {
			_, err := c.Latencies(ctx, 5000, time.Minute)
			return err
		},
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			for reader, read := range readers {
				var seen int
				c := registered(t, tap(t, func(req, reply *remoting.Frame) {
					if req.Code == remoting.GetRoute {
						if seen++; seen == 30 {
							fault.spoil(reply)
						}
					}
				}), shape)
				if err := read(t.Context(), c); err == nil || !strings.Contains(err.Error(), fault.want) {
					t.Errorf("%s: got %v, want %q", reader, err, fault.want)
				}
			}
		})
	}
}

func TestAnotherTopicsRouteIsWrong(t *testing.T) {
	var first []byte
	c := registered(t, tap(t, func(req, reply *remoting.Frame) {
		if req.Code == remoting.GetRoute && first == nil {
			first = reply.Body
		}
		reply.Body = first
	}), shape)
	if _, err := c.Lookups(t.Context(), 1, 1, time.Minute); !errors.Is(err, load.ErrWrong) {
		t.Errorf("got %v", err)
	}
}

func TestNoTwoRoutesAreAlike(t *testing.T) {
	for _, mix := range []load.Mix{load.Unlike, load.Sparse} {
		bodies := map[string]bool{}
		c := registered(t, tap(t, func(req, reply *remoting.Frame) {
			if req.Code == remoting.GetRoute {
				bodies[string(reply.Body)] = true
			}
		}), load.Shape{Groups: 40, Topics: 100, Mix: mix})
		must(t, c.Verify(t.Context(), 100))
		if len(bodies) != 100 {
			t.Errorf("%v: 100 topics have %d different routes", mix, len(bodies))
		}
	}
}

func TestRackThatStaysInALaterRouteIsNoticed(t *testing.T) {
	var frozen atomic.Bool
	before := map[string][]byte{}
	c := registered(t, tap(t, func(req, reply *remoting.Frame) {
		topic := req.Fields.Get("topic")
		if !frozen.Load() {
			before[topic] = reply.Body
		} else if strings.HasSuffix(topic, "0000003") {
			reply.Body = before[topic]
		}
	}), load.Shape{Groups: 6, Topics: 100, Mix: load.Unlike})
	must(t, c.Verify(t.Context(), 100))
	frozen.Store(true)
	rack := c.Rack(3)
	_, err := rack.Drop(t.Context())
	must(t, err)
	if err := c.Verify(t.Context(), 100); !errors.Is(err, load.ErrWrong) {
		t.Errorf("got %v", err)
	}
	_, err = rack.Return(t.Context())
	must(t, errors.Join(err, c.Verify(t.Context(), 100)))
}

func TestStormSeesBrokersMissingFromRoutes(t *testing.T) {
	c := registered(t, tap(t, func(req, reply *remoting.Frame) {
		if req.Code == remoting.GetRoute {
			reply.Code = remoting.NoTopic
			reply.Body = nil
		}
	}), load.Shape{Groups: 10, Topics: 20, Mix: load.Sparse})
	const lease = 200 * time.Millisecond
	got, err := c.Storm(t.Context(), load.Storm{Lease: lease, Resets: 3})
	must(t, err)
	if got.Lost != 7 || got.Whole || got.Took < 3*lease {
		t.Errorf("got %+v", got)
	}
}

func TestRefusedNewTopicsAreNotCounted(t *testing.T) {
	var seen int
	c := registered(t, tap(t, func(_, reply *remoting.Frame) {
		seen++
		if seen == 8 {
			reply.Code = remoting.Busy
		}
	}), load.Shape{Groups: 5, Topics: 20, Mix: load.Sparse})
	took, err := c.NewTopics(12, 1000)
	must(t, errors.Join(err, c.Verify(t.Context(), 21)))
	if len(took) != 11 {
		t.Errorf("%d of 12 were made, and one was refused", len(took))
	}
}

func TestRepeatedOpaqueIsWrong(t *testing.T) {
	c := registered(t, tap(t, func(_, reply *remoting.Frame) { reply.Opaque = 0 }), shape)
	_, lookupsErr := c.Lookups(t.Context(), 1, 16, time.Minute)
	_, latenciesErr := c.Latencies(t.Context(), 1000, time.Minute)
	for _, err := range []error{lookupsErr, latenciesErr} {
		if err == nil || !strings.Contains(err.Error(), "nothing waits for") {
			t.Errorf("got %v", err)
		}
	}
}

func TestRefusedWritesFail(t *testing.T) {
	var refuse atomic.Bool
	c := registered(t, tap(t, func(_, reply *remoting.Frame) {
		if refuse.Load() {
			reply.Code, reply.Remark = remoting.NoPermission, "not you"
		}
	}), shape)
	refuse.Store(true)
	for i, err := range []error{
		c.Register(t.Context()), c.Heartbeats(10), c.Repeat(10), c.Reregister(1, true),
		c.Grow(t.Context(), time.Millisecond, time.Minute), c.Unregister(),
	} {
		if err == nil || !strings.Contains(err.Error(), "not you") {
			t.Errorf("write %d: got %v", i, err)
		}
	}
}

func TestDroppedNewTopicIsNoticed(t *testing.T) {
	c := registered(t, tap(t, func(req, reply *remoting.Frame) {
		if strings.Contains(req.Fields.Get("topic"), "-new-") {
			reply.Code = remoting.NoTopic
		}
	}), shape)
	must(t, c.Verify(t.Context(), 1))
	must(t, c.Reregister(1, true))
	if err := c.Verify(t.Context(), 1); !errors.Is(err, load.ErrNoRoute) {
		t.Errorf("got %v", err)
	}
}

func TestCountsAreWhatTheServerSaw(t *testing.T) {
	var seen [1000]atomic.Int64
	c := registered(t, tap(t, func(req, _ *remoting.Frame) { seen[req.Code].Add(1) }), shape)
	tally, err := c.Lookups(t.Context(), 4, 16, 20*time.Millisecond)
	must(t, err)
	took, err := c.Latencies(t.Context(), 1000, 50*time.Millisecond)
	must(t, err)
	must(t, errors.Join(c.Heartbeats(100), c.Repeat(10), c.Grow(t.Context(), 10*time.Millisecond, 30*time.Millisecond)))
	for code, want := range map[remoting.Code]int64{
		remoting.GetRoute: tally.Replies + 50, remoting.BrokerHeartbeat: 100, remoting.RegisterBroker: 6 + 10 + 6*3,
	} {
		if got := seen[code].Load(); got != want || len(took) != 50 {
			t.Errorf("request %d came %d times, want %d; %d latencies", code, got, want, len(took))
		}
	}
}

func TestBodiesAreABrokers(t *testing.T) {
	bodies := make(chan []byte, 3)
	c := registered(t, tap(t, func(req, _ *remoting.Frame) { bodies <- req.Body }), load.Shape{Groups: 1, Topics: 1000})
	must(t, errors.Join(c.Reregister(1, false), c.Reregister(1, true)))
	var got [3]*remoting.Registration
	for i := range got {
		body := <-bodies
		var err error
		got[i], err = remoting.ParseRegistration(body, 0, 0)
		must(t, err)
		if each := len(body) / len(got[i].Topics); each < 220 || each > 240 {
			t.Errorf("a topic takes %d bytes; a real one takes about 230", each)
		}
	}
	first, same, grown := got[0], got[1], got[2]
	if same.DataVersion != first.DataVersion || same.MappingVersion == first.MappingVersion || len(same.Topics) != len(first.Topics) {
		t.Error("a repeated body must differ in its mapping timestamp alone")
	}
	if grown.DataVersion == first.DataVersion || len(grown.Topics) != len(first.Topics)+1 {
		t.Error("a grown body must have a new version and one more topic")
	}
}

func TestGuestAndVisitorsLeaveNothing(t *testing.T) {
	addr := tap(t, func(_, _ *remoting.Frame) {})
	must(t, load.Answer(t.Context(), addr))
	must(t, errors.Join(load.Visit(t.Context(), addr, 0), load.Visit(t.Context(), addr, 1)))
	c := registered(t, addr, shape)
	guest := c.Guest("guest", 10)
	defer guest.Close()
	must(t, errors.Join(guest.Register(t.Context()), guest.Verify(t.Context(), 10)))
	if err := c.Verify(t.Context(), 1); !errors.Is(err, load.ErrWrong) {
		t.Errorf("the guest is not in its host's routes: %v", err)
	}
	must(t, errors.Join(guest.Unregister(), c.Verify(t.Context(), shape.Topics)))
}
