package server_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	st "github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// twinB has the address of masterA, as when two containers have one brokerIP1.
var twinB = st.Broker("b", 0, 1)

const onlyTwinB = "b q4 p6 0=127.0.1.1"

func TestTwoNamesOnOneAddressBothStay(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	a, b := n.Dial(), n.Dial()
	wantBoth := func() {
		t.Helper()
		n.Dial().WantRoute("T", onlyA+"; "+onlyTwinB)
	}

	a.Register(masterA, 1, "T", "A")
	b.Register(twinB, 1, "T", "B")
	b.WantRoute("T", onlyTwinB)
	st.Equal(t, a.Must(masterA.QueryDataVersion(remoting.DataVersion{Counter: 1})).Fields.Get("changed"), "true")
	for range 2 {
		a.Register(masterA, 1, "T", "A")
		wantBoth()
		b.Register(twinB, 1, "T", "B")
		wantBoth()
	}

	// Either may restart, and so may the node.
	for range 2 {
		st.Check(t, a.Close())
		b.AwaitRoute("T", onlyTwinB)
		a = n.Dial()
		a.Register(masterA, 1, "T", "A")
		wantBoth()

		n.Restart()
		a, b = n.Dial(), n.Dial()
		b.Register(twinB, 1, "T", "B")
		a.Must(masterA.Heartbeat())
		wantBoth()
	}
	b.Must(twinB.Unregister())
	a.WantRoute("T", onlyA)
}

func TestEachNameOnAnAddressHasItsOwnLease(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	a, b, silent := n.Dial(), n.Dial(), twinB
	silent.Timeout = 300 * time.Millisecond
	a.Register(masterA, 1, "T", "A")
	b.Register(twinB, 1, "T", "B")
	a.Register(masterA, 1, "T", "A")
	b.Register(silent, 1, "T", "B")
	st.Eventually(t, func() error {
		a.Must(masterA.Heartbeat())
		if route := a.Sketch("T"); route != onlyA {
			return fmt.Errorf("the route is %q", route)
		}
		return nil
	})
}

func TestANewNameOnAnAddressIsARename(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	old, renamed := n.Dial(), n.Dial()
	old.Register(masterA, 1, "T", "A")
	old.Register(st.Broker("witness", 0, 9), 1, "V", "W") // its removal shows that the close was handled
	renamed.Register(twinB, 1, "T", "B")
	old.Must(masterA.Heartbeat())
	st.Check(t, old.Close())
	renamed.AwaitRoute("V", "")
	renamed.WantRoute("T", onlyTwinB)

	// Its old connection has ended, so the old name is now a rename too.
	n.Dial().Register(masterA, 1, "T", "A")
	renamed.WantRoute("T", onlyA)
	for _, registered := range logged[*event.Registered](&n.Endpoint) {
		st.Equal(t, registered.Shared, false)
	}
}
