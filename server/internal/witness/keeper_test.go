package witness

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/eventlog"
)

const peer = "127.0.0.2:9876"

var discard = slog.New(slog.DiscardHandler)

func markAt(seq uint64, run int64, writes uint64) Mark {
	position := eventlog.Position{Seq: seq, Hash: sha256.Sum256(fmt.Append(nil, seq, run)), Time: time.Now()}
	return Mark{Node: "ns-2", Log: ulid.ULID{1}, Position: position, Run: run, Writes: writes}
}

func keptSeqs(t *testing.T, dir string) (seqs []uint64) {
	t.Helper()
	peers, err := Read(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range peers {
		for _, m := range p.Marks {
			seqs = append(seqs, m.Seq)
		}
	}
	return seqs
}

func TestWhichMarksAreKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		k := NewKeeper(dir, discard)
		ctx, stop := context.WithCancel(t.Context())
		go k.Run(ctx)
		want := func(when string, seqs ...uint64) {
			t.Helper()
			time.Sleep(2 * saveEvery)
			if got := keptSeqs(t, dir); !slices.Equal(got, seqs) {
				t.Fatalf("%s: kept %v, want %v", when, got, seqs)
			}
		}

		for seq := uint64(1); seq <= 300; seq++ {
			k.Observe(peer, markAt(seq, 1, 0))
			time.Sleep(30 * time.Second)
		}
		want("after two and a half hours", 1, 121, 241)
		k.Observe(peer, markAt(301, 1, 1))
		k.Observe(peer, markAt(302, 1, 1))
		want("after an admin write", 1, 121, 241, 301)
		k.Observe(peer, markAt(10, 2, 0))
		want("after the peer's restart", 1, 121, 241, 301, 302, 10)
		k.Observe(peer, markAt(11, 2, 0))
		time.Sleep(quietAfter)
		want("after the peer fell silent", 1, 121, 241, 301, 302, 10, 11)
		k.Observe(peer, markAt(12, 2, 0))
		stop()
		want("after our own stop", 1, 121, 241, 301, 302, 10, 11, 12)

		k = NewKeeper(dir, discard)
		k.Observe(peer, markAt(13, 2, 0))
		k.Run(ctx)
		want("after our own restart", 1, 121, 241, 301, 302, 10, 11, 12, 13)
	})
}

func TestNoBurstPushesOutTheMarkBeforeARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		k := NewKeeper(dir, discard)
		for seq := uint64(1); seq <= 5000; seq++ {
			k.Observe(peer, markAt(seq, 1+int64(seq/1001), seq))
			time.Sleep(time.Second)
		}
		if err := k.save(); err != nil {
			t.Fatal(err)
		}
		seqs := keptSeqs(t, dir)
		if len(seqs) != maxMarks || seqs[0] != 1 || !slices.Contains(seqs, 1000) || seqs[maxMarks-1] != 5000 {
			t.Errorf("kept %v", seqs)
		}
	})
}

func TestPeersAreBoundedAndNonsenseIsPassedOver(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, fileName), []byte("[{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(dir); err == nil {
		t.Error("a damaged file reads as good")
	}
	k := NewKeeper(dir, discard)
	for i := range 3 * maxPeers {
		k.Observe(fmt.Sprint("127.0.0.2:", i), markAt(1, 1, 0))
	}
	longName := markAt(2, 1, 0)
	longName.Node = strings.Repeat("n", 1000)
	farTime := markAt(2, 1, 0)
	farTime.Time = time.Unix(1<<40, 0)
	for _, nonsense := range []Mark{{}, longName, farTime} {
		k.Observe(peer, nonsense)
	}
	if err := k.save(); err != nil {
		t.Fatal(err)
	}
	if seqs := keptSeqs(t, dir); len(seqs) != maxPeers || slices.Contains(seqs, 2) {
		t.Errorf("kept %v", seqs)
	}
}
