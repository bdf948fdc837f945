package snapshots

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// The second fixture of format 2 has suspicions, drains, loans and notes. Like the others, it never changes.
const (
	failoverFixture = "testdata/format2-failover"
	failoverHash    = "d643cd295d2741e130e5d95b65eb378c8b4f1469354b07aaedae1dd925047000"
	failoverDigest  = "50f5d70edcd3eade991a25d902e1058655ddb284def27d6581e339155b42d835"
)

// decide commits what each command gives.
func (n *node) decide(commands ...projections.Command) {
	n.t.Helper()
	for _, c := range commands {
		n.record(projections.Decide(n.Head().State, c)...)
	}
}

func registration(i int, lease event.Lease) projections.Register {
	queues := event.Queues{Read: 4, Write: 4, Perm: 6}
	ordered := queues
	ordered.Ordered = true
	topics := []projections.TopicConfig{{Name: "orders", Queues: queues}, {Name: "ledger", Queues: ordered}}
	return projections.Register{Broker: broker(i), Lease: lease, Modern: true, Topics: topics}
}

func suspect(i int, restraint event.Restraint) projections.Suspect {
	suspicion := event.Suspicion{Broker: broker(i), Since: time.Now(), Cause: "no answer", Restraint: restraint, Exempt: []string{"audit-*"}}
	return projections.Suspect{Suspicion: suspicion, Silent: 6 * time.Second}
}

func drain(i int) projections.Drain {
	return projections.Drain{Group: broker(i).Name, Reason: "new disk", By: "ops", Force: true, Now: time.Now()}
}

// writeFailoverFixture leaves a directory that was restored, trimmed and then killed, and its backup. Suspicions,
// drains and loans lie in its first snapshot, in a node.rebased and in events.
func writeFailoverFixture(t *testing.T) {
	must(t, os.Mkdir(failoverFixture, 0o755))
	n := open(t, t.TempDir(), Options{Node: "ns-1"})
	heard := event.Lease{From: "127.0.1.1"}
	borrowed := event.Lease{Lender: "127.0.2.1:9876"}
	n.decide(registration(0, heard), registration(1, heard), registration(2, heard), registration(3, borrowed), suspect(1, ""), drain(2))
	n.seal()
	n.decide(registration(4, borrowed), registration(4, heard))
	n.decide(registration(5, borrowed), projections.Expire{Holder: projections.HolderOf(broker(5)), Silent: time.Minute})
	n.settle()
	must(t, n.keeper.trim(n.log.Segments(), "for the fixture"))

	dir := t.TempDir()
	_, err := Restore(t.Context(), bytes.NewReader(n.backup()), dir)
	must(t, err)
	n = open(t, dir, Options{})
	n.decide(suspect(4, event.RestraintObserve), suspect(4, ""), projections.Clear{Broker: broker(4), Reason: event.ClearAnswered})
	n.decide(drain(4), projections.Undrain{Group: broker(4).Name, By: "ops"})
	n.record(&event.Rebased{Reason: event.RebaseGap, Tables: *n.Head().State.Tables()})
	n.decide(suspect(4, event.RestraintMajority), drain(9))
	n.settle()
	must(t, os.CopyFS(filepath.Join(failoverFixture, "data"), os.DirFS(dir)))
	must(t, os.WriteFile(filepath.Join(failoverFixture, "backup"), n.backup(), 0o644))
	t.Logf("hash %s, digest %s", n.Head().Position.Hash, n.Head().State.Digest())
}

func TestSuspicionsDrainsAndLoansStillOpen(t *testing.T) {
	if *newFixture && !exists(failoverFixture) {
		writeFailoverFixture(t)
	}
	f := fixture{name: filepath.Base(failoverFixture), hash: failoverHash, digest: failoverDigest}
	for _, n := range f.open(t) {
		head := n.Head()
		var story []string
		for e, err := range n.log.Events(0, head.Position.Seq) {
			must(t, err)
			story = append(story, string(e.Kind()))
		}
		want := []string{
			"broker.registered",
			"broker.registered", // it ends the loan
			"broker.registered",
			"broker.expired",
			"node.restored",
			"broker.suspected",
			"broker.suspected",
			"broker.cleared",
			"broker.drained",
			"broker.undrained",
			"node.rebased",
			"broker.suspected",
			"broker.drained",
		}
		if diff := cmp.Diff(want, story); diff != "" {
			t.Errorf("the events differ:\n%s", diff)
		}

		tables := head.State.Tables()
		withheld := head.State.Group("broker-1").WithheldTopics()
		if len(tables.Suspicions) != 2 || len(tables.Drains) != 2 || withheld != 1 || tables.Brokers[3].Lender == "" {
			t.Errorf("%d topics are withheld, and the tables are %+v", withheld, tables)
		}
		n.record(put("k", "v"))
		whole(t, n.Store)
	}
}
