package history_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/snapshots"
)

// interview asks every question about several positions, and returns the answers and the errors.
func interview(t *testing.T, h history.History, positions []history.Position) (answers []string) {
	ctx, page := t.Context(), history.Page{Limit: 4}
	note := func(answer any, err error) {
		if err != nil {
			answer = fmt.Sprint(err, errors.Is(err, history.ErrInvalid), errors.Is(err, history.ErrOutOfRange))
		}
		answers = append(answers, asJSON(t, answer))
	}
	for _, p := range positions {
		note(h.Brokers(ctx, p))
		note(h.State(ctx, p, page))
		note(h.Topics(ctx, p, "T", page))
		note(h.Diff(ctx, "3", p, page))
		note(h.Timeline(ctx, "", p))
		note(h.Events(ctx, history.Filter{Since: p, Until: positions[len(positions)-1], All: true}, page))
		for _, topic := range []string{"orders", "t0", "<&>"} {
			note(h.Route(ctx, topic, p))
			why, err := h.Explain(ctx, topic, p)
			if err == nil {
				why.Clients = nil // only a server knows why it has no record of them
			}
			note(why, err)
			note(h.Events(ctx, history.Filter{Until: p, Topic: topic, Newest: true}, page))
		}
		if tables, moment, err := h.Tables(ctx, p); err == nil {
			note([]any{moment, projections.Restore(tables).Digest()}, nil)
		}
	}
	return answers
}

func fingerprint(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		info := must(d.Info())(t)
		files[path] = fmt.Sprint(info.Size(), info.ModTime())
		return err
	})
	return must(files, err)(t)
}

func TestAServerAndItsDirectoryGiveTheSameAnswers(t *testing.T) {
	w, r := newWorld(t), rand.New(rand.NewPCG(1, 1))
	incident(w)
	positions := []history.Position{"0", "7", "12", w.pass(time.Minute), "9999", "whenever", "1999-12-31"}
	w.start()
	w.register(event.Broker{Cluster: "<c>", Name: "a\u2028&", Addr: "127.0.4.1:1"}, 1, "<&>", "orders")
	positions = append(positions, seq(w.head()), history.Position(w.store.Head().Position.ID.String()))
	for range 60 {
		churn(w, r)
	}
	positions = append(positions, seq(w.head()-20), seq(w.head()))
	served := interview(t, w.remote(), positions)

	if err := w.store.Close(); err != nil {
		t.Fatal(err)
	}
	before := fingerprint(t, w.dir)
	stopped := w.stopped()
	equal(t, "answers", interview(t, stopped, positions), served)
	if v := must(stopped.Verify(t.Context(), history.VerifyOptions{}))(t); !v.OK {
		t.Errorf("verify: %+v", v.Fault)
	}
	equal(t, "the directory", fingerprint(t, w.dir), before)
}

func TestPositionsResolveOrGiveTheRange(t *testing.T) {
	w := newWorld(t)
	first := w.now
	incident(w)
	h := w.remote()
	seventh := must(w.store.Log().Event(7))(t)
	for p, want := range map[history.Position]uint64{
		"": 22, "now": 22, "0": 0, "7": 7, "1h": 22, history.Position(seventh.ID.String()): 7,
		at(seventh.Time): 7, at(seventh.Time.Add(-time.Millisecond)): 6, at(seventh.Time.Add(999 * time.Millisecond)): 7,
	} {
		equal(t, string(p), must(h.Brokers(t.Context(), p))(t).Seq, want)
	}
	const layout = "2006-01-02T15:04:05.000-07:00"
	have := fmt.Sprintf("; history runs from event 1 (%s) to event 22 (%s)", first.Format(layout), w.now.Format(layout))
	for p, want := range map[history.Position]struct {
		kind error
		text string
	}{
		"23":                          {history.ErrOutOfRange, "is in the future"},
		at(time.Now().Add(time.Hour)): {history.ErrOutOfRange, "is in the future"},
		"7ZZZZZZZZZZZZZZZZZZZZZZZZZ":  {history.ErrOutOfRange, "is in the future"},
		"3d":                          {history.ErrOutOfRange, "is before this history begins"},
		"1066-10-14":                  {history.ErrOutOfRange, "is before this history begins"},
		"teatime":                     {history.ErrInvalid, "is unreadable: give a sequence number"},
	} {
		_, err := h.Brokers(t.Context(), p)
		if !errors.Is(err, want.kind) || !strings.Contains(err.Error(), want.text) || !strings.HasSuffix(err.Error(), have) {
			t.Errorf("%s: %v", p, err)
		}
	}
}

