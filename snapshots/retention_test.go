package snapshots

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// trimmedTo waits until retention has brought the directory within a size.
func (n *node) trimmedTo(size int64) {
	n.t.Helper()
	n.settle()
	eventually(n.t, "the log is trimmed", func() bool { n.keeper.nudge(); return n.readHealth().Bytes <= size })
}

func TestDiskUseLevelsOffAndHistoryStillWorks(t *testing.T) {
	const limit = 1 << 20
	dir := t.TempDir()
	n := open(t, dir, Options{RetainSize: limit})
	n.record(joined(0, 50), joined(1, 50), put("k", "from the first commit"))
	for range 8 {
		for range 10 {
			n.record(beats(500)...)
		}
		n.trimmedTo(limit)
	}
	must(t, n.Close())
	var used int
	for _, content := range contents(t, dir) {
		used += len(content)
	}
	if used < limit/2 || used > limit+limit/8 {
		t.Errorf("%d bytes are kept under a limit of %d", used, limit)
	}

	again := open(t, dir, Options{})
	first := again.log.First().Seq
	if _, err := again.At(t.Context(), first-2); first < 20000 || !errors.Is(err, eventlog.ErrTrimmed) {
		t.Fatalf("history begins at %d; before that: %v", first, err)
	}
	n.checkPast(again.Store)
	whole(t, again.Store)

	restored := t.TempDir()
	_, err := Restore(t.Context(), bytes.NewReader(again.backup()), restored)
	must(t, err)
	copied := open(t, restored, Options{})
	if n.checkPast(copied.Store); whole(t, copied.Store).Events != 40003-(first-1) {
		t.Error("the backup holds other events")
	}
}

// days fills one segment for each age, and a last one today.
func days(t *testing.T, dir string, ages ...int) *node {
	n := open(t, dir, Options{})
	for i, age := range append(ages, 0) {
		e := event.Event{Time: time.Now().AddDate(0, 0, -age), Data: joined(i, 5)}
		state := projections.Apply(n.Head().State, e)
		n.seal()
		must(t, n.Append([]event.Event{e}, state))
		n.past[n.Head().Position.Seq] = state
	}
	must(t, n.Close())
	return n
}

func TestOnlyWhatIsOlderThanTheAgeGoes(t *testing.T) {
	dir := t.TempDir()
	n := days(t, dir, 100, 95, 80, 1)
	again := open(t, dir, Options{RetainAge: 90 * 24 * time.Hour})
	eventually(t, "two segments are gone", func() bool { return again.log.First().Seq >= 3 })
	must(t, again.Close())
	st, err := OpenReadOnly(dir)
	must(t, err)
	defer st.Close()
	if n.checkPast(st); whole(t, st).Events != 3 || st.Head().State.BrokerCount() != 5 {
		t.Fatalf("history begins at %d", st.log.First().Seq)
	}
}

func TestAWrongDateAtTheStartHasAnHourToBePutRight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		days(t, dir, 2, 1)
		time.Sleep(365 * 24 * time.Hour)
		n := open(t, dir, Options{RetainAge: 90 * 24 * time.Hour})
		time.Sleep(clockGrace - tidyEvery)
		early := n.log.First().Seq
		time.Sleep(2 * tidyEvery)
		if synctest.Wait(); early != 1 || n.log.First().Seq != 3 {
			t.Fatalf("history began at %d, and then at %d", early, n.log.First().Seq)
		}
	})
}

func TestTheArchiveReadsLikeADataDirectory(t *testing.T) {
	dir, archive := t.TempDir(), filepath.Join(t.TempDir(), "archive")
	n := days(t, dir, 100, 95, 80, 1)
	again := open(t, dir, Options{RetainAge: 48 * time.Hour, ArchiveDir: archive})
	eventually(t, "three segments are gone", func() bool { return again.log.First().Seq == 4 })
	st, err := OpenReadOnly(filepath.Join(archive, n.log.ID().String()))
	must(t, err)
	defer st.Close()
	if n.checkPast(st); whole(t, st).Events != 3 || st.Node() != n.Node() {
		t.Fatalf("the archive of %q ends at %d", st.Node(), st.log.Last().Seq)
	}
	// The archive's last hash ties it to the history that is kept.
	if report, err := again.Verify(t.Context(), VerifyOptions{Hash: st.Head().Position.Hash}); err != nil || report.Fault != nil || report.HashSeq != 3 {
		t.Fatalf("%+v: %v", report, err)
	}
	checkPrivate(t, archive)
}

