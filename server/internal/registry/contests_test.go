package registry

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/probe"
)

// program is a broker named "a", with a connection of its own.
type program struct {
	*link
	projections.Register
}

func (n *node) program(addr string, liveness probe.Liveness, topics ...string) *program {
	p := &program{link: n.connect(), Register: registration("a", slices.Concat([]string{"T", "U"}, topics)...)}
	p.Broker.Addr = addr
	n.probes.Store(addr, liveness)
	return p
}

// register checks how long the answer took, and whose address it names if it is a refusal.
func (p *program) register(wantSitting string, wantWait time.Duration) {
	p.n.t.Helper()
	start := time.Now()
	res := p.do(p.Register)
	sitting := ""
	if refused, ok := res.Event.(*event.Refused); ok {
		sitting = refused.Sitting
		if !strings.Contains(refused.Reason, sitting) || sitting == "" {
			p.n.t.Errorf("the refusal is %+v", refused)
		}
	}
	if sitting != wantSitting || time.Since(start) != wantWait || res.Err != nil {
		p.n.t.Errorf("%s was kept out by %q after %v (%v), want %q after %v",
			p.Broker.Addr, sitting, time.Since(start), res.Err, wantSitting, wantWait)
	}
}

// wantGroup compares the members of "a", and then its namesakes. A proven one has a "!".
func (n *node) wantGroup(want string) {
	n.t.Helper()
	synctest.Wait()
	var parts []string
	for live := range n.State().Brokers() {
		parts = append(parts, fmt.Sprintf("%d=%s", live.ID, live.Addr))
	}
	for contest := range n.State().Contests() {
		parts = append(parts, "out="+contest.Namesake.Addr+map[bool]string{true: "!"}[contest.Proven])
	}
	if got := strings.Join(parts, " "); got != want {
		n.t.Errorf("the group is %q, want %q", got, want)
	}
}

// contest starts with a master and a namesake that has the topic V too.
func (n *node) contest(proven bool) (master, namesake *program) {
	master = n.program("old", probe.Answers)
	namesake = n.program("new", probe.Answers, "V")
	master.register("", 0)
	namesake.register("old", 0)
	if proven {
		master.register("", 0)
	}
	return master, namesake
}

// keepRegistering lets time pass, with a refused registration every 30 s.
func (p *program) keepRegistering(d time.Duration, sitting string) {
	p.n.t.Helper()
	for range d / (30 * time.Second) {
		time.Sleep(30 * time.Second)
		p.register(sitting, 0)
	}
}

func TestANamesakeChangesNoTable(t *testing.T) {
	for name, leave := range map[string]func(master, namesake *program){
		"goodbye": func(_, p *program) { p.do(projections.Unregister{Broker: p.Broker}) },
		"close":   func(_, p *program) { p.close() },
		"silence": func(master, _ *program) { master.keepRegistering(150*time.Second, "") },
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, n *node) {
				master, namesake := n.contest(false)
				queues := projections.GroupQueues{Group: "a", Queues: namesake.Topics[0].Queues}
				namesake.do(projections.RegisterTopic{Topic: "W", Queues: []projections.GroupQueues{queues}})
				n.wantGroup("0=old out=new")
				n.wantRoutes("a:T a:U")
				if master.pings.Load() != 0 {
					t.Error("a master that answers its probe was made to log an error")
				}

				leave(master, namesake)
				n.wantGroup("0=old")
				n.wantRoutes("a:T a:U")
			})
		})
	}
}

func TestAnElectionWinsAtOnce(t *testing.T) {
	for name, prepare := range map[string]func(n *node, winner *program){
		"a higher stateVersion": func(_ *node, winner *program) { winner.Lease.DataVersion.StateVersion = 1 },
		"a slave": func(_ *node, winner *program) {
			winner.Broker.ID = 1
			winner.register("", 0)
			winner.link = winner.n.connect()
		},
		"a candidate that another pushed out": func(n *node, winner *program) {
			other := n.program("other", probe.Answers)
			for _, candidate := range []*program{winner, other} {
				candidate.Broker.ID = -1
				candidate.register("", 0)
			}
			other.close()
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(_ *testing.T, n *node) {
				n.program("old", probe.Answers).register("", 0)
				winner := n.program("new", probe.Answers)
				prepare(n, winner)
				winner.Broker.ID = 0
				winner.register("", 0)
				n.wantGroup("0=new")
			})
		})
	}
}

func TestAMasterThatMayNotBeDialledIsAskedOnItsConnection(t *testing.T) {
	for _, liveness := range []probe.Liveness{probe.CannotTell, probe.DoesNotAnswer} {
		inBubble(t, func(_ *testing.T, n *node) {
			master := n.program("old", liveness)
			master.answers.Store(true)
			master.register("", 0)
			wait := map[probe.Liveness]time.Duration{probe.DoesNotAnswer: probeHeadStart}[liveness]
			n.program("new", probe.Answers).register("old", wait)
		})
	}
}

func TestAPausedMasterTakesItsPlaceBackOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		master := n.program("old", probe.DoesNotAnswer)
		master.register("", 0)
		first, _ := n.State().Broker("c", "old")
		newcomer := n.program("new", probe.Answers)
		newcomer.register("", answerWithin)
		n.wantGroup("0=new")
		if n.Outage() != nil {
			t.Errorf("the wait counted as the disk's: %v", n.Outage())
		}

		master.register("", 0)
		n.wantGroup("0=old out=new!")
		newcomer.register("old", 0)
		if again, _ := n.State().Broker("c", "old"); !again.FirstSeen.Equal(first.FirstSeen) {
			t.Errorf("it was first seen at %v, and now at %v", first.FirstSeen, again.FirstSeen)
		}
	})
}