func TestHistoryWorksAfterATrim(t *testing.T) {
	w := newWorld(t)
	began := at(w.now)
	w.register(masterA, 1, "orders", "refunds")
	if err := w.store.Close(); err != nil {
		t.Fatal(err)
	}
	w.open(snapshots.Options{RetainAge: time.Hour})
	for deadline := time.Now().Add(time.Minute); w.store.Log().First().Seq <= 2; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("nothing was trimmed")
		}
		w.now = time.Now().Add(-time.Minute)
		w.register(masterA, 1, "orders", "refunds")
	}
	w.now = time.Now().Add(-time.Minute)
	w.close(masterA)

	first := w.store.Log().First().Seq
	for _, p := range []history.Position{"0", "1"} {
		_, err := w.Route(t.Context(), "orders", p)
		_, errSince := w.Events(t.Context(), history.Filter{Since: p}, history.Page{})
		for _, err := range []error{err, errSince} {
			if !errors.Is(err, history.ErrOutOfRange) || !strings.Contains(err.Error(), fmt.Sprintf("no longer kept; history runs from event %d", first)) {
				t.Errorf("%s: %v", p, err)
			}
		}
	}
	for _, since := range []history.Position{"", began} {
		found := must(w.Events(t.Context(), history.Filter{Topic: "orders", Since: since}, history.Page{}))(t)
		equal(t, "events", found.Events[0].Seq, w.head())
		equal(t, "not covered", kindsOf(found.Uncovered), []string{"trimmed"})
	}
	for _, err := range w.Follow(t.Context(), history.Filter{Since: began}, "") {
		equal(t, "a stream refuses to begin with a gap", errors.Is(err, history.ErrOutOfRange), true)
		break
	}
	equal(t, "not covered by explain", kindsOf(must(w.Explain(t.Context(), "orders", ""))(t).Uncovered), []string{"trimmed"})
	equal(t, "why", must(w.Explain(t.Context(), "orders", ""))(t).Findings[0].Code, "left")
	equal(t, "spans", len(must(w.Timeline(t.Context(), "", ""))(t).Lanes[0].Spans), 2)
}

func TestStatusListsEveryProblem(t *testing.T) {
	w := newWorld(t)
	w.now = time.Now().Add(-10 * time.Second)
	w.register(masterB, 1, "audit", "refunds")
	equal(t, "problems", must(w.Status(t.Context()))(t).Problems, []string{})

	w.register(slaveA, 1, "orders", "refunds")
	w.do(projections.WipeWrite{Group: "broker-b"})
	w.start()
	w.register(masterB, 1, "audit", "refunds")
	w.live.Store(&history.Live{Reason: "disk full", Feed: &history.Feed{Lag: 3, Error: "connection refused"}, Peers: []history.Peer{
		{Addr: "127.0.0.2:9876", Error: "timed out"},
		{Addr: "127.0.0.3:9876", Differences: []history.Difference{{Summary: "broker-b is missing"}}},
	}})
	status := must(w.remote().Status(t.Context()))(t)
	equal(t, "problems", status.Problems, []string{
		"Not recording: disk full.",
		"broker-a has never had a master, as far as this node remembers. A slave needs the brokerName of its master.",
		"Peer 127.0.0.3:9876 differs: broker-b is missing.",
		"Peer 127.0.0.2:9876 is unreachable: timed out.",
		"The feed is 3 events behind: connection refused.",
	})
	equal(t, "counts", []int{status.Brokers, status.Groups, status.Topics, len(status.Wiped), len(status.Recovered)}, []int{2, 2, 2, 1, 1})
}

