package lookups

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/routelog/routelog/projections"
)

func TestOnlyChangesAreKept(t *testing.T) {
	r := newRig(t)
	r.set("orders", "a")
	r.set("refunds", "a")
	c := r.connect(1)
	for poll := range 4 {
		r.wait(30 * time.Second)
		if poll == 2 {
			r.set("orders", "b")
		}
		r.ask(c, "orders", "refunds")
		r.Save()
	}

	want := []string{"orders 10.0.0.1 30s,1m30s last=2m0s until=-", "refunds 10.0.0.1 30s last=2m0s until=-"}
	equal(t, sketch(r.read(r, Period{From: after(0)})), want)
	r.stop()
	equal(t, sketch(r.read(r.dir(), Period{From: after(0), To: after(2 * time.Minute)})), want)
}

func TestAUseEnds(t *testing.T) {
	r := newRig(t)
	r.set("orders", "a")
	r.set("refunds", "a")
	r.wait(time.Minute)
	hangsUp := r.connect(1)
	goesOn := r.connect(2)
	r.ask(hangsUp, "orders")
	r.ask(goesOn, "orders", "refunds")
	r.wait(time.Second)
	hangsUp.Close(r.time())
	for range 4 {
		r.wait(time.Minute)
		r.ask(goesOn, "orders")
		r.Save()
	}

	equal(t, sketch(r.read(r, Period{})), []string{"orders 10.0.0.2 1m0s last=5m1s until=-"})
	equal(t, sketch(r.read(r, Period{From: after(0)})), []string{
		"orders 10.0.0.1 1m0s last=1m0s until=1m1s",
		"orders 10.0.0.2 1m0s last=5m1s until=-",
		"refunds 10.0.0.2 1m0s last=1m0s until=4m0s",
	})
	equal(t, r.polls.Load(), 1)
	equal(t, len(r.topics.byHash), 1)
	equal(t, r.topics.byHash[hashOf("orders")].polls, 1)
	equal(t, len(r.hosts), 1)
}

func TestANewConnectionHoldsOnlyWhatItAskedFor(t *testing.T) {
	r := newRig(t)
	r.set("orders", "a")
	r.set("refunds", "a")
	r.wait(time.Minute)
	old := r.connect(1)
	r.ask(old, "orders", "refunds")
	r.wait(time.Second)
	old.Close(r.time())
	r.wait(time.Second)
	r.ask(r.connect(1), "orders")

	equal(t, sketch(r.read(r, Period{})), []string{"orders 10.0.0.1 1m0s last=1m2s until=-", "refunds 10.0.0.1 1m0s last=1m0s until=1m1s"})
}

func TestACrashEndsEveryUseAndLeavesAGap(t *testing.T) {
	r := newRig(t)
	r.set("orders", "a")
	r.wait(time.Minute)
	r.ask(r.connect(1), "orders")
	r.wait(time.Minute)
	r.Save()
	r.wait(time.Hour)
	r.restart()
	r.wait(time.Minute)

	reading := r.read(r, Period{From: after(time.Minute)})
	equal(t, sketch(reading), []string{"orders 10.0.0.1 1m0s last=? until=2m0s"})
	back := after(62 * time.Minute)
	equal(t, reading.Gaps, []Gap{
		{From: after(2 * time.Minute), To: back, Reason: gapMissing},
		{From: back, To: back.Add(PollInterval), Reason: gapStarting},
	})
}

// Whatever the order of polls, changes, saves and checkpoints, a moment reads back as it was.
func TestEveryMomentReadsBack(t *testing.T) {
	t.Parallel()
	type holding struct {
		Host  string
		Topic string
	}
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := newRig(t, func(c *Config) { c.RetainAge = time.Hour })
		conns := map[int]*Conn{}
		lastPolls := map[holding]Millis{}
		held := map[holding]Fingerprint{}
		moments := map[Millis]map[holding]Fingerprint{}
		for r.time().Sub(epoch) < 55*time.Minute {
			r.wait(time.Duration(1+random.IntN(4000)) * time.Millisecond)
			now := MillisOf(r.time())
			host := random.IntN(3)
			topic := fmt.Sprint("t", random.IntN(8))
			switch step := random.IntN(100); {
			case step < 80:
				if conns[host] == nil {
					conns[host] = r.connect(host)
				}
				r.ask(conns[host], topic)
				key := holding{Host: hostAddr(host).String(), Topic: topic}
				held[key] = FingerprintOf([]byte(r.routes[topic]))
				lastPolls[key] = now
			case step < 92:
				r.set(topic, []string{"", "a", "b"}[random.IntN(3)])
			default:
				r.Save()
			}

			// Between a lapse and the next poll or save, either answer is right.
			moment := map[holding]Fingerprint{}
			for key, route := range held {
				if now < lastPolls[key].Add(Lapse) {
					moment[key] = route
				}
			}
			if random.IntN(20) == 0 {
				moments[now] = moment
			}
		}

		if len(r.files(usesPrefix)) < 2 {
			t.Fatal("the run has no second checkpoint")
		}
		for at, want := range moments {
			got := map[holding]Fingerprint{}
			for topic, uses := range r.read(r, Period{From: at, To: at}).Topics() {
				for _, u := range uses {
					key := holding{Host: u.Client.Host.String(), Topic: topic}
					_, wanted := want[key]
					if told, ok := u.ToldAt(at); ok && u.HeldAt(at) && wanted {
						got[key] = told.Route
					}
				}
			}
			equal(t, got, want)
		}
	}
}

