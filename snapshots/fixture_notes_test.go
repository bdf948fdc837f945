package snapshots

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// fixture is a data directory and its backup, with the hash of the last event and the digest of the tables there.
// It never changes.
type fixture struct{ name, hash, digest string }

// open returns a node on a copy of the directory, and one on a restore of the backup. Both are whole, and so is a
// new backup of each.
func (f fixture) open(t *testing.T) []*node {
	t.Helper()
	backup, err := os.ReadFile(filepath.Join("testdata", f.name, "backup"))
	must(t, err)
	restored := t.TempDir()
	_, err = Restore(t.Context(), bytes.NewReader(backup), restored)
	must(t, err)

	var nodes []*node
	for _, dir := range []string{copyDir(t, filepath.Join("testdata", f.name, "data")), restored} {
		n := open(t, dir, Options{})
		head := n.Head()
		if head.Position.Hash.String() != f.hash || head.State.Digest().String() != f.digest {
			t.Fatalf("%s gives hash %s, digest %s", f.name, head.Position.Hash, head.State.Digest())
		}
		whole(t, n.Store)
		again, err := Restore(t.Context(), bytes.NewReader(n.backup()), t.TempDir())
		if err != nil || again.Last != head.Position {
			t.Errorf("a new backup of %s restores to %+v: %v", f.name, again, err)
		}
		nodes = append(nodes, n)
	}
	return nodes
}

// Release 7a54d32 wrote these. It imported a file, served, was paused, was restored, and got another access list.
var oldNoteFixtures = []fixture{
	{
		name:   "format1-notes",
		hash:   "891704ec209f41d8b71ecfeb0672ed19d57da0039b298d65f321dff394cfbfac",
		digest: "c3c08ad3cee302610c6ef9796d8e32115a1a63e620a7310a1881565485d0c0c5",
	},
	{
		name:   "format2-notes",
		hash:   "c9f62da2b80b70db7e9b21b5aedf5bb47126e6582935a867f68c8f991eabda06",
		digest: "ef13b498b6b5a6e9e9d6b028fc8425f9f85df3bfa26c25e8cb9f8c43dbfe770f",
	},
}

func TestOldNotesShowAsTheirOwnKinds(t *testing.T) {
	want := []string{
		"node.imported: imported apache/kvConfig.json",
		"node.configured: runs with version devel; allow-admin 127.0.0.0/8",
		"node.paused: this node was paused for 6s, and heard and answered nobody",
		"node.restored: restored from a backup that ends at event 6; whatever the node recorded after that is lost",
		"node.configured: runs with version devel; allow-admin 127.0.0.0/8",
		"node.configured: allow-admin changed from 127.0.0.0/8 to 127.0.0.1/32",
	}
	for _, f := range oldNoteFixtures {
		for _, n := range f.open(t) {
			last := n.log.Last().Seq
			for reader, events := range map[string]func(func(event.Event, error) bool){
				"Events":  n.log.Events(0, last),
				"Changes": n.log.Changes(0, last),
				"Tagged":  n.log.Narrow("").Tagged(0, last, eventlog.NodeTag),
			} {
				var got []string
				for e, err := range events {
					must(t, err)
					if note, ok := e.Data.(event.Note); ok {
						got = append(got, string(e.Kind())+": "+note.Summary())
					}
				}
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("%s, by %s:\n%s", f.name, reader, diff)
				}
			}
		}

		backup, err := os.ReadFile(filepath.Join("testdata", f.name, "backup"))
		must(t, err)
		report, err := VerifyBackup(t.Context(), bytes.NewReader(backup), VerifyOptions{})
		if err != nil || len(report.Restores) != 1 || report.Restores[0].BackupSeq != 6 {
			t.Errorf("the backup of %s verifies as %+v: %v", f.name, report, err)
		}
	}
}

var newNoteFixture = fixture{
	name:   "format3-notes",
	hash:   "101790d9a20b7d13fb279856d4b1a5beff4ff979fce42a385cea4fd1df0b6152",
	digest: "5900acd2d3f53f0a8c1782ebf5ff852c957f0a7c38487f0ce69f2c898ff09e2b",
}

