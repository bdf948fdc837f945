package snapshots

import (
	"bytes"

	"github.com/routelog/routelog/eventlog/event"
)

// sharing is a broker with a name of its own on the address of broker i.
func sharing(i int) *event.Registered {
	r := joined(100+i, 3)
	r.Broker.Addr = broker(i).Addr
	r.Shared = true
	return r
}

// formats returns the format of the newest snapshot and of a backup.
func (n *node) formats() [2]int {
	n.t.Helper()
	n.keeper.save(n.Head(), false)
	n.settle()
	files, err := n.dir.snapshots().list()
	must(n.t, err)
	s, err := files[len(files)-1].read(event.DecodeTables)
	must(n.t, err)
	b, err := openBackup(bytes.NewReader(n.backup()))
	must(n.t, err)
	return [2]int{s.Format, b.Format}
}
