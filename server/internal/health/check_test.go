package health_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/snapshots"
)

func wantTallies(t *testing.T, r health.Report, want ...string) {
	t.Helper()
	var got []string
	for _, tally := range r.Tallies {
		got = append(got, fmt.Sprint(tally.Severity, " ", tally.Code, " ", tally.Count))
		if !health.MayHave(tally.Code, tally.Severity) {
			t.Errorf("the catalog does not say that %s can be %s", tally.Code, tally.Severity)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheTopicsOfAStockBrokerRaiseNothing(t *testing.T) {
	for _, name := range []string{"103-master", "103-v4-master", "103-acting-master"} {
		recorded, err := os.ReadFile("../../remoting/testdata/frames/" + name + ".request.bin")
		if err != nil {
			t.Fatal(err)
		}
		frame, err := remoting.ReadFrame(bytes.NewReader(recorded), remoting.DefaultMaxFrame)
		if err != nil {
			t.Fatal(err)
		}
		var body remoting.Registration
		if err := body.Decode(frame.Body, 0, remoting.DefaultMaxFrame); err != nil {
			t.Fatal(err)
		}
		field := frame.Fields.Get
		c := projections.Register{Broker: event.Broker{Cluster: field("clusterName"), Name: field("brokerName"), Addr: field("brokerAddr")}}
		for _, topic := range body.Topics {
			queues := event.Queues{Read: topic.Read, Write: topic.Write, Perm: topic.Perm}
			c.Topics = append(c.Topics, projections.TopicConfig{Name: topic.Name, Queues: queues})
		}

		s := newStory(t)
		s.run("register name=other topics=x,y")
		s.do(c)
		wantTallies(t, health.Check(s.View))
		s.do(projections.Close{Brokers: []event.Broker{c.Broker}})
		wantTallies(t, health.Check(s.View), "warning broker_lost 1")
	}
}

func TestTheNodesOwnTroubles(t *testing.T) {
	s := newStory(t)
	s.run("register")
	for _, c := range []struct {
		node health.Node
		want []string
	}{
		{node: health.Node{Feed: &health.Feed{Connected: true, Lag: 10}, Peers: []health.Peer{{Addr: "p"}}, ClockAhead: time.Second}},
		{node: health.Node{NotRecording: &health.Failure{Reason: "full"}}, want: []string{"critical not_recording 1"}},
		{node: health.Node{Reload: &health.Failure{Reason: "bad"}}, want: []string{"warning reload_failed 1"}},
		{node: health.Node{ClientStore: &health.Failure{Reason: "full"}}, want: []string{"warning clients_unrecorded 1"}},
		{node: health.Node{Absence: &lifecycle.Outage{Kind: lifecycle.NodeRestored}}, want: []string{"warning not_recording 1"}},
		{node: health.Node{Feed: &health.Feed{}}, want: []string{"warning feed_behind 1"}},
		{node: health.Node{Feed: &health.Feed{Connected: true, Lag: 10_001}}, want: []string{"warning feed_behind 1"}},
		{node: health.Node{Peers: []health.Peer{{Error: "timed out"}}}, want: []string{"warning peer_unreachable 1"}},
		{node: health.Node{Peers: []health.Peer{{Differences: make([]health.Difference, 2)}}}, want: []string{"warning peer_differs 2"}},
		{node: health.Node{Disk: snapshots.Health{Trouble: errors.New("full")}}, want: []string{"warning maintenance_failing 1"}},
		{node: health.Node{LastJump: health.Jump{At: s.Now, By: -time.Hour}}, want: []string{"warning clock_jumped 1"}},
		{node: health.Node{LastJump: health.Jump{At: s.Now.Add(-2 * time.Hour), By: time.Hour}}},
		{node: health.Node{ClockAhead: time.Hour}, want: []string{"info clock_jumped 1"}},
		{node: health.Node{Absence: &lifecycle.Outage{Kind: lifecycle.NodeStopped}}, want: []string{"info node_down 1"}},
		{node: health.Node{Absence: &lifecycle.Outage{Kind: lifecycle.NodeCrashed}}, want: []string{"warning node_down 1"}},
		{node: health.Node{Absence: &lifecycle.Outage{Kind: lifecycle.NotRecording}}, want: []string{"warning not_recording 1"}},
	} {
		s.Node = c.node
		wantTallies(t, health.Check(s.View), c.want...)
	}

	s.Node = health.Node{ForgetAfter: health.DefaultForgetAfter}
	s.Memory.Missed(s.Now, "input/output error")
	wantTallies(t, health.Check(s.View), "warning history_unread 1")
	s.run("pass 25h")
	wantTallies(t, health.Check(s.View))
}

func TestTheFeedHasAMomentToConnect(t *testing.T) {
	s := newStory(t)
	s.run("register")
	s.Node.Feed = &health.Feed{Error: "connection refused"}
	wantTallies(t, health.Check(s.View), "warning feed_behind 1")
	s.Node.Feed = new(health.Feed)
	wantTallies(t, health.Check(s.View))
	s.run("pass 11s")
	wantTallies(t, health.Check(s.View), "warning feed_behind 1")
}

func TestOnlyASpareCopyMayBeRemoved(t *testing.T) {
	for kind, removable := range map[snapshots.DamageKind]bool{
		snapshots.DamageInPlace: false, snapshots.DamageLogAside: false, snapshots.DamageSnapshotAside: true,
	} {
		s := newStory(t)
		s.run("register")
		s.Node.Disk.Damage = []snapshots.Damage{{Kind: kind, File: "/d/x/f", Dir: "/d/x"}}
		f := health.Check(s.View).Findings[0]
		said := f.Text + f.Remedy
		if advised := strings.Contains(said, "remove") || strings.Contains(said, "\nrm "); advised != removable {
			t.Errorf("%s: %s", kind, said)
		}
	}
}

func TestARemedyLeavesOutACommandThatCannotBePasted(t *testing.T) {
	s := newStory(t)
	b := event.Broker{Cluster: "prod", Name: "a\nreboot", Addr: "a:10911"}
	s.do(projections.Register{Broker: b})
	s.do(projections.Close{Brokers: []event.Broker{b}})
	report := health.Check(s.View)
	wantTallies(t, report, "critical no_brokers 1", "warning broker_lost 1")
	if remedy := report.Findings[1].Remedy; strings.Contains(remedy, "\n") {
		t.Errorf("the remedy is %q", remedy)
	}
}

func TestAFloodOfMissedNamesHidesNoOlderMiss(t *testing.T) {
	s := newStory(t)
	s.run("register")
	s.run("pass 10m")
	for i := range 200 {
		s.run(fmt.Sprintf("miss topic=\x1b[2J\xff%s%d by=flood count=999 for=10s", strings.Repeat("a", i), i))
	}
	s.run("miss topic=zorders by=billing count=3 for=1m")
	report := health.Check(s.View)
	wantTallies(t, report, "warning topic_missed 201")
	if first := report.Findings[0].Subject; first != "zorders" {
		t.Errorf("the first finding is about %q", first)
	}
	for _, f := range report.Findings {
		if !utf8.ValidString(f.Subject) || len(f.Subject) > 100 || strings.Contains(f.Text+f.Remedy, "\x1b") {
			t.Fatalf("%+v", f)
		}
	}
}

func TestWhatCallersCanGrowIsBounded(t *testing.T) {
	s := newStory(t)
	s.run("register")
	for i := range 10_001 {
		b := event.Broker{Name: fmt.Sprint("b", i), Addr: fmt.Sprintf("b%d:10911", i)}
		s.Memory.Observe(event.Event{Time: s.Now, Data: &event.Closed{Removed: []event.Removal{{Broker: b}}}})
		if i < 1_100 {
			s.Memory.Observe(event.Event{Time: s.Now, Data: &event.Refused{Code: 103, Broker: b}})
		}
	}
	report := health.Check(s.View)
	wantTallies(t, report, "warning broker_lost 9001", "warning refused 1000", "warning history_unread 1")
	if len(report.Findings) != 2*health.MaxPerCode+1 || report.Tallies[0].Omitted() != 9001-health.MaxPerCode {
		t.Errorf("%d findings are listed, and %d left out", len(report.Findings), report.Tallies[0].Omitted())
	}
}

func TestACostlyWalkIsRepeatedEveryFewSeconds(t *testing.T) {
	s := newStory(t)
	s.run("register name=spare topics=x,y")
	topics := make([]projections.TopicConfig, 2_000)
	for i := range topics {
		topics[i] = projections.TopicConfig{Name: fmt.Sprint("t", i), Queues: event.Queues{Read: 4, Write: 4, Perm: 6}}
	}
	for i := range 101 {
		b := event.Broker{Name: fmt.Sprint("b", i), Addr: fmt.Sprintf("b%d:10911", i)}
		s.do(projections.Register{Broker: b, Topics: topics})
		s.do(projections.Close{Brokers: []event.Broker{b}})
	}
	wantUnrouted := func(want int) {
		t.Helper()
		report := health.Check(s.View)
		wantTallies(t, report, "warning broker_lost 101", "warning topic_unrouted 1")
		if got := report.Findings[health.MaxPerCode].TopicCount; got != want {
			t.Errorf("%d topics have no route, want %d", got, want)
		}
	}
	wantUnrouted(2000)
	s.run("register name=spare topics=t0,t1")
	wantUnrouted(2000)
	s.run("pass 6s")
	wantUnrouted(1998)
	s.run("register name=another topics=t2,t3")
	wantUnrouted(1996)
}

// BenchmarkCheck judges 1,000 groups and 100,000 topics, each topic on 2 to 30 random groups.
func BenchmarkCheck(b *testing.B) {
	const groups = 1000
	random := rand.New(rand.NewPCG(1, 2))
	registrations := make([]projections.Register, groups)
	for i := range registrations {
		registrations[i].Broker = event.Broker{Cluster: "prod", Name: fmt.Sprint("broker-", i), Addr: fmt.Sprintf("host-%d:10911", i)}
	}
	for i := range 100_000 {
		name := fmt.Sprintf("topic-%06d", i)
		for range 2 + random.IntN(29) {
			queues := 1 + random.Int32N(16)
			r := &registrations[random.IntN(groups)]
			if len(r.Topics) == 0 || r.Topics[len(r.Topics)-1].Name != name {
				r.Topics = append(r.Topics, projections.TopicConfig{Name: name, Queues: event.Queues{Read: queues, Write: queues, Perm: 6}})
			}
		}
	}
	s := newStory(b)
	for _, r := range registrations {
		s.do(r)
	}

	left := registrations
	for _, lost := range []int{0, 300, groups} {
		for _, r := range slices.Clone(left[:lost-(groups-len(left))]) {
			s.do(projections.Close{Brokers: []event.Broker{r.Broker}})
			left = left[1:]
		}
		b.Run(fmt.Sprintf("lost=%d/changed", lost), func(b *testing.B) {
			for b.Loop() {
				s.Now = s.Now.Add(6 * time.Second)
				s.Node.Listening = s.Now
				s.do(projections.PutKV{Namespace: "n", Key: "k"})
				health.Check(s.View)
			}
		})
		b.Run(fmt.Sprintf("lost=%d/unchanged", lost), func(b *testing.B) {
			for b.Loop() {
				health.Check(s.View)
			}
		})
	}
}
