//go:build browser

package console_test

import (
	"errors"
	"regexp"
	"testing"
	"time"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/drainwire"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// looks is an expression for what each broker's lane is painted with.
const looks = `[...document.querySelectorAll('.lane:not(.own)')]
	.map(l => [...l.querySelectorAll('i')].map(i => i.className.replaceAll(' ', '.')).join(' ')).join(', ')`

func TestASilentBrokerIsPaintedSilentWithoutFailover(t *testing.T) {
	n := servertest.Start(t, func(c *server.Config) { c.BrokerTimeout = time.Hour })
	p := open(t, n.HTTPURL)
	frozen := masterA
	frozen.Timeout = 10 * time.Second
	conn := n.Dial()
	conn.Register(masterB, 1, "orders", "refunds")
	conn.Register(frozen, 1, "orders", "refunds")

	p.await(looks, "^master silent, master$") // though no event has been recorded
	conn.Register(masterA, 1, "orders", "refunds")
	p.sees("#health", "All is well")
	p.await(`document.querySelector('#lanes .silent').dataset.says`, `, for \d`) // the timeline is read after the health
	p.hover("#lanes .silent")
	p.sees("#readout", `^broker-a silent from [\d-]+ [\d:]+, for \d`)
}

// startProbed starts a node that probes three masters, and returns once it knows that they answer.
func startProbed(t *testing.T, mode server.FailoverMode) (*servertest.Node, *servertest.Master) {
	n := servertest.Start(t, func(c *server.Config) {
		c.BrokerTimeout = time.Hour
		c.Failover = server.FailoverConfig{Mode: mode, SuspectAfter: 2 * time.Second}
	})
	var last *servertest.Master
	for _, name := range []string{"broker-c", "broker-b", "broker-a"} {
		last = servertest.StartMaster(t, name, nil)
		n.Dial().Register(last.Broker, 1, "orders", "only-"+name)
	}
	servertest.Eventually(t, func() error {
		if last.Requests.Load() < 2 {
			return errors.New("the master has not been probed twice")
		}
		return nil
	})
	return n, last
}

func TestASuspectMasterIsPaintedAndExplained(t *testing.T) {
	p := open(t, "about:blank")
	for mode, want := range map[server.FailoverMode]struct{ look, note, perm string }{
		server.FailoverOn:      {look: "suspected", note: "out of writes on 1 of 2 topics", perm: "4: read"},
		server.FailoverObserve: {look: "suspected.restrained", note: "no route changes: this node only observes", perm: "6: read, write"},
	} {
		n, master := startProbed(t, mode)
		p.visit(n.HTTPURL)
		master.Freeze()
		p.await(looks, "^master "+want.look+", master, master$")
		p.sees("#view tbody tr:first-child", `^broker-a .* suspect \(no answer\); `+want.note+"$")
		p.keep("suspect-" + string(mode))
		p.visit(n.HTTPURL + "/#view=topics&topic=orders")
		p.sees("[data-key=route] tbody tr:first-child", "^broker-a .* "+want.perm+" .*suspect")

		master.Thaw()
		p.await(looks, "^master master "+want.look+", master, master$")
	}
}

func TestADrainIsShownAlsoWhileItsBrokerIsAway(t *testing.T) {
	n := servertest.Start(t)
	n.Dial().Register(masterB, 1, "orders", "refunds")
	conn := n.Dial()
	conn.Register(masterA, 1, "orders", "refunds")
	n.Dial().Must(remoting.NewRequest(remoting.WipeWritePerm, drainwire.FieldBroker, masterA.Name,
		drainwire.FieldDrain, "true", drainwire.FieldBy, "ops", drainwire.FieldReason, "<i>new disk</i>"))
	p := open(t, n.HTTPURL)
	p.await(looks, "^master wiped.drained, master$")
	p.counts("#lanes .mark", 1)
	const note = `drained by ops since [\d-]+ [\d:]+: <i>new disk</i>`
	p.sees("#view tbody tr:first-child", "^broker-a .* master .* "+note+"$")

	conn.Must(masterA.Unregister())
	p.sees("#view tbody tr", "broker-a away "+note)
}

func TestABorrowedBrokerIsMarked(t *testing.T) {
	lender := servertest.Start(t)
	n := servertest.Start(t, func(c *server.Config) { c.Peers = server.PeersConfig{Addrs: []string{lender.Addr}} })
	conn := lender.Dial()
	conn.Register(masterA, 1, "orders", "refunds")
	p := open(t, n.HTTPURL)
	p.await(looks, "^master.borrowed$")
	p.sees("#view tbody tr", "^broker-a .* borrowed from "+regexp.QuoteMeta(lender.Addr)+"$")
	p.keep("borrowed")

	n.Dial().Register(masterA, 1, "orders", "refunds")
	p.await(looks, "^master.borrowed master$")
	p.sees("#view tbody .chip", "^master$")
}