// laterEvents has the kinds and fields of format 3 that its first fixture lacks.
func laterEvents() []event.Payload {
	at := time.UnixMilli(1_700_000_000_000).UTC()
	fifo := joined(0, 2)
	fifo.Topics.Writes[0].Entry.Reported.Order = event.OrderOff
	fifo.Topics.Writes[0].Entry.Reported.Attributes = `{"message.type":"FIFO"}`
	removal := event.Removal{Broker: broker(1), Last: true, LastHeard: at}
	return []event.Payload{
		&event.NodeImported{Files: []string{"kvConfig.json"}},
		&event.NodeRestored{At: at, BackupSeq: 1, BackupTime: at},
		&event.NodeConfigured{Settings: []event.Setting{{Name: "version", Value: "v3", Changed: true, Was: "v2"}}},
		&event.NodePaused{From: at, To: at.Add(time.Minute)},
		fifo,
		joined(1, 2),
		&event.Expired{Removal: removal, Lender: "127.0.2.1:9876", LoanEnd: event.LoanPeerLost},
		&event.WriteWiped{Group: "absent", Unchanged: true},
		&event.WriteAdded{Group: "absent", Unchanged: true},
		&event.Drained{Drain: event.Drain{Group: "absent", Since: at}, Unchanged: true},
		&event.KeyPut{Namespace: "n", Key: "k", Value: "v", Unchanged: true},
		&event.KeyDeleted{Namespace: "n", Key: "absent", Unchanged: true},
		&event.Configured{Switches: projections.Empty().Switches(), Unchanged: true},
	}
}

// openWith opens a fixture that must hold just these events. With -new-fixture it first writes one that is missing.
func (f fixture) openWith(t *testing.T, events func() []event.Payload) []*node {
	if to := filepath.Join("testdata", f.name); *newFixture && !exists(to) {
		n := open(t, t.TempDir(), Options{Node: "ns-1"})
		n.record(events()...)
		n.settle()
		must(t, os.CopyFS(filepath.Join(to, "data"), os.DirFS(string(n.dir))))
		must(t, os.WriteFile(filepath.Join(to, "backup"), n.backup(), 0o644))
	}
	nodes := f.open(t)
	for _, n := range nodes {
		var got []event.Payload
		for e, err := range n.log.Events(0, n.log.Last().Seq) {
			must(t, err)
			got = append(got, e.Data)
		}
		if diff := cmp.Diff(events(), got); diff != "" {
			t.Errorf("the events differ:\n%s", diff)
		}
	}
	return nodes
}

func TestNotesAndAttributesStillOpen(t *testing.T) {
	for _, n := range newNoteFixture.openWith(t, laterEvents) {
		hasAttributes := func(e event.Entry) bool { return e.Reported.Attributes != "" }
		if !slices.ContainsFunc(n.Head().State.Tables().Entries, hasAttributes) {
			t.Error("the tables have no attributes")
		}
	}
}

func TestFindingsAndFailingSendsStillOpen(t *testing.T) {
	f := fixture{
		name:   "format3-findings",
		hash:   "7bd984abf50f786f5ac123f28f9a4db1e507409852458ee6b8edbd9a58353468",
		digest: "bade4bc79261ee8cb2d9a321c53d4d33a5a673050b295b721dc54261aef91f56",
	}
	f.openWith(t, func() []event.Payload {
		at := time.UnixMilli(1_700_000_000_000).UTC()
		fullDisk := event.Suspicion{Broker: broker(0), Since: at, Cause: "its disk is full", SendFault: event.FaultStore}
		return []event.Payload{
			joined(0, 2),
			joined(1, 2),
			&event.Suspected{Suspicion: fullDisk},
			&event.Expired{Removal: event.Removal{Broker: broker(1), Last: true}, Successor: broker(2)},
			&event.NodeFound{Code: "bad_address", Subject: "a/0", Group: "a", Text: "text", Since: at, Ended: true},
		}
	})
}
