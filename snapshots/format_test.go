package snapshots

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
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

// formats returns the format of the log, of the newest snapshot and of a backup.
func (n *node) formats() [3]int {
	n.t.Helper()
	n.keeper.save(n.Head(), false)
	n.settle()
	files, err := n.dir.snapshots().list()
	must(n.t, err)
	s, err := files[len(files)-1].read()
	must(n.t, err)
	b, err := openBackup(bytes.NewReader(n.backup()))
	must(n.t, err)
	return [3]int{n.log.Format(), s.Format, b.Format}
}

func TestTheFormatRisesOnlyForAnEventThatNeedsIt(t *testing.T) {
	shared := projections.Apply(projections.Empty(), event.Event{Data: joined(0, 3)}, event.Event{Data: sharing(0)})
	for name, needy := range map[string]event.Payload{
		"a shared address":        sharing(0),
		"a drain":                 &event.Drained{Drain: event.Drain{Group: "broker-0"}},
		"a loan":                  &event.Registered{Broker: broker(0), Lease: &event.Lease{Lender: "127.0.2.1:9876"}},
		"a rebase that holds one": &event.Rebased{Reason: event.RebaseGap, Tables: *shared.Tables()},
		"a marked event":          fromALaterVersion(),
	} {
		t.Run(name, func(t *testing.T) {
			var logged strings.Builder
			n := open(t, t.TempDir(), Options{Logger: slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelWarn}))})
			elsewhere := joined(1, 3)
			elsewhere.Broker.Cluster = "test"
			elsewhere.Broker.Addr = broker(0).Addr
			n.record(joined(0, 3), elsewhere)
			n.record(&event.Rebased{Reason: event.RebaseGap, Tables: *n.Head().State.Tables()})
			n.seal()
			if got := n.formats(); got != [3]int{1, 1, 1} {
				t.Fatalf("before: formats %v", got)
			}

			n.record(needy)
			if got := open(t, n.crash(), Options{}).formats(); got != [3]int{2, 2, 2} {
				t.Fatalf("after a crash: formats %v", got)
			}

			// The format outlives the event that raised it, also through a restore.
			n.seal()
			n.record(put("k", "v"))
			n.settle()
			for len(n.log.Segments()) > 1 {
				must(t, n.keeper.trim(n.log.Segments(), "for the test"))
			}
			restored := t.TempDir()
			_, err := Restore(t.Context(), bytes.NewReader(n.backup()), restored)
			must(t, err)
			if got := open(t, restored, Options{}).formats(); got != [3]int{2, 2, 2} {
				t.Errorf("after a trim and a restore: formats %v", got)
			}
			must(t, n.Close())
			if got := strings.Count(logged.String(), "raised the format"); got != 1 {
				t.Errorf("the process log says so %d times", got)
			}
			if reason := eventlog.FormatReason(event.Event{Data: needy}); !strings.Contains(logged.String(), `reason="`+reason+`"`) {
				t.Errorf("the process log does not say that %s:\n%s", reason, &logged)
			}
		})
	}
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
