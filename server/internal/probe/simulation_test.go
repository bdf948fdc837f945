package probe

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

const (
	period   = 6 * time.Second
	interval = period / probesPerPeriod
	tick     = period / judgementsPerPeriod
)

type fault int

const (
	healthy fault = iota
	frozen        // it answers what waits for it as soon as it wakes
	cutOff        // it answers only a probe that is sent after the cut has ended
	busy
	full
	closed
)

// simulated is a broker, with the part of a worker that decides when an outcome is reported.
type simulated struct {
	event.Broker
	topics []projections.TopicConfig
	fault  fault
	since  time.Duration // of the fault, or of its health
	until  time.Duration

	nextProbe time.Duration
	waiting   bool
	lost      bool // the probe that waits will never arrive
}

// simulation is a node on virtual time. Its own pauses do not show, because its clock skips them.
type simulation struct {
	t        *testing.T
	settings Settings
	rules    *rules
	state    *projections.State
	brokers  []*simulated
	now      time.Duration
	started  time.Duration

	suspicions, withholdings int
}

// newSimulation spreads topics at random over the masters of each cluster. Every master has the topic "all-CLUSTER".
func newSimulation(t *testing.T, r *rand.Rand, clusterSizes ...int) *simulation {
	s := &simulation{t: t, state: projections.Empty(), settings: Settings{SuspectAfter: period, MaxProbed: 100}}
	for c, size := range clusterSizes {
		for range size {
			n := len(s.brokers)
			b := &simulated{Broker: event.Broker{Cluster: fmt.Sprint("c", c), Name: fmt.Sprint("b", n), Addr: fmt.Sprintf("127.0.1.%d:1", n)}}
			for _, topic := range []string{"all-" + b.Cluster, fmt.Sprint("t", r.IntN(4)), fmt.Sprint("u", r.IntN(4))} {
				b.topics = append(b.topics, projections.TopicConfig{Name: topic, Queues: event.Queues{Read: 4, Write: 4, Perm: 6}})
			}
			b.nextProbe = time.Duration(r.IntN(5)) * tick
			s.brokers = append(s.brokers, b)
			s.register(b)
		}
	}
	s.restart()
	s.run(2 * interval)
	return s
}

func (s *simulation) register(b *simulated) {
	s.do(projections.Register{Broker: b.Broker, Topics: b.topics, Lease: event.Lease{From: "127.0.0.1"}})
}

func (s *simulation) restart() {
	s.state = projections.Restore(s.state.Tables())
	var answered []event.Broker
	if s.rules != nil {
		answered = s.rules.answeredMasters()
	}
	s.rules = newRules(s.settings, answered)
	s.rules.follow(s.state, s.now)
	s.started = s.now
	for _, b := range s.brokers {
		b.waiting = false
		b.nextProbe = min(b.nextProbe, s.now+interval)
	}
}

func (s *simulation) do(c projections.Command) {
	for _, data := range projections.Decide(s.state, c) {
		s.state = projections.Apply(s.state, event.Event{Data: data})
		if d, ok := data.(*event.Suspected); ok {
			s.withholdings += len(d.Topics.Writes)
			if !d.Revised {
				s.suspicions++
			}
		}
		for topic, row := range s.state.Topics("") {
			if !slices.ContainsFunc(slices.Collect(row.All()), func(e event.Entry) bool { return e.Perm&event.PermWrite != 0 }) {
				s.t.Fatalf("at %v: %s is unwritable after %+v", s.now, topic, data)
			}
		}
	}
	if s.rules != nil {
		s.rules.follow(s.state, s.now)
	}
}

func (s *simulation) hurt(b *simulated, f fault, d time.Duration) {
	if b.fault == healthy {
		b.since = s.now
	}
	b.fault = f
	b.until = s.now + d
}

func (s *simulation) run(d time.Duration) {
	for end := s.now + d; s.now < end; {
		s.now += tick
		for _, b := range s.brokers {
			if b.fault != healthy && s.now >= b.until {
				b.fault = healthy
				b.since = s.now
			}
			s.probe(b)
		}
		for _, c := range s.rules.judge(s.state, s.now, time.Unix(1, 0).Add(s.now)) {
			s.do(c)
		}
	}
}

