//go:build apache && unix

package apachetest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// TestNewConsumerGroupAndADrain drains one real broker on three NameServers. A new consumer group undoes
// that on Apache's and on a default routelog, but not with --sticky-wipe. The broker is a 4.x one, which
// sends its whole table when a group's retry topic appears.
func TestNewConsumerGroupAndADrain(t *testing.T) {
	t.Parallel()
	apache, plain, sticky := startApache(t), startRoutelog(t), startRoutelog(t, "--sticky-wipe")
	line := startTap(t, sticky.addr)
	broker, admin := startBroker(t, v4, strings.Join([]string{apache.addr, plain.addr, line.addr}, ";"), "broker-a"), startDriver(t, v4)
	createTopic(t, admin, apache.addr, "orders", broker)
	perm := func(namesrv, topic string, want int32) error {
		c := dial(t, namesrv)
		defer c.Close()
		if got := c.route(topic).QueueDatas; len(got) != 1 || got[0].Perm != want {
			return fmt.Errorf("%s routes %s as %+v, want perm %d", namesrv, topic, got, want)
		}
		return nil
	}
	admin.send(apache.addr, "orders", "hello")
	// A broker that has just started may still be changing its topics, which would lift the wipe too.
	eventually(t, func() error {
		for _, namesrv := range []string{apache.addr, plain.addr, sticky.addr} {
			admin.expect(namesrv, "wipeWritePerm -b broker-a", "OK")
		}
		line.awaitMore(t, remoting.RegisterBroker, 1)
		return errors.Join(perm(apache.addr, "orders", 4), perm(plain.addr, "orders", 4), perm(sticky.addr, "orders", 4))
	})

	admin.consume(sticky.addr, "orders", "newcomers", "hello")
	eventually(t, func() error { return errors.Join(perm(apache.addr, "orders", 6), perm(plain.addr, "orders", 6)) })
	servertest.Check(t, contains(plain.cli("events", "--kind", "broker.registered", "--topic", "orders", "--json"), `"liftedWipe"`))

	// The drain also covers the group's new retry topic, and outlasts a crash.
	line.awaitMore(t, remoting.RegisterBroker, 1)
	sticky.Kill()
	sticky.Start()
	line.awaitMore(t, remoting.RegisterBroker, 2)
	servertest.Check(t, errors.Join(perm(sticky.addr, "orders", 4), perm(sticky.addr, "%RETRY%newcomers", 4)))

	admin.expect(sticky.addr, "addWritePerm -b broker-a", "OK")
	admin.send(sticky.addr, "orders", "again")
	sticky.verify()
}