func TestAToolHasNoUsesAndNoMisses(t *testing.T) {
	r := newRig(t)
	r.set("orders", "a")
	tool := r.connect(1)
	tool.MarkTool(r.time())
	r.ask(tool, "orders", "absent")

	reading := r.read(r, Period{})
	equal(t, sketch(reading), nil)
	equal(t, len(r.RecentMisses()), 0)
	equal(t, len(r.Versions()), 0)
	equal(t, reading.Clients[0].Tool, true)
}

func TestMissesAreCountedInRuns(t *testing.T) {
	r := newRig(t)
	c := r.connect(1)
	for range 2 {
		for range 3 {
			r.wait(time.Minute)
			r.ask(c, "ordres", projections.TemplateTopic)
			r.Save()
		}
		r.wait(time.Hour)
		r.Save()
	}
	r.ask(c, "ordres", projections.TemplateTopic)
	equal(t, len(r.RecentMisses()), 1)

	reading, err := r.Misses(t.Context(), Period{From: after(time.Hour)})
	check(t, err)
	var got []string
	for _, m := range reading.Misses {
		got = append(got, fmt.Sprintf("%s %d %s %s", m.Topic, m.Count, offset(m.First), offset(m.Last)))
	}
	slices.Sort(got)
	equal(t, got, []string{"TBW102 1 2h6m0s 2h6m0s", "TBW102 3 1h4m0s 1h6m0s", "ordres 1 2h6m0s 2h6m0s", "ordres 3 1h4m0s 1h6m0s"})
	equal(t, reading.Gaps, nil)
}

func TestLookupsGoOnDuringSavesAndQuestions(t *testing.T) {
	r := newRig(t)
	r.set("orders", "a")
	var wg sync.WaitGroup
	for host := range 4 {
		wg.Go(func() {
			for range 200 {
				c := r.connect(host % 2)
				r.ask(c, "orders", "ordres")
				c.Close(r.time())
			}
		})
	}
	for range 10 {
		r.Save()
		r.read(r, Period{From: after(0)})
		r.Versions()
	}
	wg.Wait()

	var count uint64
	for _, m := range r.RecentMisses() {
		count += m.Count
	}
	equal(t, count, 800)
}

func TestARepeatedPollAllocatesNothing(t *testing.T) {
	r := newRig(t)
	c := r.connect(1)
	body := []byte("a")
	equal(t, testing.AllocsPerRun(100, func() {
		c.Told(Answer{Topic: "orders", State: r.state, Body: body}, epoch)
		c.Told(Answer{Topic: "ordres", State: r.state}, epoch)
	}), 0)
}

func TestVersionName(t *testing.T) {
	for version, want := range map[int32]string{
		-1: "#-1", 0: "#0", 77: "3.x", 213: "4.0.0", 317: "4.5.2", 407: "4.9.7", 412: "5.0.0-SNAPSHOT", 479: "5.3.3", 513: "5.5.0", 612: "#612",
	} {
		equal(t, VersionName(version), want)
	}
}

func BenchmarkRepeatedPoll(b *testing.B) {
	for _, order := range []string{"in-turn", "at-random"} {
		b.Run(order, func(b *testing.B) {
			r := newRig(b)
			c := r.connect(1)
			body := make([]byte, 2000)
			var topics []string
			for i := range 50 {
				topics = append(topics, fmt.Sprint("payment-settlement-", i))
				c.Told(Answer{Topic: topics[i], State: r.state, Body: body}, epoch)
			}
			if order == "at-random" {
				rand.New(rand.NewPCG(1, 1)).Shuffle(len(topics), func(i, j int) { topics[i], topics[j] = topics[j], topics[i] })
			}
			later := epoch.Add(time.Minute)
			for i := 0; b.Loop(); i++ {
				c.Told(Answer{Topic: topics[i%50], State: r.state, Body: body}, later)
			}
		})
	}
}

func TestTheRecordKnowsWhenAClientHadTheAgent(t *testing.T) {
	r := newRig(t)
	r.set("orders", "a")
	// One application runs four times, for 10 s each. All runs share one record.
	for _, hasAgent := range []bool{false, true, true, false} {
		c := r.connect(1)
		r.ask(c, "orders")
		r.wait(time.Second)
		if hasAgent {
			c.MarkAgent()
		}
		r.wait(9 * time.Second)
		c.Close(r.time())
		r.Save()
	}
	r.stop()

	clients := r.read(r.dir(), Period{From: after(0), To: after(40 * time.Second)}).Clients
	equal(t, len(clients), 1)
	var had []bool
	for _, second := range []time.Duration{5, 15, 25, 35} {
		had = append(had, clients[0].HadAgent(after(second*time.Second)))
	}
	equal(t, had, []bool{false, true, true, false})
}
