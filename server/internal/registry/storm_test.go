package registry

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

func largeBody(name string) projections.Register {
	var topics []string
	for i := range largeRegistration {
		topics = append(topics, fmt.Sprint("topic-", i))
	}
	return registration(name, topics...)
}

// sendSlow sends a request that costs the writer the given time.
func (l *link) sendSlow(c projections.Command, cost time.Duration) <-chan Result {
	done := make(chan Result, 1)
	l.n.Submit(Request{
		Command: c,
		Conn:    l.conn,
		Applied: func(Result) { time.Sleep(cost) },
		Done:    func(r Result) { done <- r },
	})
	return done
}

// sendCrowd queues large registrations that keep the writer busy for 10 s, and returns the last one's result.
func (n *node) sendCrowd() (last <-chan Result) {
	for i := range 100 {
		last = n.connect().sendSlow(largeBody(fmt.Sprint("crowd-", i)), 100*time.Millisecond)
	}
	return last
}

func (n *node) routed(name string) bool {
	synctest.Wait()
	return n.State().Group(name) != nil
}

func leased(c projections.Register, length time.Duration) projections.Register {
	c.Lease.TimeoutMillis = length.Milliseconds()
	return c
}

func TestNothingSmallWaitsBehindACrowdOfRegistrations(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		beating, closing, busy := n.connect(), n.connect(), n.connect()
		beating.do(registration("beating", "T", "U"))
		closing.do(registration("closing", "T", "U"))
		busy.do(registration("busy", "T", "U"))

		last := n.sendCrowd()
		start := time.Now()
		closing.close()
		busy.send(largeBody("busy"), false)
		busy.close()
		beating.do(heartbeat("beating"))
		beating.do(registration("beating", "new"))
		time.Sleep(200 * time.Millisecond)
		if took := time.Since(start); took > time.Second || n.routed("closing") || n.routed("busy") {
			t.Errorf("after %v, closing is routed: %v, busy: %v", took, n.routed("closing"), n.routed("busy"))
		}
		if !n.routed("crowd-0") || len(last) > 0 {
			t.Error("the crowd must be served bit by bit")
		}
		<-last
	})
}

func TestARequestThatIsPutOffKeepsItsLeaseAndItsOrder(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		old, l := n.connect(), n.connect()
		old.do(leased(largeBody("a"), 2*time.Second))

		n.sendCrowd()
		registered := l.send(leased(largeBody("a"), 2*time.Second), false)
		old.close()
		var beats []<-chan Result
		for len(registered) == 0 {
			beats = append(beats, l.send(heartbeat("a"), false))
			time.Sleep(time.Second)
		}
		if (<-beats[0]).MustRegister {
			t.Error("a heartbeat passed its connection's registration")
		}
		if gone := slices.Concat(n.disk.logged(event.BrokerExpired), n.disk.logged(event.ChannelClosed)); len(gone) > 0 {
			t.Errorf("removed a live broker: %+v", gone[0].Data)
		}
		if len(n.disk.logged(event.NodeRebased)) > 0 || n.Outage() != nil {
			t.Error("took the crowd for a stalled disk")
		}
	})
}

func TestALeaseStandsStillWhileWeDoNotRead(t *testing.T) {
	for _, reconnected := range []bool{false, true} {
		inBubble(t, func(t *testing.T, n *node) {
			l, c := n.connect(), leased(registration("a", "T", "U"), 10*time.Second)
			l.do(c)
			var sender BrokerKey
			if reconnected {
				n.restart()
				l = n.connect()
				sender = keyOf(c.Broker)
			}

			time.Sleep(4 * time.Second)
			n.Pause(l.conn, sender)
			time.Sleep(time.Minute)
			n.Resume(l.conn)
			time.Sleep(5 * time.Second)
			n.wantRoutes("a:T a:U")
			time.Sleep(2 * time.Second)
			n.wantRoutes("")
		})
	}
}

func TestWaitingFramesCannotKeepADeadBrokerForEver(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		c := leased(registration("a", "T", "U"), 10*time.Second)
		n.connect().do(c)
		start := time.Now()
		for n.routed("a") && time.Since(start) < time.Hour {
			stranger := n.connect()
			n.Pause(stranger.conn, keyOf(c.Broker))
			time.Sleep(time.Second)
			n.Resume(stranger.conn)
		}
		if kept := time.Since(start); kept < maxExcused || kept > maxExcused+11*time.Second {
			t.Errorf("the broker stayed for %v", kept)
		}
	})
}

