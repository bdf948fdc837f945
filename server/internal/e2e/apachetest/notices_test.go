//go:build apache && unix

package apachetest

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// TestSameNoticesAsApache compares request 905, which both servers send to brokers' own ports.
func TestSameNoticesAsApache(t *testing.T) {
	t.Parallel()
	want := []string{
		// The second broker joins with a lower id, the third as master; then the two leave in turn.
		"A haBrokerAddr=ha-B minBrokerAddr=B minBrokerId=2",
		"A haBrokerAddr=ha-C minBrokerAddr=C minBrokerId=0",
		"B haBrokerAddr=ha-C minBrokerAddr=C minBrokerId=0",
		"A minBrokerAddr=B minBrokerId=2 offlineBrokerAddr=C",
		"B minBrokerAddr=B minBrokerId=2 offlineBrokerAddr=C",
		"A minBrokerAddr=A minBrokerId=3 offlineBrokerAddr=B",
		// Alone, the first lowers its own id.
		"A haBrokerAddr=ha-A minBrokerAddr=A minBrokerId=1",
	}
	slices.Sort(want)
	for name, addr := range map[string]string{"Apache": startApache(t).addr, "routelog": startRoutelog(t).addr} {
		c := dial(t, addr)
		servertest.Check(t, c.configure("notifyMinBrokerIdChanged=true").Err())
		// Apache's NameServer drops a notice that takes it over 300 ms, as its first ones may.
		eventually(t, func() error {
			if diff := cmp.Diff(want, notices(c, len(want))); diff != "" {
				return fmt.Errorf("%s sent other notices:\n%s", name, diff)
			}
			return nil
		})
	}
}

// notices plays a group's comings and goings, and returns what its brokers were told, sorted.
func notices(c *caller, expected int) (told []string) {
	taps, letters := map[string]*tap{}, map[string]string{}
	broker := func(letter string, id int64) remoting.Broker {
		if taps[letter] == nil {
			taps[letter] = startTap(c.t, "")
			letters[taps[letter].addr] = letter
		}
		return remoting.Broker{Cluster: "prod", Name: "broker-a", ID: id, Addr: taps[letter].addr, HAAddr: "ha-" + letter, ActingMaster: true}
	}
	join := func(b remoting.Broker) { c.Must(b.Register(body(1, 4, "orders"))) }
	leave := func(b remoting.Broker) {
		c.Must(b.Unregister())
		eventually(c.t, func() error { return c.gone(b.Name, b.Addr) })
	}
	join(broker("A", 3))
	join(broker("B", 2))
	join(broker("C", 0))
	join(broker("D", 4))
	leave(broker("D", 4))
	leave(broker("C", 0))
	leave(broker("B", 2))
	join(broker("A", 1))
	leave(broker("A", 1))

	_ = servertest.Poll(patience/20, func() error { // the caller sees what is missing
		told = nil
		for letter, p := range taps {
			for _, notice := range p.seen(remoting.NotifyMinBrokerID) {
				var fields []string
				for _, f := range notice.Fields {
					if letter, ok := letters[f.Value]; ok {
						f.Value = letter
					}
					fields = append(fields, f.Key+"="+f.Value)
				}
				if slices.Sort(fields); notice.OneWay() {
					told = append(told, letter+" "+strings.Join(fields, " "))
				}
			}
		}
		if len(told) < expected {
			return os.ErrDeadlineExceeded
		}
		return nil
	})
	slices.Sort(told)
	return told
}