func TestNothingIsTrimmedWhileTheArchiveFails(t *testing.T) {
	dir, archive := t.TempDir(), filepath.Join(t.TempDir(), "archive")
	days(t, dir, 100, 1)
	must(t, os.WriteFile(archive, nil, 0o600))
	n := open(t, dir, Options{RetainAge: 48 * time.Hour, ArchiveDir: archive})
	eventually(t, "the trouble shows", func() bool { return n.readHealth().Trouble != nil })
	if n.record(put("k", "v")); whole(t, n.Store).Events != 4 {
		t.Fatalf("history begins at %d", n.log.First().Seq)
	}
	must(t, os.Remove(archive))
	eventually(t, "it passes", func() bool { n.keeper.nudge(); return n.log.First().Seq == 2 && n.readHealth().Trouble == nil })
}

func TestAServerNeverWritesToAnArchive(t *testing.T) {
	dir, archive := t.TempDir(), t.TempDir()
	days(t, dir, 100, 1)
	n := open(t, dir, Options{RetainAge: 48 * time.Hour, ArchiveDir: archive})
	eventually(t, "a segment is gone", func() bool { return n.log.First().Seq == 2 })
	if st, err := Open(filepath.Join(archive, n.log.ID().String()), Options{}); err == nil {
		must(t, st.Close())
		t.Fatal("it opened")
	}
}

func TestATrimGetsPastADamagedSnapshotOrSegment(t *testing.T) {
	for _, victim := range []string{"snapshots/00000000000000000001.snap", "log/00000000000000000001.db"} {
		dir := t.TempDir()
		days(t, dir, 100, 95, 1)
		must(t, os.Truncate(filepath.Join(dir, victim), 10))
		n := open(t, dir, Options{RetainAge: 48 * time.Hour})
		eventually(t, victim+" is passed", func() bool { return n.log.First().Seq == 3 })
		if im, err := n.At(t.Context(), 2); err != nil || im.State.BrokerCount() != 2 {
			t.Errorf("%s: %v", victim, err)
		}
	}
}

func TestAReadThatATrimOvertakesFailsOnlyIfItsPositionIsGone(t *testing.T) {
	n := open(t, t.TempDir(), Options{})
	const segments = 40
	for i := range segments {
		n.seal()
		n.record(put("k", fmt.Sprint(i)), put("l", fmt.Sprint(i)))
	}
	n.settle()
	// Without snapshots, each read replays from the start of history, which is where the trims are.
	must(t, os.RemoveAll(string(n.dir.snapshots())))
	kept, err := n.log.Position(2*segments - 1)
	must(t, err)

	var trimming sync.WaitGroup
	defer trimming.Wait()
	trimming.Go(func() {
		for len(n.log.Segments()) > 1 && !t.Failed() {
			if err := n.keeper.trim(n.log.Segments(), "for the test"); err != nil {
				t.Error(err)
			}
		}
	})
	for len(n.log.Segments()) > 1 && !t.Failed() {
		if im, err := n.At(t.Context(), kept.Seq); err != nil || im.Position != kept {
			t.Fatalf("At gave %+v: %v", im.Position, err)
		}
		if seq, err := n.log.SeqOf(kept.ID); err != nil || seq != kept.Seq {
			t.Fatalf("SeqOf gave %d: %v", seq, err)
		}
		first := n.log.First().Seq
		if _, err := n.At(t.Context(), first); err != nil && (!errors.Is(err, eventlog.ErrTrimmed) || n.log.First().Seq == first) {
			t.Fatalf("At the oldest event: %v", err)
		}
	}
}
