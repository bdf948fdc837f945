//go:build unix

package server_test

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/clock"
	st "github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func TestRoutesSurviveARestartUntilTheirBrokerExpires(t *testing.T) {
	t.Parallel()
	for signal, status := range map[os.Signal]int{syscall.SIGKILL: -1, syscall.SIGTERM: 0, syscall.SIGINT: 0} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			p := st.Run(t)
			c := p.Dial()
			c.Register(masterA, 1, "T", "U")
			before := c.Lookup("T")
			p.Signal(signal)
			st.Equal(t, p.Wait(), status)

			p.Start()
			st.Equal(t, p.Dial().Lookup("T"), before)
			p.Kill()

			p.Flags = []string{"--broker-timeout", "300ms"}
			p.Start()
			p.Dial().AwaitRoute("T", "")
			if expired := logged[*event.Expired](&p.Endpoint); len(expired) != 1 || expired[0].AtStart || expired[0].SilentMillis < 300 {
				t.Errorf("want one expiry after a whole lease, got %+v", expired)
			}
		})
	}
}

func TestOneTopicIsEnoughOnlyFromAKnownBroker(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	c := n.Dial()
	st.WantReply(t, c.Ask(masterA.Register(st.Body(5, "N"))), remoting.SystemError, "register broker failed")
	c.WantRoute("N", "")
	c.Register(masterA, 5, "N", "T", "U")
	n.Restart()
	c = n.Dial()
	c.Register(masterA, 6, "M")
	for _, topic := range []string{"M", "N", "T", "U"} {
		c.WantRoute(topic, onlyA)
	}
}

func TestATopicDeletedWhileWeWereDownIsSwept(t *testing.T) {
	t.Parallel()
	for name, first := range map[string][]string{"whole table": {"T", "U"}, "one topic": {"T"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := st.Start(t, func(c *server.Config) { c.SweepAfter = 50 * time.Millisecond })
			n.Dial().Register(masterA, 1, "T", "U", "V")
			n.Restart()
			c := n.Dial()
			c.Register(masterA, 2, first...)
			st.Equal(t, changed(c, masterA, 2), "true")
			c.WantRoute("V", onlyA) // only a later registration retracts

			st.Eventually(t, func() error {
				c.Register(masterA, 2, "T", "U")
				if c.Lookup("V") != "" {
					return errors.New("V is still routed")
				}
				return nil
			})
			c.WantRoute("U", onlyA)
			st.Equal(t, changed(c, masterA, 2), "false")
			retracted := logged[*event.Retracted](&n.Endpoint)
			st.Equal(t, len(retracted), 1)
			st.Equal(t, retracted[0].Topics, []string{"V"})
		})
	}
}

func changed(c *st.Conn, b remoting.Broker, version int64) string {
	return c.Must(b.QueryDataVersion(remoting.DataVersion{Counter: version})).Fields.Get("changed")
}

func TestARecoveredBrokerIsAskedToRegister(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	n.Dial().Register(masterA, 1, "T", "U")
	n.Restart()
	c := n.Dial()
	st.Equal(t, []string{changed(c, masterA, 1), changed(c, masterA, 1), changed(c, masterB, 1)}, []string{"true", "true", "true"})
	c.Register(masterA, 1, "T", "U")
	st.Equal(t, []string{changed(c, masterA, 1), changed(c, masterA, 2)}, []string{"false", "true"})
	st.Check(t, c.Close())
	n.Dial().AwaitRoute("T", "")
	st.Equal(t, len(logged[*event.Closed](&n.Endpoint)), 1)
}

func TestAWipeSurvivesARestart(t *testing.T) {
	t.Parallel()
	const wiped = "a q4 p4 0=127.0.1.1"
	for sticky, afterNewVersion := range map[bool]string{false: onlyA, true: wiped} {
		n := st.Start(t, func(c *server.Config) { c.StickyWipe = sticky })
		c := n.Dial()
		c.Register(masterA, 1, "T", "U")
		st.Equal(t, c.Must(remoting.NewRequest(remoting.WipeWritePerm, "brokerName", "a")).Fields.Get("wipeTopicCount"), "2")
		n.Restart()
		c = n.Dial()
		c.WantRoute("T", wiped)
		c.Register(masterA, 1, "T", "U")
		c.WantRoute("T", wiped)
		c.Register(masterA, 2, "T", "U", "N")
		c.WantRoute("T", afterNewVersion)
		c.WantRoute("N", afterNewVersion)
		st.Equal(t, logged[*event.Registered](&n.Endpoint)[2].Topics.Lifted, map[bool]int32{false: 2}[sticky])

		st.Equal(t, c.Must(remoting.NewRequest(remoting.AddWritePerm, "brokerName", "a")).Fields.Get("addTopicCount"), "3")
		c.Register(masterA, 3, "T", "U", "N")
		c.WantRoute("T", onlyA)
	}
}

func TestACrashLoopDoesNotKeepADeadBroker(t *testing.T) {
	t.Parallel()
	const maxAge = time.Second
	p := st.Run(t, "--recovery-max-age", maxAge.String(), "--no-nats")
	p.Dial().Register(masterA, 1, "T", "U")
	heard := p.Events(string(event.BrokerRegistered))[0].Time
	st.Eventually(t, func() error {
		p.Kill()
		late := time.Since(heard) > maxAge+time.Millisecond
		p.Start()
		if p.Brokers == 0 {
			return nil
		}
		if late {
			t.Fatal("restarts renew a dead broker")
		}
		return errors.New("the broker is still recovered")
	})
	p.Dial().WantRoute("T", "")
	if expired := logged[*event.Expired](&p.Endpoint); p.Expired != 1 || !expired[0].AtStart || expired[0].SilentMillis < maxAge.Milliseconds() {
		t.Errorf("got %+v", expired)
	}
}

func TestOurOwnPauseRemovesNobody(t *testing.T) {
	t.Parallel()
	timeout := clock.LongPause.String()
	p := st.Run(t, "--broker-timeout", timeout, "--idle-timeout", timeout, "--no-nats")
	patient, impatient := p.Dial(), p.Dial()
	patient.Register(masterA, 1, "T", "U")
	impatient.Register(masterB, 1, "T", "U")

	p.Freeze()
	time.Sleep(clock.LongPause + time.Second/10) // a least length: a longer pause gives the same result
	st.Check(t, patient.Send(t.Context(), masterA.Heartbeat()))
	st.Check(t, impatient.Close())
	p.Thaw()

	// The brokers keep sending heartbeats while the test waits, so the length of the wait does not matter.
	again, h := p.Dial(), p.History()
	st.Eventually(t, func() error {
		patient.Must(masterA.Heartbeat())
		if len(logged[*event.Closed](&p.Endpoint)) == 0 {
			return errors.New("the close is not recorded")
		}
		again.Must(masterB.Heartbeat())
		timeline, err := h.Timeline(t.Context(), "", "")
		st.Check(t, err)
		if len(timeline.Outages) == 0 || timeline.Outages[0].Kind != "paused" {
			return fmt.Errorf("want a pause, got %+v", timeline.Outages)
		}
		return nil
	})
	patient.WantRoute("T", onlyA+"; "+onlyB)
	st.Equal(t, p.Events(string(event.BrokerExpired)), nil)
	closed := logged[*event.Closed](&p.Endpoint)[0]
	st.Equal(t, [2]int{len(closed.Kept), len(closed.Removed)}, [2]int{1, 0})
}
