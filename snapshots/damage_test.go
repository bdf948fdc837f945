package snapshots

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/snapshots/testdata/harm"
)

func fault(t *testing.T, dir string) *eventlog.DamageError {
	t.Helper()
	before := contents(t, dir)
	report, err := Verify(t.Context(), dir, VerifyOptions{})
	must(t, err)
	if !maps.Equal(before, contents(t, dir)) {
		t.Fatal("Verify wrote to the directory")
	}
	return report.Fault
}

func TestEveryFileHarmedInEveryWay(t *testing.T) {
	n := story(t, t.TempDir())
	crashed := n.crash()
	must(t, n.Close())
	for state, source := range map[string]string{"crashed": crashed, "stopped": string(n.dir)} {
		for name := range contents(t, source) {
			for how, way := range harm.Ways {
				if name == "node" {
					continue
				}
				t.Run(fmt.Sprint(state, "/", name, "/", how), func(t *testing.T) {
					dir := copyDir(t, source)
					content, snapshot := harm.File(t, filepath.Join(dir, name), way), strings.HasSuffix(name, snapSuffix)
					// A snapshot that is gone is no damage: the log holds all that it did.
					damaged := content != nil || !snapshot
					if f := fault(t, dir); (f != nil) != damaged || content != nil && f.File != filepath.Join(dir, name) {
						t.Fatalf("Verify found %v", f)
					}

					again := open(t, dir, Options{})
					got := again.Head().State
					inTail := strings.HasSuffix(n.log.Tail().Path, name)
					if !sameTables(got, n.Head().State) && (!inTail || got.BrokerCount()+got.TopicCount() > 0) {
						t.Fatalf("recovered %d brokers that are not the true ones", got.BrokerCount())
					}
					if value, _ := got.Value("n", "early"); value != "1" {
						t.Errorf("a key that a snapshot holds is %q", value)
					}
					if inTail && len(again.readHealth().Damaged) != 1 {
						t.Errorf("Health names %v", again.readHealth().Damaged)
					}
					again.record(joined(9, 2))
					must(t, again.Close())
					if last := open(t, dir, Options{}); !sameTables(last.Head().State, again.Head().State) || last.Close() != nil {
						t.Error("the next start recovered other tables")
					}
					if content != nil && !slices.Contains(slices.Collect(maps.Values(contents(t, dir))), string(content)) {
						t.Error("the damaged file is gone")
					}
					if f := fault(t, dir); (f != nil) != damaged {
						t.Errorf("afterwards Verify found %v", f)
					}
				})
			}
		}
	}
}

func TestASalvageThatLostNoChangeKeepsTheRoutes(t *testing.T) {
	n := story(t, t.TempDir())
	beat, err := n.log.Event(350)
	must(t, err)
	dir := n.crash()
	path := filepath.Join(dir, "log", filepath.Base(n.log.Tail().Path))
	content, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, bytes.ReplaceAll(content, beat.ID[:], make([]byte, len(beat.ID))), 0o600))
	if f := fault(t, dir); f == nil || f.Seq != 350 {
		t.Fatalf("Verify found %v", f)
	}
	again := open(t, dir, Options{})
	if again.Head().State.Digest() != n.Head().State.Digest() || again.log.ID() == n.log.ID() {
		t.Fatalf("%d brokers in log %s", again.Head().State.BrokerCount(), again.log.ID())
	}
	must(t, os.RemoveAll(again.dir.damaged()))
	if whole(t, again.Store); len(again.readHealth().Damaged) > 0 {
		t.Error("the damage is still reported after it was removed")
	}
}

func TestTheLossOfAYoungLogIsNoticed(t *testing.T) {
	n := open(t, t.TempDir(), Options{})
	n.record(joined(0, 2))
	dir := n.crash()
	must(t, os.RemoveAll(dataDir(dir).log()))
	if fault(t, dir) == nil || open(t, dir, Options{}).Head().State.BrokerCount() > 0 {
		t.Fatal("it passed for a new directory, or a broker was trusted")
	}
}

func TestAnOlderCopyOfTheLogIsNoticed(t *testing.T) {
	n := story(t, t.TempDir())
	older := n.crash()
	n.record(left(0, 20))
	must(t, n.Close())
	must(t, errors.Join(os.RemoveAll(n.dir.log()), os.Rename(dataDir(older).log(), n.dir.log())))
	if f := fault(t, string(n.dir)); f == nil || f.Seq != 408 {
		t.Fatalf("Verify found %v", f)
	}
	if open(t, string(n.dir), Options{}).Head().State.Group("broker-0") != nil {
		t.Fatal("a broker that had left is routed")
	}
}

func TestVerifyHoldsSnapshotsAgainstAReplay(t *testing.T) {
	n := story(t, t.TempDir())
	must(t, n.Close())
	forged := file{n.dir.snapshots(), 407, false}
	must(t, forged.write(n.log, Image{projections.Apply(n.Head().State, event.Event{Data: put("k", "forged")}), n.Head().Position}))
	if f := fault(t, string(n.dir)); f == nil || f.File != forged.path() {
		t.Fatalf("Verify found %v", f)
	}
}