func TestOneWayHeartbeatsShareCommits(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		l := n.connect()
		l.do(registration("a", "T", "U"))
		commits := n.disk.commits
		for range 2000 {
			n.Submit(Request{Command: heartbeat("a"), Conn: l.conn, OneWay: true, Done: func(Result) {}})
			time.Sleep(5 * time.Millisecond)

			logged := n.disk.logged("")
			if live, _ := n.State().Broker("c", "a:1"); live.LastSeen.After(logged[len(logged)-1].Time) {
				t.Fatal("a heartbeat shows before it is durable")
			}
		}
		time.Sleep(maxHoldTime)
		if logged := len(n.disk.logged(event.BrokerHeartbeat)); logged != 2000 || n.disk.commits-commits > 21 {
			t.Errorf("%d heartbeats in %d commits", logged, n.disk.commits-commits)
		}

		start := time.Now()
		l.do(heartbeat("a"))
		if time.Since(start) > 0 {
			t.Error("held back a heartbeat that its broker waits for")
		}
	})
}

func TestNoCallWaitsForTwoSlowCommits(t *testing.T) {
	for _, commit := range []time.Duration{1200 * time.Millisecond, 1800 * time.Millisecond, 1990 * time.Millisecond} {
		inBubble(t, func(t *testing.T, n *node) {
			l := n.connect()
			l.do(registration("a", "T", "U"))
			n.disk.set(nil, commit)
			for range 300 {
				go func() {
					start := time.Now()
					l.do(heartbeat("a"))
					if took := time.Since(start); took > lateAfter {
						t.Errorf("with commits of %v, a call took %v", commit, took)
					}
				}()
				time.Sleep(110 * time.Millisecond)
			}
			n.disk.set(nil, 0)
			time.Sleep(10 * time.Second)
			if logged := len(n.disk.logged(event.BrokerHeartbeat)); logged != 300 {
				t.Errorf("recorded %d heartbeats", logged)
			}
		})
	}
}

func TestOnlyACloseThatIsNotOurDoingRemoves(t *testing.T) {
	closeByUs := func(l *link, reason event.CloseReason) { l.n.Disconnect(l.conn, event.Caller{}, reason, true) }
	for name, test := range map[string]struct {
		end   func(*link)
		stays bool
	}{
		"by the broker": {end: (*link).close},
		"by us":         {stays: true, end: func(l *link) { closeByUs(l, event.ReasonError) }},
		"idle for a short time": {stays: true, end: func(l *link) {
			time.Sleep(10 * time.Second)
			closeByUs(l, event.ReasonIdle)
		}},
		"idle for as long as Apache allows": {end: func(l *link) {
			time.Sleep(apacheIdleTimeout)
			closeByUs(l, event.ReasonIdle)
		}},
		"while its call waits": {stays: true, end: func(l *link) {
			l.n.connect().sendSlow(registration("b", "T", "U"), 4*time.Second)
			synctest.Wait()
			l.send(heartbeat("a"), false)
			time.Sleep(3 * time.Second)
			l.close()
		}},
		"before its call was late": {end: func(l *link) {
			l.n.connect().sendSlow(registration("b", "T", "U"), 4*time.Second)
			synctest.Wait()
			l.send(heartbeat("a"), false)
			time.Sleep(time.Second)
			l.close()
		}},
		"after its frame waited": {stays: true, end: func(l *link) {
			l.n.Pause(l.conn, BrokerKey{})
			time.Sleep(3 * time.Second)
			l.n.Resume(l.conn)
			l.close()
		}},
		"long after a late answer": {end: func(l *link) {
			<-l.sendSlow(heartbeat("a"), 3*time.Second)
			time.Sleep(lateGrace)
			l.close()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, n *node) {
				l := n.connect()
				l.do(leased(registration("a", "T", "U"), time.Hour))
				test.end(l)
				time.Sleep(10 * time.Second)
				if n.routed("a") != test.stays || len(n.disk.logged(event.ChannelClosed)) != 1 {
					t.Errorf("routed: %v, after %+v", n.routed("a"), n.disk.logged(event.ChannelClosed))
				}
				time.Sleep(time.Hour)
				n.wantRoutes("")
			})
		})
	}
}
