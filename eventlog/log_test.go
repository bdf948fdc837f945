package eventlog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/eventlog/event"
)

var epoch = time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)

func heartbeat(broker int, at time.Time) event.Event {
	host := fmt.Sprintf("127.20.%d.%d", 100+broker/100, 100+broker%100)
	return event.Event{
		Time:   at,
		Caller: event.Caller{Addr: host + ":54321", Language: "JAVA", Version: 479},
		Data: &event.Heartbeat{Code: 904, Broker: event.Broker{
			Cluster: "DefaultCluster", Name: fmt.Sprintf("rocketmq-broker-%d.prod.local", broker), Addr: host + ":10911",
		}},
	}
}

// mixed returns events a second apart: mostly heartbeats, some changes, a few of those large.
func mixed(from, n int) []event.Event {
	events := make([]event.Event, n)
	for i := range events {
		k := from + i
		events[i] = heartbeat(k%5, epoch.Add(time.Duration(k)*time.Second))
		switch {
		case k%97 == 50:
			events[i].Data = &event.KeyPut{Namespace: "n", Key: "large", Value: strings.Repeat("x", 5000+k)}
		case k%31 == 9:
			events[i].Data = &event.Retracted{Topics: topics(k%11, k%4*k%700)}
		case k%23 == 5:
			events[i].Data = &event.WriteWiped{Group: fmt.Sprint("group-", k%3)}
		case k%7 == 3:
			events[i].Data = &event.KeyPut{Namespace: "n", Key: "small", Value: fmt.Sprint(k)}
		}
	}
	return events
}

func topics(from, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint("topic-", from+i))
	}
	return names
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string, opts Options) *Log {
	t.Helper()
	l, err := Open(dir, opts)
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	return l
}

// fill appends segments of 200 mixed events each.
func fill(t testing.TB, l *Log, segments int) []event.Event {
	t.Helper()
	events := mixed(int(l.Last().Seq), segments*200)
	for i := 0; i < len(events); i += 100 {
		if i > 0 && i%200 == 0 {
			must(t, l.Rotate())
		}
		must(t, l.Append(events[i:i+100]))
	}
	return events
}

func collect(events iter.Seq2[event.Event, error]) (list []event.Event, err error) {
	for e, err := range events {
		if err != nil {
			return list, err
		}
		list = append(list, e)
	}
	return list, nil
}

func expect(t *testing.T, what string, events iter.Seq2[event.Event, error], want []event.Event) {
	t.Helper()
	got, err := collect(events)
	if err != nil {
		t.Fatalf("%s: %v", what, err)
	}
	if !slices.EqualFunc(got, want, sameEvent) {
		t.Fatalf("%s (-want +got):\n%s", what, cmp.Diff(want, got, cmpopts.EquateEmpty()))
	}
}

func sameEvent(a, b event.Event) bool { return a.Hash == b.Hash }

func changesOf(events []event.Event) []event.Event {
	return slices.DeleteFunc(slices.Clone(events), event.Event.Quiet)
}

func TestEveryRangeReadsBackAfterReopening(t *testing.T) {
	dir := t.TempDir()
	l := open(t, dir, Options{})
	events, id := fill(t, l, 3), l.ID()
	must(t, l.Close())

	l = open(t, dir, Options{})
	must(t, l.CheckTail())
	more := mixed(len(events), 8000) // several read transactions' worth, of changes too
	must(t, l.Append(more))
	events = append(events, more...)
	if l.ID() != id || l.First() != PositionOf(events[0]) || l.Last() != PositionOf(events[len(events)-1]) {
		t.Fatalf("log %v from %v to %v", l.ID(), l.First(), l.Last())
	}
	got, err := collect(l.Verify(math.MaxUint64))
	must(t, err)
	if diff := cmp.Diff(events[:600], got[:600]); diff != "" {
		t.Fatal(diff)
	}
	edges := []uint64{1, 4, 5, 200, 201, 403, 8600}
	for _, from := range edges {
		for _, to := range edges {
			want := events[from-1 : max(to, from-1)]
			name := fmt.Sprintf("(%d, %d)", from, to)
			expect(t, "Events"+name, l.Events(from, to), want)
			want = changesOf(want)
			expect(t, "Changes"+name, l.Changes(from, to), want)
			slices.Reverse(want)
			expect(t, "ChangesBackward"+name, l.ChangesBackward(from, to), want)
		}
	}
	if _, err := l.Event(8601); !errors.Is(err, ErrFuture) {
		t.Errorf("the event after the last: %v", err)
	}
}

func TestOpenWritesNothing(t *testing.T) {
	dir := t.TempDir() + "/log"
	l := open(t, dir, Options{})
	expect(t, "an empty log", l.Events(0, 10), nil)
	must(t, l.Close())
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("the directory: %v", err)
	}
}

func TestIDsRiseWhateverTheClockDoes(t *testing.T) {
	dir := t.TempDir()
	var last ulid.ULID
	for _, at := range []time.Time{epoch, epoch, epoch.Add(-time.Hour), {}, epoch.AddDate(1, 0, 0), epoch, epoch.AddDate(20000, 0, 0), epoch} {
		l := open(t, dir, Options{})
		events := []event.Event{heartbeat(0, at), heartbeat(0, at), heartbeat(0, at.Add(-time.Minute))}
		must(t, l.Append(events))
		for _, e := range events {
			if e.ID.Compare(last) <= 0 {
				t.Fatalf("at %v: %v follows %v", at, e.ID, last)
			}
			last = e.ID
			if seq, err := l.SeqOf(e.ID); seq != e.Seq || err != nil {
				t.Fatalf("SeqOf(event %d) = %d, %v", e.Seq, seq, err)
			}
		}
		must(t, l.Close())
	}
}

