package registry

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

var errFull = errors.New("no space left on device")

func TestDurableThenVisibleThenAnswered(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		n.disk.set(nil, 900*time.Millisecond)
		first := n.connect().send(registration("a", "T", "U"), false)
		n.wantRoutes("")
		var rest []<-chan Result
		for _, name := range []string{"b", "c", "d"} {
			rest = append(rest, n.connect().send(registration(name, "T", "U"), false))
		}
		if len(first) != 0 {
			t.Error("answered before the commit")
		}
		<-first
		n.wantRoutes("a:T a:U")
		for _, done := range rest {
			<-done
		}
		if n.disk.commits != 3 {
			t.Errorf("%d commits, want one for the start, one for a, and one for all that queued meanwhile", n.disk.commits)
		}
	})
}

func TestAConnectionKeepsItsOrder(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *node) {
		l := n.connect()
		n.disk.set(nil, 900*time.Millisecond)
		l.send(registration("a", "T", "U"), false)
		synctest.Wait()
		l.send(projections.DeleteTopic{Topic: "T"}, true)
		l.send(registration("a", "T", "V"), false)
		<-l.send(projections.DeleteTopic{Topic: "V"}, true)
		n.wantRoutes("a:T a:U")
	})
}

func TestACallerThatMixesWritesDelaysNoOther(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		n.disk.set(nil, 900*time.Millisecond)
		mixer := n.connect()
		mixer.send(registration("a", "T", "U"), false)
		synctest.Wait()
		for range 50 {
			mixer.send(projections.DeleteTopic{Topic: "T"}, true)
			mixer.send(registration("a", "T", "U"), false)
		}
		start := time.Now()
		if n.connect().do(registration("b", "V", "W")); time.Since(start) > 2*time.Second {
			t.Errorf("waited %v, more than the commit in flight and its own", time.Since(start))
		}
		n.restart() // with most of them still queued
		n.wantRoutes("a:T a:U b:V b:W")
		if all := n.disk.logged(""); len(n.disk.logged(event.TopicDeleted)) != 50 || all[len(all)-2].Kind() != event.NodeStopped {
			t.Errorf("the stop did not come after all that was queued: %+v", all)
		}
	})
}

func TestDiskTroubleStopsOnlyAdminWrites(t *testing.T) {
	for name, trouble := range map[string]struct {
		err   error
		delay time.Duration
	}{"full": {errFull, 0}, "stalled": {nil, time.Minute}, "stalled then failed": {errFull, 30 * time.Second}} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, n *node) {
				a, b := n.connect(), n.connect()
				a.do(registration("a", "T", "U"))
				n.disk.set(trouble.err, trouble.delay)

				start := time.Now()
				for range 2 { // the write that finds the fault, and one that comes after
					if err := (<-b.send(projections.DeleteTopic{Topic: "T"}, true)).Err; err == nil || !strings.Contains(err.Error(), "disk") {
						t.Errorf("an admin write gave %v", err)
					}
				}
				n.wantRoutes("a:T a:U")
				b.do(registration("b", "T", "V"))
				a.close()
				n.wantRoutes("b:T b:V")
				if took := time.Since(start); took > stallAfter {
					t.Errorf("callers waited %v", took)
				}

				time.Sleep(40 * time.Second)
				if n.Outage() == nil {
					t.Error("no outage is reported")
				}
				n.disk.set(nil, 0)
				time.Sleep(30 * time.Second)
				if o := n.Outage(); o != nil || len(n.disk.logged(event.ChannelClosed)) != 1 || len(n.disk.logged(event.RequestRefused)) != 2 {
					t.Errorf("outage %v; the log has %+v", o, n.disk.logged(""))
				}
				n.restart()
				n.wantRoutes("b:T b:V")
			})
		})
	}
}

func TestALongOutageEndsInOneRebase(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		l := n.connect()
		n.disk.set(errFull, 0)
		big := registration("a", "T", "U")
		const sent = 100
		for i := range sent {
			big.Lease.FilterServers = []string{strings.Repeat("f", 1<<20+i)}
			l.do(big)
			time.Sleep(100 * time.Millisecond)
		}
		l.do(registration("b", "T", "U"))
		n.disk.set(nil, 0)
		time.Sleep(2 * retryEvery)

		rebased, kept := n.disk.logged(event.NodeRebased), len(n.disk.logged(event.BrokerRegistered))
		if len(rebased) != 1 || kept<<20 > maxBacklogBytes {
			t.Fatalf("%d rebases after %d kept events", len(rebased), kept)
		}
		if gap := rebased[0].Data.(*event.Rebased); int(gap.Lost)+kept != sent+1 || gap.Since.IsZero() || !strings.Contains(gap.Detail, errFull.Error()) {
			t.Errorf("kept %d; the gap says %d since %v: %s", kept, gap.Lost, gap.Since, gap.Detail)
		}
	})
}

func TestCloseReportsWhatItCouldNotRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &node{t: t, disk: new(disk)}
		n.start(projections.Empty())
		n.disk.set(errFull, 0)
		if err := n.Close(); !errors.Is(err, errFull) {
			t.Errorf("Close gave %v", err)
		}
		if err := n.connect().do(heartbeat("a")).Err; !errors.Is(err, ErrStopped) {
			t.Errorf("a late request gave %v", err)
		}
	})
}