func TestAReplacedMasterThatWasRestartedIsANamesake(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *node) {
		n.program("old", probe.DoesNotAnswer).register("", 0)
		n.program("new", probe.Answers).register("", answerWithin)
		n.program("old", probe.Answers).register("new", 0)
	})
}

func TestARecoveredMasterThatCannotBeAskedTakesItsPlaceBack(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *node) {
		n.program("old", probe.CannotTell).register("", 0)
		n.restart()
		n.program("new", probe.Answers).register("", 0)
		n.program("old", probe.CannotTell).register("", 0)
		n.wantGroup("0=old out=new!")
	})
}

func TestAContestSurvivesARestart(t *testing.T) {
	for _, proven := range []bool{false, true} {
		inBubble(t, func(_ *testing.T, n *node) {
			n.contest(proven)
			n.restart()
			n.probes.Store("old", probe.CannotTell)
			n.program("new", probe.Answers).register("old", 0)
		})
	}
}

func TestAPodThatOverlapsGetsThePlaceWithoutRegisteringAgain(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *node) {
		master, namesake := n.contest(false)
		namesake.Topics = registration("a", "W").Topics // another piece of its table
		namesake.register("old", 0)
		master.do(projections.Unregister{Broker: master.Broker})
		n.wantGroup("0=new")
		n.wantRoutes("a:T a:U a:V a:W")
		namesake.close()
		n.wantGroup("")
	})
}

func TestAMasterThatLostOnlyItsConnectionKeepsItsPlaceWhileItAnswers(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *node) {
		master, namesake := n.contest(false)
		master.close()
		time.Sleep(10*time.Second + time.Millisecond)
		namesake.register("old", 0)
		n.wantGroup("out=new")

		n.probes.Store("old", probe.DoesNotAnswer)
		time.Sleep(answerCountsFor + reviewEvery + answerWithin)
		n.wantGroup("0=new")
	})
}

func TestANewcomerDoesNotSlipInWhileAMasterReconnects(t *testing.T) {
	for liveness, want := range map[probe.Liveness]string{probe.Answers: "out=new", probe.DoesNotAnswer: "0=new"} {
		inBubble(t, func(_ *testing.T, n *node) {
			master := n.program("old", liveness)
			master.register("", 0)
			master.close()
			newcomer := n.program("new", probe.Answers)
			newcomer.do(newcomer.Register)
			n.wantGroup(want)

			again := n.program("old", probe.Answers)
			again.do(again.Register)
			n.wantGroup(map[string]string{"out=new": "0=old out=new!", "0=new": "0=new out=old"}[want])
		})
	}
}

func TestAProvenNamesakeWaitsWhileTheMasterRestarts(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *node) {
		master, namesake := n.contest(true)
		master.do(projections.Unregister{Broker: master.Broker})
		namesake.keepRegistering(4*time.Minute, "old")
		n.wantGroup("out=new!")

		moved := n.program("moved", probe.Answers)
		moved.register("", 0)
		n.wantGroup("0=moved out=new!")
		moved.close()
		namesake.keepRegistering(projections.PlaceKeptFor-30*time.Second, "moved")
		time.Sleep(30*time.Second + reviewEvery)
		n.wantGroup("0=new")
		n.wantRoutes("a:T a:U a:V")
	})
}

func TestRetiringHandsOverOnlyThePlaceOfAMasterThatHasGone(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *node) {
		master, _ := n.contest(true)
		retire := func(value string) {
			<-n.connect().send(projections.PutKV{Namespace: projections.RetiredNamespace, Key: "a", Value: value}, true)
		}
		retire("1")
		n.wantGroup("0=old out=new")
		if !master.do(projections.Heartbeat{Holder: projections.HolderOf(master.Broker)}).MustRegister {
			t.Error("a master that sends only heartbeats is not asked for proof")
		}
		master.register("", 0)
		master.close()
		n.wantGroup("out=new!")

		retire("2")
		n.wantGroup("0=new")
	})
}

func TestAnotherClustersBrokerIsANamesakeAtAnyID(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *node) {
		n.program("old", probe.Answers).register("", 0)
		foreign := n.program("foreign", probe.Answers)
		foreign.Broker.Cluster = "test"
		foreign.Broker.ID = 1
		foreign.Lease.DataVersion.StateVersion = 9
		foreign.register("old", 0)

		for _, addr := range []string{"slave", "twin"} {
			slave := n.program(addr, probe.Answers)
			slave.Broker.ID = 1
			slave.register("", 0)
		}
		n.wantGroup("0=old 1=twin out=foreign")
	})
}

func TestANamesakeThatBecomesASlaveIsAdmitted(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *node) {
		_, namesake := n.contest(true)
		namesake.Broker.ID = 1
		namesake.register("", 0)
		n.wantGroup("0=old 1=new")
	})
}

func TestAWaitingRegistrationEndsWithItsConnectionOrTheNode(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		n.program("old", probe.DoesNotAnswer).register("", 0)
		for _, end := range []func(*program){(*program).close, func(*program) { n.restart() }} {
			newcomer := n.program("new", probe.Answers)
			answer := newcomer.send(newcomer.Register, false)
			time.Sleep(time.Second)
			end(newcomer)
			if res := <-answer; res.Err == nil {
				t.Errorf("it was answered with %+v", res)
			}
			time.Sleep(answerWithin)
			n.wantGroup("0=old")
		}
	})
}

func TestTheNamesakesOfOneNameAreLimited(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		n.program("old", probe.Answers).register("", 0)
		for i := range 2 * maxClaimsPerName {
			n.program(fmt.Sprint("new", i), probe.Answers).register("old", 0)
		}
		if got := len(n.State().ContestsOver("a")); got != maxClaimsPerName {
			t.Errorf("%d contests", got)
		}
	})
}
