package snapshots

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// node is an open Store, with the tables that it should have at each commit.
type node struct {
	*Store
	t    testing.TB
	past map[uint64]*projections.State
}

func open(t testing.TB, dir string, opts Options) *node {
	t.Helper()
	st, err := Open(dir, opts)
	must(t, err)
	t.Cleanup(func() { must(t, st.Close()) })
	// On a busy machine Open may not have waited for its chores.
	must(t, st.Append(nil, nil))
	return &node{st, t, map[uint64]*projections.State{}}
}

// record commits the payloads together.
func (n *node) record(payloads ...event.Payload) {
	n.t.Helper()
	events := make([]event.Event, len(payloads))
	for i, p := range payloads {
		events[i] = event.Event{Time: time.Now(), Caller: event.Caller{Addr: "127.0.0.1:50000", Language: "JAVA", Version: 479}, Data: p}
	}
	state := projections.Apply(n.Head().State, events...)
	must(n.t, n.Append(events, state))
	n.past[n.Head().Position.Seq] = state
}

func broker(i int) event.Broker {
	return event.Broker{Cluster: "prod", Name: fmt.Sprint("broker-", i), Addr: fmt.Sprintf("127.0.1.%d:10911", i)}
}

func joined(i, topics int) *event.Registered {
	b := broker(i)
	w := event.Write{Entry: event.Entry{Group: b.Name, Reported: event.Queues{Read: 8, Write: 8, Perm: 6}, Perm: 6, Writer: b.Addr}}
	for n := range topics {
		w.Topics = append(w.Topics, fmt.Sprintf("orders-of-region-%06d", n))
	}
	return &event.Registered{
		Broker: b, Named: int32(topics), Joined: true, Lease: &event.Lease{},
		Group:  &event.Group{Name: b.Name, Cluster: b.Cluster, Clusters: []string{b.Cluster}},
		Topics: event.TopicChange{Writes: []event.Write{w}},
	}
}

func left(i, topics int) *event.Closed {
	return &event.Closed{Reason: event.ReasonClosed, Removed: []event.Removal{{Broker: broker(i), Last: true, Topics: int32(topics)}}}
}

func put(key, value string) *event.KeyPut {
	return &event.KeyPut{Namespace: "n", Key: key, Value: value}
}

func beats(n int) []event.Payload {
	payloads := make([]event.Payload, n)
	for i := range payloads {
		payloads[i] = &event.Heartbeat{Broker: broker(i % 3), Code: 904}
	}
	return payloads
}

// seal ends the newest segment before the next commit.
func (n *node) seal() { must(n.t, n.log.Rotate()) }

// crash returns a copy of the directory as a kill would leave it, once the keeper is idle.
func (n *node) crash() string {
	n.t.Helper()
	n.settle()
	return copyDir(n.t, string(n.dir))
}

func (n *node) settle() {
	n.t.Helper()
	eventually(n.t, "the snapshots are written", func() bool {
		n.keeper.mu.Lock()
		defer n.keeper.mu.Unlock()
		return len(n.keeper.queue) == 0
	})
}

func eventually(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func copyDir(t testing.TB, dir string) string {
	t.Helper()
	to := filepath.Join(t.TempDir(), "data")
	must(t, os.CopyFS(to, os.DirFS(dir)))
	return to
}

// contents returns every file under dir, by its relative path.
func contents(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		b, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(b)
		return err
	}))
	return files
}

func sameTables(a, b *projections.State) bool {
	return a.Digest() == b.Digest() && bytes.Equal(a.Tables().Append(nil), b.Tables().Append(nil))
}

// checkPast compares st with every commit of ours that it keeps.
func (n *node) checkPast(st *Store) {
	n.t.Helper()
	checked := 0
	for seq, want := range n.past {
		if seq+1 < st.Log().First().Seq || seq > st.Log().Last().Seq {
			continue
		}
		got, err := st.At(n.t.Context(), seq)
		must(n.t, err)
		if checked++; got.Position.Seq != seq || !sameTables(got.State, want) {
			n.t.Fatalf("the tables at %d differ", seq)
		}
	}
	if checked == 0 {
		n.t.Fatal("no commit is kept")
	}
}

func whole(t testing.TB, st *Store) Report {
	t.Helper()
	report, err := st.Verify(t.Context(), VerifyOptions{})
	must(t, err)
	if report.Fault != nil {
		t.Fatal(report.Fault)
	}
	return report
}

// story fills three segments. In the last, after every snapshot, broker 1 leaves and a key changes.
func story(t testing.TB, dir string) *node {
	n := open(t, dir, Options{Node: "ns-1"})
	n.record(joined(0, 20), joined(1, 20), put("early", "1"))
	n.record(beats(100)...)
	n.seal()
	n.record(joined(2, 300), put("late", "1"))
	n.record(beats(100)...)
	n.seal()
	n.record(beats(100)...)
	n.record(left(1, 20))
	n.record(beats(100)...)
	n.record(put("late", "2"))
	return n
}
