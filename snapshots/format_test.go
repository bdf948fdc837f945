package snapshots

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/routelog/routelog/eventlog/event"
)

// sharing is a broker with a name of its own on the address of broker i.
func sharing(i int) *event.Registered {
	r := joined(100+i, 3)
	r.Broker.Addr = broker(i).Addr
	r.Shared = true
	return r
}

func fromALaterVersion() *event.Unknown {
	return &event.Unknown{Name: "test.later", Number: 1000, Payload: []byte{8, 1}}
}

// formats returns the format of the newest snapshot and of a backup.
func (n *node) formats() [2]int {
	n.t.Helper()
	n.keeper.save(n.Head(), false)
	n.settle()
	files, err := n.dir.snapshots().list()
	must(n.t, err)
	s, err := files[len(files)-1].read()
	must(n.t, err)
	b, err := openBackup(bytes.NewReader(n.backup()))
	must(n.t, err)
	return [2]int{s.Format, b.Format}
}

func TestAMarkedEventIsPassedOverAndKept(t *testing.T) {
	n := open(t, t.TempDir(), Options{})
	n.record(joined(0, 3))
	before := n.Head().State
	n.record(fromALaterVersion())

	restored := t.TempDir()
	_, err := Restore(t.Context(), bytes.NewReader(n.backup()), restored)
	must(t, err)
	for _, dir := range []string{n.crash(), restored} {
		again := open(t, dir, Options{})
		e, err := again.log.Event(2)
		must(t, err)
		if diff := cmp.Diff(fromALaterVersion(), e.Data); diff != "" || !sameTables(again.Head().State, before) {
			t.Errorf("the tables or the event changed:\n%s", diff)
		}
		whole(t, again.Store)
	}
}