func (s *simulation) probe(b *simulated) {
	m := s.rules.masters[b.Broker]
	if m == nil {
		return
	}
	wait := answerIntervals * interval
	if b.waiting && s.now >= b.nextProbe {
		if b.fault == frozen {
			wait = frozenIntervals * interval
		}
		b.waiting = false
		s.rules.report(m, outcome{cause: causeSilent}, s.now)
	}
	if !b.waiting && s.now >= b.nextProbe {
		b.waiting = true
		b.lost = false
		b.nextProbe = s.now + wait
	}
	b.lost = b.lost || b.fault == cutOff
	if !b.waiting || b.lost || b.fault == frozen || b.fault == cutOff {
		return
	}
	b.waiting = false
	b.nextProbe = s.now + interval
	outcomes := map[fault]outcome{
		busy:   {cause: "busy", busy: true},
		full:   {cause: "its disk is full", fault: event.FaultStore},
		closed: {cause: "connection refused", portClosed: true},
	}
	s.rules.report(m, outcomes[b.fault], s.now)
}

func (s *simulation) suspect(b *simulated) bool {
	_, suspect := s.state.Suspicion(b.Name)
	return suspect
}

func (s *simulation) withheld(b *simulated) bool {
	entry, _ := s.state.Entries("all-" + b.Cluster).Find(b.Name)
	return entry.Withheld
}

// timeUntil runs until done, and fails after five minutes.
func (s *simulation) timeUntil(done func() bool) time.Duration {
	s.t.Helper()
	start := s.now
	for !done() {
		if s.now-start > 5*time.Minute {
			s.t.Fatal("it did not happen in five minutes")
		}
		s.run(tick)
	}
	return s.now - start
}

func seeded(t *testing.T, seeds uint64, test func(t *testing.T, r *rand.Rand)) {
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 14))) })
	}
}

func upTo(r *rand.Rand, d time.Duration) time.Duration { return time.Duration(r.Int64N(int64(d))) }

// Every event is checked for an unwritable topic in simulation.do.
func TestSuspicionNeverLeavesATopicUnwritableNorOutlastsItsCause(t *testing.T) {
	const longestEnd = (frozenIntervals+goodAnswersToClear)*interval + longestProbation
	suspicions := 0
	seeded(t, 40, func(t *testing.T, r *rand.Rand) {
		s := newSimulation(t, r, 2+r.IntN(5), 1+r.IntN(3))
		for range 150 {
			b := s.brokers[r.IntN(len(s.brokers))]
			switch r.IntN(12) {
			case 0:
				s.settings.Observe = r.IntN(4) == 0
				s.restart()
			case 1:
				s.do(projections.Unregister{Broker: b.Broker})
			case 2, 3:
				s.register(b)
			case 4:
				length := upTo(r, 40*time.Second)
				for _, each := range s.brokers {
					s.hurt(each, cutOff, length)
				}
			case 5, 6, 7:
				s.hurt(b, fault(1+r.IntN(5)), upTo(r, time.Minute))
			}
			s.run(upTo(r, 25*time.Second))

			for _, b := range s.brokers {
				if b.fault == healthy && s.now-max(b.since, s.started) > longestEnd && s.suspect(b) {
					t.Fatalf("at %v: %s is still suspect, though healthy since %v", s.now, b.Name, b.since)
				}
				if s.settings.Observe && s.state.Group(b.Name) != nil && s.state.Group(b.Name).WithheldTopics() > 0 {
					t.Fatalf("at %v: %s is withheld by a node that only observes", s.now, b.Name)
				}
			}
		}
		suspicions += s.suspicions
	})
	if suspicions < 500 {
		t.Errorf("the schedules made only %d suspicions", suspicions)
	}
}

func TestALoneFaultIsWithheldInTime(t *testing.T) {
	seeded(t, 30, func(t *testing.T, r *rand.Rand) {
		s := newSimulation(t, r, 2+r.IntN(5))
		s.run(upTo(r, 5*time.Second))
		s.hurt(s.brokers[0], fault(1+r.IntN(3)), time.Hour)
		if took := s.timeUntil(func() bool { return s.withheld(s.brokers[0]) }); took < period-interval || took > period+tick {
			t.Errorf("it took %v", took)
		}

		// Another master's short pause is no majority, and neither is our restart.
		s.hurt(s.brokers[1], frozen, 4*time.Second)
		s.run(10 * time.Second)
		s.restart()
		s.run(20 * time.Second)
		if s.withholdings != 1 {
			t.Errorf("routes changed %d times", s.withholdings)
		}
	})
}

func TestShortPausesRaiseNoSuspicion(t *testing.T) {
	seeded(t, 10, func(t *testing.T, r *rand.Rand) {
		s := newSimulation(t, r, 3)
		for range 200 {
			if b := s.brokers[r.IntN(3)]; b.fault == healthy && s.now-b.since > interval {
				s.hurt(b, []fault{frozen, busy}[r.IntN(2)], 3*time.Second)
			}
			s.run(upTo(r, 4*time.Second))
		}
		if s.suspicions > 0 {
			t.Errorf("%d suspicions", s.suspicions)
		}
	})
}

