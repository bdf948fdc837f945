package registry

import (
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

func TestExpiryFollowsTheDeadlineNotTheScan(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		shared, short := n.connect(), registration("a", "T", "U")
		short.Lease.TimeoutMillis = 2000
		shared.do(short)
		shared.do(registration("b", "T", "U"))

		time.Sleep(1900 * time.Millisecond)
		n.wantRoutes("a:T a:U b:T b:U")
		time.Sleep(300 * time.Millisecond)
		n.wantRoutes("b:T b:U")
		if len(shared.hungUp) != 0 {
			t.Error("closed a connection that still carries a broker")
		}

		shared.do(heartbeat("b"))
		time.Sleep(119 * time.Second)
		n.wantRoutes("b:T b:U")
		time.Sleep(2 * time.Second)
		n.wantRoutes("")
		expired := n.disk.logged(event.BrokerExpired)
		if len(expired) != 2 || expired[1].Data.(*event.Expired).SilentMillis != 120_000 || len(shared.hungUp) != 1 {
			t.Errorf("got %+v and %d hang-ups", expired, len(shared.hungUp))
		}
		shared.close()
		if closes := n.disk.logged(event.ChannelClosed); len(closes) != 0 {
			t.Errorf("a connection without brokers logged %+v", closes)
		}
	})
}

func TestSlowCommitsExpireNobody(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *node) {
		l, short := n.connect(), registration("a", "T", "U")
		short.Lease.TimeoutMillis = 1000
		l.do(short)
		n.disk.set(nil, 1900*time.Millisecond)
		for range 40 {
			l.send(heartbeat("a"), false)
			time.Sleep(500 * time.Millisecond)
		}
		n.wantRoutes("a:T a:U")
	})
}

func TestRecoveredBrokerGetsOneFreshLease(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *node) {
		n.connect().do(registration("a", "T", "U"))
		time.Sleep(100 * time.Second)
		n.restart()
		time.Sleep(119 * time.Second)
		n.wantRoutes("a:T a:U")
		time.Sleep(2 * time.Second)
		n.wantRoutes("")
	})
}

func TestShutdownRemovesNobody(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *node) {
		l := n.connect()
		l.do(registration("a", "T", "U"))
		n.Detach()
		l.close()
		time.Sleep(time.Hour)
		n.wantRoutes("a:T a:U")
	})
}

func TestSweepWaitsForARegistrationAfterTheWindow(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		first := registration("a", "T", "U", "V", "W")
		first.Mappings = []event.Mapping{{Topic: "T", BName: "a"}}
		n.connect().do(first)
		n.restart()

		l := n.connect()
		l.do(registration("a", "T"))
		l.do(projections.RegisterTopic{Topic: "W", Queues: []projections.GroupQueues{{Group: "a"}}})
		for range 10 {
			time.Sleep(30 * time.Second)
			if !l.do(heartbeat("a")).MustRegister {
				t.Fatal("a broker with unconfirmed topics was not asked to register")
			}
		}
		n.wantRoutes("a:T a:U a:V a:W")
		l.do(registration("a", "T", "U"))
		n.wantRoutes("a:T a:U a:W")
		if len(n.State().Mappings("T")) != 0 || l.do(heartbeat("a")).MustRegister {
			t.Error("the sweep left a mapping, or goes on asking")
		}
	})
}

func TestADeletedTopicNeedsNoConfirming(t *testing.T) {
	for _, order := range [][]string{{"V", "static"}, {"static", "V"}} {
		inBubble(t, func(t *testing.T, n *node) {
			first := registration("a", "T", "U", "V", "static")
			first.Mappings = []event.Mapping{{Topic: "static", BName: "a"}}
			n.connect().do(first)
			l := n.connect()
			l.do(registration("a", "T", "U", "static")) // confirms its queues, and not its mapping
			for i, topic := range order {
				l.do(projections.DeleteTopic{Topic: topic})
				if got := l.do(heartbeat("a")).MustRegister; got != (i == 0) {
					t.Errorf("after deleting %v, asked to register: %v", order[:i+1], got)
				}
			}
		})
	}
}

func TestTakingOverTheGroupOpensAWindow(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *node) {
		master, standby, slave := n.connect(), n.connect(), registration("a", "T", "U")
		slave.Broker.ID, slave.Broker.Addr = 1, "slave:1"
		master.do(registration("a", "T", "U", "V"))
		standby.do(slave)
		time.Sleep(100 * time.Second)
		master.close()
		for range 2 {
			standby.do(slave)
			time.Sleep(100 * time.Second)
		}
		n.wantRoutes("a:T a:U a:V?")
		standby.do(slave)
		n.wantRoutes("a:T a:U")
	})
}

func TestTopicDroppedOnAnOldConnectionIsMarkedButKept(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		l := n.connect()
		l.do(registration("a", "T", "U", "V"))
		for range 11 {
			time.Sleep(30 * time.Second)
			l.do(registration("a", "T", "U"))
		}
		n.wantRoutes("a:T a:U a:V?")
		if l.do(heartbeat("a")).MustRegister {
			t.Error("a watch must not make brokers register")
		}
		l.do(registration("a", "V"))
		n.wantRoutes("a:T a:U a:V")
	})
}

func TestRefusalsAreRateLimitedAndCounted(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		l := n.connect()
		for range 1000 {
			if _, ok := l.do(registration("a", "T")).Event.(*event.Refused); !ok {
				t.Fatal("not refused")
			}
		}
		l.do(projections.Refuse{Code: 318})
		logged := n.disk.logged(event.RequestRefused)
		if last := logged[len(logged)-1].Data.(*event.Refused); len(logged) != refusalsPerSource.Burst+1 || last.Suppressed != int64(1000-refusalsPerSource.Burst) {
			t.Errorf("logged %d, the last %+v", len(logged), last)
		}
	})
}

func TestARemovalSaysWhenItsBrokerWasLastHeard(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		l := n.connect()
		l.do(registration("a", "T", "U"))
		time.Sleep(10 * time.Second)
		heard := time.Now()
		n.Submit(Request{Command: heartbeat("a"), Conn: l.conn, OneWay: true}) // its batch stays open
		time.Sleep(maxHoldTime / 2)
		l.close()
		n.wantRoutes("")

		if got := n.disk.logged(event.ChannelClosed)[0].Removals()[0].LastHeard; !got.Equal(heard) {
			t.Errorf("last heard at %v, want %v", got, heard)
		}
	})
}