func TestStateAndTopicsArePaged(t *testing.T) {
	w := newWorld(t)
	r := registration(masterA, 1, numbered(25)...)
	r.Mappings = []event.Mapping{{Topic: "topic-00012", BName: "broker-a"}}
	w.do(r)
	whole := must(w.State(t.Context(), "2", history.Page{}))(t)
	paged := must(w.State(t.Context(), "2", history.Page{Limit: 10}))(t)
	equal(t, "first page", []int{len(paged.TopicQueueTable), len(paged.TopicQueueMappingInfoTable)}, []int{10, 0})
	for paged.Next != "" {
		page := must(w.State(t.Context(), "2", history.Page{Limit: 10, After: paged.Next}))(t)
		maps.Copy(paged.TopicQueueTable, page.TopicQueueTable)
		maps.Copy(paged.TopicQueueMappingInfoTable, page.TopicQueueMappingInfoTable)
		paged.Next = page.Next
	}
	equal(t, "all pages", paged, whole)
	equal(t, "at once", asJSON(t, must(history.WholeState(t.Context(), w.remote(), "2"))(t)), asJSON(t, whole))
	equal(t, "digest", whole.Digest, w.state.Digest())

	found := must(w.Topics(t.Context(), "", "C-0001", history.Page{Limit: 2, After: "topic-00013"}))(t)
	equal(t, "topics", found.Topics, []history.Topic{
		{Name: "topic-00013", Groups: 1, ReadQueues: 4, WriteQueues: 4}, {Name: "topic-00014", Groups: 1, ReadQueues: 4, WriteQueues: 4},
	})
	equal(t, "total and next", fmt.Sprint(found.Total, " ", found.Next), "10 topic-00015")
}

func TestDiffGroupsTopicsThatChangedAlike(t *testing.T) {
	w := newWorld(t)
	incident(w)
	const all, wiped = "4 read, 4 write, perm 6", "4 read, 4 write, perm 4, wiped"
	equal(t, "a wipe", must(w.Diff(t.Context(), "4", "7", history.Page{}))(t).Changes, []history.Change{
		{Table: "topicQueueTable", Action: "changed", Subject: "broker-a", Before: all, After: wiped, Count: 2, Topics: []string{"orders", "refunds"}},
	})
	gone := must(w.Diff(t.Context(), "10", "12", history.Page{Limit: 1, After: "1"}))(t)
	equal(t, "the second page of a departure", gone.Changes, []history.Change{
		{Table: "clusterAddrTable", Action: "removed", Subject: "broker-a", Before: "in prod"},
		{Table: "brokerAddrTable", Action: "removed", Subject: "broker-a/0", Before: masterA.Addr},
		{Table: "brokerAddrTable", Action: "removed", Subject: "broker-a/1", Before: slaveA.Addr},
		{Table: "topicQueueTable", Action: "removed", Subject: "broker-a", Before: all, Count: 2, Topics: []string{"refunds"}},
		{Table: "topicQueueTable", Action: "removed", Subject: "routes", Before: "a route", Count: 1},
	})
	equal(t, "settings", must(w.Diff(t.Context(), "14", "16", history.Page{}))(t).Changes, []history.Change{
		{Table: "switches", Action: "changed", Subject: "orderMessageEnable", Before: "false", After: "true"},
		{Table: "kvConfigTable", Action: "added", Subject: "ORDER_TOPIC_CONFIG/orders", After: `"broker-b:1"`},
	})
	equal(t, "signs of life", must(w.Diff(t.Context(), "4", "6", history.Page{}))(t).Changes, []history.Change{})
}