func TestTimesResolveToPositions(t *testing.T) {
	l := open(t, t.TempDir(), Options{})
	for _, e := range fill(t, l, 3) {
		at, err := l.SeqAt(e.Time)
		must(t, err)
		before, err := l.SeqAt(e.Time.Add(-time.Millisecond))
		must(t, err)
		p, err := l.Position(e.Seq)
		if at != e.Seq || before != e.Seq-1 || p != PositionOf(e) || err != nil {
			t.Fatalf("event %d: at %d, before %d, position %v, %v", e.Seq, at, before, p, err)
		}
	}
}

func TestTrimKeepsTheRestReadable(t *testing.T) {
	dir := t.TempDir()
	l := open(t, dir, Options{})
	events := fill(t, l, 3)
	must(t, l.Trim())
	must(t, l.Trim())
	must(t, l.Rotate())
	if l.Trim() == nil {
		t.Fatal("trimmed the last event")
	}
	for range 2 {
		expect(t, "Verify", l.Verify(math.MaxUint64), events[400:])
		if base, err := l.Position(400); base != PositionOf(events[399]) || err != nil || l.First() != PositionOf(events[400]) {
			t.Fatalf("base %v, first %v, %v", base, l.First(), err)
		}
		_, byNumber := l.Event(400)
		_, byTime := l.SeqAt(events[398].Time)
		_, backward := collect(l.ChangesBackward(1, 600))
		for _, err := range []error{byNumber, byTime, backward} {
			if !errors.Is(err, ErrTrimmed) {
				t.Errorf("got %v, want ErrTrimmed", err)
			}
		}
		must(t, l.Close())
		l = open(t, dir, Options{})
	}
}

func TestSegmentsEndBySizeAndByAge(t *testing.T) {
	for _, opts := range []Options{{SegmentSize: 64 << 10}, {SegmentAge: 5 * time.Minute}} {
		l := open(t, t.TempDir(), opts)
		for i := range 10 {
			must(t, l.Append(mixed(i*100, 100)))
		}
		if n := len(l.Segments()); n < 3 || n > 8 {
			t.Errorf("%+v: %d segments", opts, n)
		}
	}
}

func TestImportKeepsStampsAndRefusesAnotherHistory(t *testing.T) {
	source := open(t, t.TempDir(), Options{})
	events := fill(t, source, 1)
	l := New(t.TempDir(), source.ID(), PositionOf(events[49]), Options{})
	defer l.Close()
	if l.Import(events[51:]) == nil {
		t.Fatal("imported across a gap")
	}
	must(t, l.Import(events[50:]))
	expect(t, "the copy", l.Verify(math.MaxUint64), events[50:])
}

func TestANewLogDoesNotOverwriteAnOldOne(t *testing.T) {
	dir := t.TempDir()
	fill(t, open(t, dir, Options{}), 1)
	if err := New(dir, ulid.ULID{}, Position{}, Options{}).Append(mixed(0, 1)); err == nil {
		t.Fatal("appended")
	}
}

func TestWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := open(t, t.TempDir(), Options{})
		done := make(chan error, 2)
		go func() { done <- l.Wait(t.Context(), 2) }()
		go func() { done <- l.Wait(t.Context(), 3) }()
		must(t, l.Append(mixed(0, 1)))
		if synctest.Wait(); len(done) > 0 {
			t.Fatal("woke early")
		}
		must(t, l.Append(mixed(1, 1)))
		must(t, <-done)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := l.Wait(ctx, 3); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
		must(t, l.Close())
		if err := <-done; !errors.Is(err, ErrClosed) {
			t.Fatal(err)
		}
	})
}

// The loop's body would deadlock if it ran inside a transaction.
func TestAReaderHoldsNothingBetweenEvents(t *testing.T) {
	l := open(t, t.TempDir(), Options{})
	fill(t, l, 1)
	for _, err := range l.Events(1, 1) {
		must(t, err)
		fill(t, l, 2)
		must(t, l.Trim())
	}
}

func TestReadersBesideTheWriter(t *testing.T) {
	l := open(t, t.TempDir(), Options{SegmentSize: 64 << 10})
	const total = 3000
	var readers sync.WaitGroup
	for _, read := range []func(from, to uint64) iter.Seq2[event.Event, error]{l.Events, l.Changes, l.ChangesBackward} {
		readers.Go(func() {
			for seq := uint64(0); seq < total && l.Wait(t.Context(), seq+1) == nil; {
				seq = l.Last().Seq
				got, err := collect(read(1, seq))
				if want := len(changesOf(mixed(0, int(seq)))); err != nil || len(changesOf(got)) != want {
					t.Errorf("up to %d: %d changes, want %d; %v", seq, len(changesOf(got)), want, err)
					return
				}
			}
		})
	}
	for i := 0; i < total; i += 50 {
		must(t, l.Append(mixed(i, 50)))
	}
	readers.Wait()
}

func TestAHeartbeatTakesUnder200Bytes(t *testing.T) {
	l := open(t, t.TempDir(), Options{})
	const total = 20000
	for range total / 200 {
		events := make([]event.Event, 200)
		for i := range events {
			events[i] = heartbeat(i, epoch)
		}
		must(t, l.Append(events))
	}
	if each := l.Size() / total; each > 200 {
		t.Fatalf("%d bytes each", each)
	}
}
