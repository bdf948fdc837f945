package registry

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/probe"
)

// An acting-master broker asks for a 10 s lease, beats each second and registers each 30 s.
func TestHeartbeatsKeepAContest(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		master := n.program("old", probe.Answers)
		namesake := n.program("new", probe.Answers)
		namesake.Lease.TimeoutMillis = 10_000
		master.register("", 0)
		namesake.register("old", 0)
		master.register("", 0)
		n.wantGroup("0=old out=new!")
		master.do(projections.Unregister{Broker: master.Broker})
		for range 30 {
			time.Sleep(time.Second)
			namesake.do(projections.Heartbeat{Holder: projections.HolderOf(namesake.Broker), Name: "a"})
		}
		namesake.do(namesake.Register)
		master.link = n.connect()
		master.do(master.Register)
		n.wantGroup("0=old out=new!")
	})
}

func TestAProvenNamesakeGainsNothingByReconnecting(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		master, namesake := n.contest(true)
		master.do(projections.Unregister{Broker: master.Broker})
		namesake.close()
		time.Sleep(time.Second)
		namesake.link = n.connect()
		namesake.do(namesake.Register)
		master.link = n.connect()
		master.do(master.Register)
		n.wantGroup("0=old out=new!")
	})
}

func TestALowerStateVersionIsANamesakeToo(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		master := n.program("old", probe.Answers)
		master.Lease.DataVersion.StateVersion = 3
		master.register("", 0)
		namesake := n.program("new", probe.Answers, "V")
		namesake.do(namesake.Register)
		master.close()
		namesake.do(namesake.Register)
		n.wantGroup("out=new")
	})
}

func TestAnElectionWinsAKeptPlace(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		master, namesake := n.contest(true)
		master.close()
		namesake.Lease.DataVersion.StateVersion = 1
		namesake.register("", 0)
	})
}

func TestAPlaceIsKeptFromAnotherCluster(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		master, _ := n.contest(true)
		master.do(projections.Unregister{Broker: master.Broker})
		foreign := n.program("foreign", probe.Answers)
		foreign.Broker.Cluster = "test"
		foreign.Broker.ID = 1
		foreign.do(foreign.Register)
		master.link = n.connect()
		master.register("", 0)
	})
}

func TestANamesakeAddsNoTopicAfterOurRestart(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		_, namesake := n.contest(true)
		n.restart()
		queues := projections.GroupQueues{Group: "a", Queues: namesake.Topics[0].Queues}
		n.connect().do(projections.RegisterTopic{Topic: "W", Queues: []projections.GroupQueues{queues}})
		n.wantRoutes("a:T a:U")
	})
}

func TestAskingDoesNotSpin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int32
		n := &node{t: t, disk: new(disk)}
		n.Registry = Start(Config{
			Store: n.disk, State: projections.Empty(), Clock: bubbleClock{time.Now()}, Logger: slog.New(slog.DiscardHandler),
			BrokerTimeout: 120 * time.Second, ScanInterval: 10 * time.Second, SweepAfter: 150 * time.Second,
			OnChange: func(Change) {}, OnCommit: func(time.Duration) {},
			Probe: func(context.Context, event.Live) probe.Liveness {
				asked.Add(1)
				time.Sleep(time.Millisecond)
				return probe.Answers
			},
		})
		defer n.Close()
		if err := n.Do(t.Context(), projections.Start{Configured: event.DefaultSwitches()}); err != nil {
			t.Fatal(err)
		}
		master := n.program("old", probe.Answers)
		slave := n.program("slave", probe.Answers)
		slave.Broker.ID = 1
		namesake := n.program("new", probe.Answers)
		for _, p := range []*program{master, slave, namesake} {
			p.do(p.Register)
		}
		time.Sleep(3 * time.Second)
		// While the master is asked again, the slave is elected and loses its connection.
		namesake.send(namesake.Register, false)
		synctest.Wait()
		slave.Broker.ID = 0
		slave.do(slave.Register)
		namesake.send(namesake.Register, false)
		synctest.Wait()
		slave.close()
		time.Sleep(10 * time.Second)
		if asked.Load() > 50 {
			t.Errorf("%d probes in 13 s", asked.Load())
		}
	})
}

func TestAMasterThatReturnsIsNotGivenItsSuccessorsTopics(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		master := n.program("old", probe.DoesNotAnswer)
		master.register("", 0)
		newcomer := n.program("new", probe.Answers, "V")
		newcomer.register("", answerWithin)
		master.register("", 0)
		n.wantRoutes("a:T a:U")
	})
}

func TestEveryClaimIsAnsweredAndEveryContestEnds(t *testing.T) {
	for seed := range int64(60) {
		inBubble(t, func(t *testing.T, n *node) {
			r := rand.New(rand.NewSource(seed))
			var ps []*program
			for i := range 4 {
				ps = append(ps, n.program(fmt.Sprint("p", i), probe.Answers))
			}
			ps[3].Broker.Cluster = "test"
			var answers []<-chan Result
			for step := range 150 {
				p := ps[r.Intn(4)]
				switch r.Intn(14) {
				case 0:
					p.close()
					p.link = n.connect()
				case 1:
					answers = append(answers, p.send(projections.Unregister{Broker: p.Broker}, false))
				case 2:
					n.probes.Store(p.Broker.Addr, []probe.Liveness{probe.Answers, probe.CannotTell, probe.DoesNotAnswer}[r.Intn(3)])
				case 3:
					p.Broker.ID = []int64{0, 0, 0, 1, -1}[r.Intn(5)]
				case 4:
					time.Sleep(time.Duration(r.Intn(3000)) * time.Millisecond)
				case 5:
					time.Sleep(time.Duration(r.Intn(70)) * time.Second)
				case 6:
					if r.Intn(4) == 0 {
						n.restart()
						for _, q := range ps {
							q.link = n.connect()
						}
					}
				case 7:
					retire := projections.PutKV{Namespace: projections.RetiredNamespace, Key: "a", Value: fmt.Sprint(step)}
					answers = append(answers, n.connect().send(retire, true))
				case 8:
					n.Disconnect(p.conn, event.Caller{}, event.ReasonClosed, true)
					p.link = n.connect()
				default:
					answers = append(answers, p.send(p.Register, false))
				}
				if r.Intn(2) == 0 {
					synctest.Wait()
				}
				for _, q := range ps {
					for len(q.hungUp) > 0 {
						<-q.hungUp
					}
				}
			}
			time.Sleep(10 * time.Minute)
			for _, a := range answers {
				if len(a) == 0 {
					t.Errorf("seed %d: no answer", seed)
				}
			}
			n.wantGroup("")
		})
	}
}