func TestTimelineShowsRolesAndOutages(t *testing.T) {
	w := newWorld(t)
	zero := w.now
	w.register(masterA, 1, "orders", "refunds") // second 1
	w.register(slaveA, 1, "orders", "refunds")
	w.do(projections.WipeWrite{Group: "broker-a"})
	w.register(masterA, 2, "orders", "refunds")
	w.close(masterA) // second 5
	w.do(projections.Stop{})
	w.start()
	w.start()
	w.record(&event.Rebased{Reason: event.RebaseGap, Tables: *w.state.Tables()})
	w.register(event.Broker{Cluster: "prod", Name: "broker-a", Addr: slaveA.Addr}, 1, "orders", "refunds") // second 10

	draw := func(since, until history.Position) (lines []string) {
		timeline := must(w.Timeline(t.Context(), since, until))(t)
		span := func(from, to time.Time) string { return fmt.Sprint(from.Sub(zero), "-", to.Sub(zero)) }
		for _, lane := range timeline.Lanes {
			line := lane.Addr
			for _, s := range lane.Spans {
				line += fmt.Sprintf(" %s %s", s.Role, span(s.From, s.To))
			}
			lines = append(lines, line)
		}
		for _, o := range timeline.Outages {
			lines = append(lines, string(o.Kind)+" "+span(o.From, o.To))
		}
		return lines
	}
	equal(t, "whole", draw("", at(zero.Add(12*time.Second))), []string{
		"127.0.1.1:10911 master 1s-3s wiped 3s-4s master 4s-5s gone 5s-12s",
		"127.0.1.2:10911 slave 2s-10s master 10s-12s",
		"stopped 6s-7s", "crashed 7s-8s", "gap 8s-9s",
	})
	equal(t, "part", draw(at(zero.Add(3500*time.Millisecond)), at(zero.Add(6500*time.Millisecond))), []string{
		"127.0.1.1:10911 wiped 3.5s-4s master 4s-5s gone 5s-6.5s",
		"127.0.1.2:10911 slave 3.5s-6.5s",
		"stopped 6s-6.5s",
	})
}

func TestVerifyAndBackupOverHTTP(t *testing.T) {
	w := newWorld(t)
	incident(w)
	h, noted := w.remote(), must(w.store.Log().Event(9))(t).Hash
	var progress uint64
	v := must(h.Verify(t.Context(), history.VerifyOptions{Hash: noted, Progress: func(done, _ uint64) { progress = done }}))(t)
	if !v.OK || v.Events != 22 || v.HashSeq != 9 || progress != 22 {
		t.Errorf("got %+v after progress %d", v, progress)
	}
	if v := must(h.Verify(t.Context(), history.VerifyOptions{Hash: event.Hash{1}}))(t); v.OK || v.Fault == nil {
		t.Errorf("a foreign hash gives %+v", v)
	}

	var backup bytes.Buffer
	if err := h.Backup(t.Context(), &backup); err != nil {
		t.Fatal(err)
	}
	equal(t, "restored digest", must(snapshots.Restore(t.Context(), &backup, t.TempDir()))(t).Digest, w.state.Digest())
}

func TestADamagedDirectoryCanStillBeVerified(t *testing.T) {
	w := newWorld(t)
	incident(w)
	segment := w.store.Log().Segments()[0].Path
	if err := errors.Join(w.store.Close(), os.Truncate(segment, 0)); err != nil {
		t.Fatal(err)
	}
	h := w.stopped()
	if v := must(h.Verify(t.Context(), history.VerifyOptions{}))(t); v.OK || v.Fault.File != segment {
		t.Errorf("got %s", asJSON(t, v))
	}
	if route, err := h.Route(t.Context(), "orders", ""); err == nil {
		t.Errorf("a damaged directory gives the route %s", asJSON(t, route))
	}
}

// blocked is a reader of a backup that has stopped reading.
type blocked struct {
	ctx     context.Context
	writing chan<- struct{}
}

func (b blocked) Write([]byte) (int, error) {
	b.writing <- struct{}{}
	<-b.ctx.Done()
	return 0, b.ctx.Err()
}

func TestSlowReadersHoldUpNoQuestion(t *testing.T) {
	w := newWorld(t)
	incident(w)
	ctx, cancel := context.WithCancel(t.Context())
	const readers = 80 // more than there are turns on any machine
	writing, done := make(chan struct{}, 10*readers), make(chan error)
	for range readers {
		go func() { done <- w.Backup(ctx, blocked{ctx, writing}) }()
		<-writing
	}
	equal(t, "found", must(w.Route(t.Context(), "orders", "3"))(t).Found, true)
	cancel()
	for range readers {
		if err := <-done; !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled backup gives %v", err)
		}
	}
	if _, err := w.Explain(ctx, "orders", "3"); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled question gives %v", err)
	}
}
