package publisher_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/feed"
	. "github.com/routelog/routelog/server/internal/e2e/feedtest"
	"github.com/routelog/routelog/server/internal/publisher"
	"github.com/routelog/routelog/server/internal/servertest"
)

func suspect(group string, restraint event.Restraint) projections.Suspect {
	return projections.Suspect{Suspicion: event.Suspicion{
		Broker:    Master(group),
		Since:     time.Now(),
		Cause:     "no answer",
		Restraint: restraint,
	}}
}

func TestSuspicionIsAMarkAndARouteChange(t *testing.T) {
	t.Parallel()
	n := StartNode(t, publisher.Config{})
	n.Register("a", "orders", "only-a")
	n.Register("b", "orders", "only-b")
	n.Settle()
	m := Watch(t, feed.Options{URL: n.URL()}, nil)

	n.Do(suspect("a", event.RestraintObserve))
	n.Do(suspect("a", ""))
	n.Do(projections.Clear{Broker: Master("a"), Reason: event.ClearAnswered})
	m.Tells("whole +only-a +only-b +orders", "[a]", "~orders [a]", "~orders ]a[")

	batches := m.Batches()
	if got := batches[1].Marks[0].Suspicion; got.Restraint != event.RestraintObserve || got.Broker != Master("a") {
		t.Errorf("the observed suspicion is %+v", got)
	}
	for i, kind := range []event.Kind{event.BrokerSuspected, event.BrokerCleared} {
		want := feed.Cause{Kind: kind, Broker: "a", Addr: Master("a").Addr}
		if got := batches[i+2].Updates[0].Cause; got != want {
			t.Errorf("the cause is %+v, want %+v", got, want)
		}
	}
}

func TestTheRemovalOfASuspectMasterGivesItsWritesBack(t *testing.T) {
	t.Parallel()
	n := NewNode(t, publisher.Config{})
	slave := n.Registration("a", "orders", "refunds")
	slave.Broker.ID = 1
	slave.Broker.Addr += "1"
	n.Register("b", "orders", "refunds")
	follow(t, n, n.Registration("a", "orders", "refunds"), slave, suspect("a", ""), Hangup("a"))
	if withheld := n.Store.Head().State.Group("a").WithheldTopics(); withheld != 0 {
		t.Errorf("%d topics are still withheld", withheld)
	}
}

func TestADrainIsMarkedWhileItsGroupIsAway(t *testing.T) {
	t.Parallel()
	n := StartNode(t, publisher.Config{})
	m := Watch(t, feed.Options{URL: n.URL()}, nil)
	n.Register("a", "orders", "refunds")
	n.Do(projections.Drain{Group: "a", Reason: "new disk", Force: true, Now: time.Now()}, Hangup("a"))
	n.Settle()
	Watch(t, feed.Options{URL: n.URL()}, nil).Tells("whole [a]")
	n.Do(projections.Undrain{Group: "a"})
	m.Tells("whole", "+orders +refunds", "~orders ~refunds [a]", "-orders -refunds", "]a[")
}

func TestALoanIsMarkedUntilTheNodeHearsTheBrokerItself(t *testing.T) {
	t.Parallel()
	n := StartNode(t, publisher.Config{})
	m := Watch(t, feed.Options{URL: n.URL()}, nil)
	own := n.Registration("a", "orders", "refunds")
	loan := own
	loan.Lease.Lender = "127.0.9.1:9876"
	n.Do(loan, own)
	m.Tells("whole", "+orders +refunds [a]", "]a[")
	if got := m.Batches()[1].Marks[0].Lenders[Master("a").Addr]; got != loan.Lease.Lender {
		t.Errorf("the lender is %q", got)
	}
}

func TestABreakTellsWhichMarksDiffer(t *testing.T) {
	t.Parallel()
	n := StartNode(t, publisher.Config{URL: StartNATS(t, &server.Options{}).URL})
	drain := func(group string) projections.Drain {
		return projections.Drain{Group: group, Force: true, Now: time.Now()}
	}
	n.Do(drain("stays"), drain("begins"))
	backup := n.Backup()
	n.Do(projections.Undrain{Group: "begins"}, drain("ends"))
	n.Settle()
	m := Watch(t, feed.Options{URL: n.URL()}, nil)

	n.Replace(backup)
	n.Start()
	m.Tells("whole [ends] [stays]", "break [begins] ]ends[")
	servertest.Check(t, m.Marks().Equal(marksOf(n.Store.Head().State)))
}
