package snapshots

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
)

func TestRecoversAfterAStopAndAfterACrash(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "data")
	n := story(t, dir)
	crashed := n.crash()
	must(t, n.Close())
	for dir, snapshots := range map[string]int{dir: 4, crashed: 3} {
		again := open(t, dir, Options{})
		if head := again.Head(); head.Position != n.Head().Position || !sameTables(head.State, n.Head().State) {
			t.Fatalf("recovered to %+v", head.Position)
		}
		n.checkPast(again.Store)
		if report := whole(t, again.Store); report.Events != 407 || report.Snapshots != snapshots {
			t.Errorf("%+v", report)
		}
	}
}

func TestAtRefusesTheFutureAndHonoursItsContext(t *testing.T) {
	n := story(t, t.TempDir())
	if _, err := n.At(t.Context(), 408); !errors.Is(err, eventlog.ErrFuture) {
		t.Error(err)
	}
	if im, err := n.At(t.Context(), 0); err != nil || im.State.TopicCount() != 0 {
		t.Errorf("before the first event: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := n.At(ctx, 50); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestSmallButCostlyEventsBringSnapshots(t *testing.T) {
	n := open(t, t.TempDir(), Options{})
	n.record(joined(0, 10000))
	for range 13 { // each is estimated at 25 ms
		var batch []event.Payload
		for range 20 {
			batch = append(batch, &event.WriteWiped{Group: "broker-0", Topics: 10000}, &event.WriteAdded{Group: "broker-0", Topics: 10000})
		}
		n.record(batch...)
	}
	n.settle()
	if files, err := n.dir.snapshots().list(); len(files) != 3 {
		t.Fatalf("snapshots %v, %v", files, err)
	}
}

func TestADirectoryInUseIsRefusedInOneLine(t *testing.T) {
	dir := t.TempDir()
	n := open(t, dir, Options{})
	_, writer := Open(dir, Options{})
	_, reader := OpenReadOnly(dir)
	for advice, err := range map[string]error{"another --data-dir": writer, "--server": reader} {
		if !errors.Is(err, ErrInUse) || !strings.Contains(err.Error(), advice) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %q, want advice about %s", err, advice)
		}
	}
	must(t, n.Close())
	open(t, dir, Options{})
}

func TestReadersShareADirectoryAndLeaveItAlone(t *testing.T) {
	n := story(t, t.TempDir())
	dir := n.crash()
	before := contents(t, dir)
	a, err := OpenReadOnly(dir)
	must(t, err)
	b, err := OpenReadOnly(dir)
	must(t, err)
	n.checkPast(a)
	whole(t, b)
	if err := a.Append([]event.Event{{Data: put("k", "v")}}, a.Head().State); !errors.Is(err, ErrReadOnly) {
		t.Errorf("Append: %v", err)
	}
	must(t, errors.Join(a.Close(), b.Close()))
	if !maps.Equal(before, contents(t, dir)) || a.Node() != "ns-1" {
		t.Errorf("the directory of %q changed", a.Node())
	}
}

func TestWhatIsNotADataDirectoryIsRefused(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	must(t, os.WriteFile(file, nil, 0o600))
	for _, path := range []string{dir, file, filepath.Join(dir, "missing")} {
		if _, err := OpenReadOnly(path); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("OpenReadOnly(%s): %v", path, err)
		}
	}
	for _, path := range []string{file, filepath.Join(file, "below")} {
		if _, err := Open(path, Options{}); err == nil || !strings.Contains(err.Error(), "--data-dir") {
			t.Errorf("Open(%s): %v", path, err)
		}
	}
}

func TestTheNodeKeepsItsName(t *testing.T) {
	host, err := os.Hostname()
	must(t, err)
	dir := t.TempDir()
	for _, step := range []struct{ given, want string }{{"", host}, {"ns-1", "ns-1"}, {"", "ns-1"}, {"ns-2", "ns-2"}, {"", "ns-2"}} {
		n := open(t, dir, Options{Node: step.given})
		if n.Node() != step.want {
			t.Errorf("given %q: named %q, want %q", step.given, n.Node(), step.want)
		}
		must(t, n.Close())
	}
}

func TestFilesArePrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	must(t, story(t, dir).Close())
	checkPrivate(t, dir)
}

func checkPrivate(t *testing.T, dir string) {
	if runtime.GOOS == "windows" {
		return // it has no mode bits
	}
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestCloseGivesLargeTablesTimeForTheirSnapshot(t *testing.T) {
	n := open(t, t.TempDir(), Options{})
	n.record(joined(0, 10))
	if got := n.timeToClose(); got != 10*time.Second {
		t.Errorf("small tables get %v", got)
	}
	n.record(joined(1, 200_000))
	if got := n.timeToClose(); got < 11*time.Second {
		t.Errorf("large tables get %v", got)
	}
}
