package snapshots

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
)

// unkindName shares nothing with other names, and does not compress.
func unkindName(i int) string { return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, i))) }

func TestABrokerThatKeepsReturningCostsLittleHistory(t *testing.T) {
	const (
		topics = 10_000
		flaps  = 150
		most   = 20_000 // bytes for each, with indexes and snapshots
	)
	var names []string
	for i := range topics {
		names = append(names, unkindName(i))
	}
	slices.Sort(names)

	n := open(t, t.TempDir(), Options{})
	for i := range flaps {
		at, _ := slices.BinarySearch(names, unkindName(topics+i))
		names = slices.Insert(slices.Clone(names), at, unkindName(topics+i))
		back := joined(1, 0)
		back.Lease.DataVersion = event.DataVersion{Counter: int64(i)}
		back.Topics.Writes[0].Topics = names
		n.record(left(1, len(names)), back)
		clear(n.past)
	}
	n.settle()
	if each := n.readHealth().Bytes / flaps; each > most {
		t.Errorf("each return took %d bytes", each)
	}

	// The index finds a topic in just the returns that named it.
	named := 0
	for _, err := range n.log.Narrow("").Tagged(0, 2*flaps, eventlog.TopicTag(unkindName(topics+flaps-10))) {
		must(t, err)
		named++
	}
	if named != 10 {
		t.Errorf("the topic is in %d events, want 10", named)
	}

	var backup bytes.Buffer
	must(t, n.Backup(t.Context(), &backup))
	if each := backup.Len() / flaps; each > most {
		t.Errorf("each return takes %d bytes of a backup", each)
	}
	restored := filepath.Join(t.TempDir(), "restored")
	_, err := Restore(t.Context(), &backup, restored)
	must(t, err)
	again := open(t, restored, Options{})
	if each := again.readHealth().Bytes / flaps; each > most {
		t.Errorf("after a restore, each return takes %d bytes", each)
	}
	report, err := again.Verify(t.Context(), VerifyOptions{})
	if err != nil || report.Fault != nil {
		t.Errorf("verify: %v, %v", err, report.Fault)
	}
}

func TestHistoryThatSizeCutsShortIsReported(t *testing.T) {
	dir := t.TempDir()
	opts := Options{RetainAge: 90 * 24 * time.Hour, RetainSize: 1 << 20}
	n := open(t, dir, opts)
	n.record(beats(100)...)
	if short := n.readHealth().Short; short != nil {
		t.Fatalf("a young history counts as cut short: %+v", short)
	}
	for range 40 {
		n.record(beats(500)...)
	}
	n.trimmedTo(opts.RetainSize)
	must(t, n.Close())

	for _, test := range []struct {
		opts  Options
		short bool
	}{
		{opts: opts, short: true},
		{opts: Options{RetainAge: opts.RetainAge, RetainSize: 1 << 30}},
		{opts: Options{RetainSize: opts.RetainSize}},
	} {
		n := open(t, dir, test.opts)
		if short := n.readHealth().Short; (short != nil) != test.short {
			t.Errorf("with %+v, got %+v", test.opts, short)
		}
		must(t, n.Close())
	}
}
