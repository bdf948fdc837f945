package faulttest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/internal/witness"
)

// witnessed is a node, and a peer that keeps marks of it.
type witnessed struct {
	*servertest.Node
	t    *testing.T
	peer *servertest.Node
}

// startWitnessed returns once the peer has seen event 2, an admin write.
func startWitnessed(t *testing.T, edits ...func(*server.Config)) *witnessed {
	addrs := []string{servertest.FreeAddr(t), servertest.FreeAddr(t)}
	member := func(i int) func(*server.Config) {
		return func(c *server.Config) {
			c.Node = fmt.Sprint("ns-", i+1)
			c.Listen = addrs[i]
			c.Peers = server.PeersConfig{Addrs: addrs, Period: 100 * time.Millisecond}
		}
	}
	w := &witnessed{t: t, Node: servertest.Start(t, append(edits, member(0))...), peer: servertest.Start(t, member(1))}
	w.write("first")
	return w
}

// write makes an admin write, and waits until the peer has kept a mark of it.
func (w *witnessed) write(value string) {
	w.t.Helper()
	w.Dial().Must(putKV("k", value))
	status := w.Status()
	servertest.Eventually(w.t, func() error {
		peers, err := witness.Read(w.peer.Config.DataDir)
		if len(peers) != 1 || peers[0].Marks[len(peers[0].Marks)-1].Hash != status.Hash {
			return fmt.Errorf("no mark of event %d in %v: %w", status.Seq, peers, err)
		}
		return nil
	})
}

func (w *witnessed) verify(status int, words ...string) {
	w.t.Helper()
	wantCommand(w.t, status, words, "verify", "--server", w.HTTPURL, "--server", w.peer.HTTPURL)
}

// forge rewrites the event log of the stopped node, with its identity and a sound chain, and starts the node.
func (w *witnessed) forge(edit func([]event.Event) []event.Event) {
	w.Stop()
	dir := filepath.Join(w.Config.DataDir, "log")
	log, err := eventlog.Open(dir, eventlog.Options{})
	servertest.Check(w.t, err)
	var events []event.Event
	for e, err := range log.Events(1, log.Last().Seq) {
		servertest.Check(w.t, err)
		events = append(events, e)
	}
	servertest.Check(w.t, log.Close())
	servertest.Check(w.t, os.RemoveAll(dir))
	servertest.Check(w.t, os.RemoveAll(filepath.Join(w.Config.DataDir, "snapshots")))

	events = edit(events)
	var prev event.Hash
	for i := range events {
		events[i].Seq = uint64(i + 1)
		events[i].Prev = prev
		events[i].AppendRecord(nil)
		prev = events[i].Hash
	}
	forged := eventlog.New(dir, log.ID(), eventlog.Position{}, eventlog.Options{})
	servertest.Check(w.t, forged.Import(events))
	servertest.Check(w.t, forged.Close())
	w.Start()
	wantCommand(w.t, 0, []string{"The history is whole"}, "verify", "--server", w.HTTPURL)
}

func TestThePeersConfirmAnHonestHistory(t *testing.T) {
	t.Parallel()
	w := startWitnessed(t)
	w.Restart()
	w.peer.Restart()
	w.write("second")
	servertest.Eventually(t, func() error {
		status, out := servertest.Command(t, "verify", "--server", w.HTTPURL+","+w.peer.HTTPURL)
		if status != 0 || !strings.Contains(out, "ns-2 confirms it up to event 5") || !strings.Contains(out, "Each history is whole") {
			return fmt.Errorf("status %d:\n%s", status, out)
		}
		return nil
	})

	outsider := servertest.Start(t)
	wantCommand(t, 0, []string{"Not checked: ns-1 at " + w.Addr}, "verify", "--server", outsider.HTTPURL+","+w.peer.HTTPURL)
}

func TestThePeersNameAnEdit(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string]func([]event.Event) []event.Event{
		"a value is changed": func(events []event.Event) []event.Event {
			events[2].Data.(*event.KeyPut).Value = "harmless"
			return events
		},
		"an event is taken out": func(events []event.Event) []event.Event { return slices.Delete(events, 2, 3) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := startWitnessed(t)
			w.write("second")
			w.write("third")
			w.forge(edit)
			w.write("later") // a mark of the forged chain must not hide the edit
			w.verify(1, "Edited: event ", "no longer has the hash that ns-2 kept", "lies in events 3 to ", "The history of ns-1 is not whole")
		})
	}
}

func TestThePeersNameARollback(t *testing.T) {
	t.Parallel()
	w := startWitnessed(t)
	w.write("second")
	w.forge(func(events []event.Event) []event.Event { return events[:2] })
	w.write("later")
	w.verify(1, "Rolled back: ns-2 saw it reach event 3", "No restore is recorded", "unchanged up to event 2")
}

func TestThePeersSayWhatARestoreLost(t *testing.T) {
	t.Parallel()
	w := startWitnessed(t)
	backup := filepath.Join(t.TempDir(), "backup")
	wantCommand(t, 0, nil, "backup", backup, "--server", w.HTTPURL)
	w.Dial().Must(putKV("k", "second"))
	w.write("third")
	w.Stop()
	w.Config.DataDir = filepath.Join(w.Config.DataDir, "new")
	wantCommand(t, 0, nil, "restore", backup, "--data-dir", w.Config.DataDir)
	w.Start()
	w.write("later")
	w.verify(1, "It was restored at ", "Rolled back: ", "The restore lost events 3 to 4")
}

func TestAReplacedNodeIsNamedAndIsNoFault(t *testing.T) {
	t.Parallel()
	w := startWitnessed(t)
	w.Stop()
	w.Config.DataDir = filepath.Join(w.Config.DataDir, "new")
	w.Config.Node = "ns-3"
	w.Start()
	w.write("later")
	w.verify(0, "ns-3: ", "Replaced: it had another event log", "saw reach event 2", "is not confirmed as whole")
}

func TestATrimIsNoRollback(t *testing.T) {
	t.Parallel()
	w := startWitnessed(t, func(c *server.Config) { c.RetainSize = 256 << 10 })
	c := w.Dial()
	servertest.Eventually(t, func() error {
		c.Must(putKV("k", servertest.Noise(30_000)))
		if first := w.Status().First.Seq; first <= 2 {
			return fmt.Errorf("the history begins at event %d", first)
		}
		return nil
	})
	w.write("later")
	w.verify(0, "ns-2 confirms it up to event")
}