func TestVerifyFindsARewrittenHistoryByANotedHash(t *testing.T) {
	n, rewritten := story(t, t.TempDir()), story(t, t.TempDir())
	noted, err := n.log.Position(150)
	must(t, err)
	if report, err := n.Verify(t.Context(), VerifyOptions{Hash: noted.Hash}); err != nil || report.Fault != nil || report.HashSeq != 150 {
		t.Errorf("the true history: %+v, %v", report, err)
	}
	if report, err := rewritten.Verify(t.Context(), VerifyOptions{Hash: noted.Hash}); err != nil || report.Fault == nil {
		t.Errorf("the other: %+v, %v", report, err)
	}
}

func TestASnapshotFromANewerVersionStopsTheStartAndIsLeftAlone(t *testing.T) {
	n := story(t, t.TempDir())
	must(t, n.Close())
	var b bytes.Buffer
	must(t, writeHeader(&b, "snapshot", snapshot{Format: eventlog.Format + 1}))
	must(t, os.WriteFile(file{n.dir.snapshots(), 407, false}.path(), b.Bytes(), 0o600))
	before := contents(t, string(n.dir))
	if _, err := Open(string(n.dir), Options{}); !errors.Is(err, eventlog.ErrNewerFormat) || !maps.Equal(before, contents(t, string(n.dir))) {
		t.Fatal(err)
	}
}

func TestDamageUnderARunningStoreLosesNoRoute(t *testing.T) {
	n := story(t, t.TempDir())
	harm.File(t, n.log.Tail().Path, harm.Ways["emptied"])
	n.record(joined(5, 2))
	if again := open(t, n.crash(), Options{}); !sameTables(again.Head().State, n.Head().State) || len(n.readHealth().Damaged) != 1 {
		t.Fatalf("recovered %d brokers; Health names %v", again.Head().State.BrokerCount(), n.readHealth().Damaged)
	}
}

func TestNobodyIsToldToRemoveAFileThatIsInUse(t *testing.T) {
	n := story(t, t.TempDir())
	tail := n.log.Tail().Path
	harm.File(t, tail, harm.Ways["emptied"])
	n.record(joined(5, 2))
	if got := n.readHealth().Damage; len(got) != 1 || got[0].Kind != DamageInPlace || got[0].File != tail {
		t.Fatalf("Health has %+v", got)
	}
}

func TestHistoryUpToTheDamageStaysReadable(t *testing.T) {
	const older, newest = "log/00000000000000000301.db", "log/00000000000000000401.db"
	source := filepath.Join(fixtureDir(1), "data")
	intact, err := OpenReadOnly(copyDir(t, source))
	must(t, err)
	defer intact.Close()

	for name, c := range map[string]struct {
		harms map[string]harm.Way
		reach uint64 // at least
	}{
		"a flipped meta page":  {reach: 400, harms: map[string]harm.Way{newest: harm.Flip(40)}},
		"the other meta page":  {reach: 400, harms: map[string]harm.Way{newest: harm.Flip(4096 + 40)}},
		"an emptied segment":   {reach: 400, harms: map[string]harm.Way{newest: harm.Ways["emptied"]}},
		"a deleted segment":    {reach: 400, harms: map[string]harm.Way{newest: harm.Ways["deleted"]}},
		"two damaged segments": {reach: 300, harms: map[string]harm.Way{newest: harm.Ways["emptied"], older: harm.Ways["flipped"]}},
		"a hole before the end": {reach: 300, harms: map[string]harm.Way{
			older:                                 harm.Ways["deleted"],
			"snapshots/00000000000000000400.snap": harm.Ways["deleted"],
			"snapshots/00000000000000000403.snap": harm.Ways["deleted"],
		}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copyDir(t, source)
			for file, way := range c.harms {
				harm.File(t, filepath.Join(dir, file), way)
			}
			found := open(t, dir, Options{}).readHealth().Damage
			if len(found) != 1 || found[0].Kind != DamageLogAside {
				t.Fatalf("Health has %+v", found)
			}

			aside, err := OpenReadOnly(found[0].Dir)
			must(t, err)
			defer aside.Close()
			last := aside.Head().Position.Seq
			if last < c.reach || aside.Node() != "ns-1" || len(aside.Health().Damage) != 1 {
				t.Fatalf("the history of %q ends at %d, and Health has %+v", aside.Node(), last, aside.Health().Damage)
			}
			for _, seq := range []uint64{40, 299, last} {
				got, err := aside.At(t.Context(), seq)
				must(t, err)
				want, err := intact.At(t.Context(), seq)
				must(t, err)
				if got.Position != want.Position || !sameTables(got.State, want.State) {
					t.Errorf("the tables at %d differ", seq)
				}
			}

			// A backup of it is a whole history.
			var backup bytes.Buffer
			must(t, aside.Backup(t.Context(), &backup))
			if m, err := Restore(t.Context(), &backup, t.TempDir()); err != nil || m.Last.Seq != last {
				t.Errorf("restored %+v: %v", m, err)
			}
		})
	}
}