func TestANodeThatIsCutOffChangesNoRoute(t *testing.T) {
	seeded(t, 200, func(t *testing.T, r *rand.Rand) {
		s := newSimulation(t, r, 2+r.IntN(6))
		length := upTo(r, 20*time.Second)
		for _, b := range s.brokers {
			s.hurt(b, cutOff, length+upTo(r, interval))
		}
		s.run(upTo(r, 25*time.Second))
		if r.IntN(2) == 0 {
			s.restart()
		}
		s.run(time.Minute)
		if left := slices.Collect(s.state.Suspicions()); s.withholdings > 0 || len(left) > 0 {
			t.Errorf("after a cut of %v, routes changed %d times, and these are suspect: %v", length, s.withholdings, left)
		}
	})
}

func TestAMasterThatStaysSilentAfterTheMajorityIsWithheld(t *testing.T) {
	s := newSimulation(t, rand.New(rand.NewPCG(1, 1)), 3)
	s.hurt(s.brokers[0], frozen, time.Hour)
	s.hurt(s.brokers[1], frozen, 20*time.Second)
	s.run(15 * time.Second)
	if got := s.rules.status(s.now, time.Now()).Majorities; len(got) != 1 || got[0].Failing != 2 || got[0].Masters != 3 || s.withholdings > 0 {
		t.Fatalf("majorities %+v, and routes changed %d times", got, s.withholdings)
	}
	if took := s.timeUntil(func() bool { return s.withheld(s.brokers[0]) }); took > 5*time.Second+period+tick {
		t.Errorf("it took %v", took)
	}
}

func TestEachRelapseLengthensTheWait(t *testing.T) {
	s := newSimulation(t, rand.New(rand.NewPCG(1, 1)), 3)
	b := s.brokers[0]
	wait := func() time.Duration {
		s.hurt(b, frozen, 10*time.Second)
		s.run(10 * time.Second)
		return s.timeUntil(func() bool { return !s.suspect(b) }).Round(time.Second)
	}
	var waits []time.Duration
	for range 7 {
		waits = append(waits, wait()/time.Second)
	}
	s.run(relapseWindow)
	waits = append(waits, wait()/time.Second)
	if want := []time.Duration{2, 6, 12, 24, 48, 60, 60, 2}; !slices.Equal(waits, want) {
		t.Errorf("the waits are %d s, want %d s", waits, want)
	}
}

func TestTheLimitOnProbedMastersIsReported(t *testing.T) {
	s := newSimulation(t, rand.New(rand.NewPCG(1, 1)), 3)
	s.settings.MaxProbed = 2
	s.restart()
	if got := s.rules.status(s.now, time.Now()).Unprobed; len(got) != 1 || got[0].Reason != TooMany {
		t.Fatalf("unprobed: %+v", got)
	}
	s.do(projections.Unregister{Broker: s.brokers[0].Broker})
	if got := s.rules.status(s.now, time.Now()).Unprobed; len(got) != 0 {
		t.Errorf("unprobed, with room for all: %+v", got)
	}
}

func TestADrainedMasterMayCloseItsPortLongBeforeItLeaves(t *testing.T) {
	s := newSimulation(t, rand.New(rand.NewPCG(1, 1)), 5)
	drained, other := s.brokers[0], s.brokers[1]
	spare := s.brokers[2]
	s.do(projections.Register{
		Broker: spare.Broker, Topics: drained.topics,
		Lease: event.Lease{From: "127.0.0.1", DataVersion: event.DataVersion{Counter: 1}},
	})
	s.do(projections.Drain{Group: drained.Name, Force: true})
	s.hurt(drained, closed, time.Hour)
	s.hurt(other, closed, time.Hour)
	s.run(20 * time.Second)
	if s.suspect(drained) || !s.suspect(other) {
		t.Errorf("suspect: the drained master %v, the other %v", s.suspect(drained), s.suspect(other))
	}
}

func TestAMasterThatRefusedSendsAndThenHangsIsCalledSo(t *testing.T) {
	s := newSimulation(t, rand.New(rand.NewPCG(1, 1)), 3)
	b := s.brokers[0]
	for _, c := range []struct {
		fault fault
		want  event.SendFault
	}{{fault: full, want: event.FaultStore}, {fault: frozen}, {fault: full, want: event.FaultStore}} {
		s.hurt(b, c.fault, time.Hour)
		s.run(20 * time.Second)
		got, _ := s.state.Suspicion(b.Name)
		if got.SendFault != c.want || (got.Cause == causeSilent) != (c.want == "") || !s.withheld(b) {
			t.Errorf("got %+v, want the fault %q", got, c.want)
		}
	}
}
