package snapshots

import (
	"bytes"
	"context"
	"io"
	"testing"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// survivesASnapshot holds for any tables, however strange the bytes that they came from.
func survivesASnapshot(t *testing.T, state *projections.State) {
	var b bytes.Buffer
	must(t, encodeSnapshot(&b, eventlog.New("", ulid.ULID{1}, eventlog.Position{}, eventlog.Options{}), Image{State: state}))
	s, err := decodeSnapshot(&b, event.DecodeTables)
	if err != nil || s.image().State.Digest() != s.Digest {
		t.Fatalf("a snapshot of these tables loads as others: %v", err)
	}
}

// FuzzRecord decodes a record and applies it, as a restore does with what a backup holds.
func FuzzRecord(f *testing.F) {
	events, live := randomHistory(1, 400)
	seen := map[event.Kind]int{}
	for _, e := range events {
		if seen[e.Kind()]++; seen[e.Kind()] <= 3 {
			f.Add(e.AppendRecord(nil))
		}
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		e, err := event.Decode(record)
		if err != nil {
			return
		}
		encoded := e.AppendRecord(nil)
		if again, err := event.Decode(encoded); err != nil || !bytes.Equal(again.AppendRecord(nil), encoded) {
			t.Fatalf("%+v does not survive its encoding: %v", e, err)
		}
		projections.Apply(projections.Empty(), e).Digest()
		projections.Apply(live[100], e).Digest()
	})
}

// FuzzTables gets past the checksums, to the decoder of a snapshot's tables.
func FuzzTables(f *testing.F) {
	_, live := randomHistory(1, 100)
	for i := 0; i < len(live); i += 20 {
		f.Add(live[i].Tables().Append(nil))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		if tables, err := event.DecodeTables(b); err == nil {
			survivesASnapshot(t, projections.Restore(tables))
		}
	})
}

// FuzzSnapshot gives its input to the decoder as a whole file, and as a header under a good checksum.
func FuzzSnapshot(f *testing.F) {
	_, live := randomHistory(1, 20)
	var b bytes.Buffer
	must(f, encodeSnapshot(&b, eventlog.New("", ulid.Make(), eventlog.Position{}, eventlog.Options{}), Image{live[20], eventlog.Position{Seq: 20}}))
	f.Add(b.Bytes())
	f.Add([]byte(`{"format":1,"log":"01ARZ3NDEKTSV4RRFFQ69G5FAV","position":{"seq":3,"time":"2026-03-01T10:00:00Z"}}`))
	f.Fuzz(func(t *testing.T, b []byte) {
		for _, r := range []io.Reader{bytes.NewReader(b), framed(t, "snapshot", b, live[20].Tables().Append(nil))} {
			if s, err := decodeSnapshot(r, event.DecodeTables); err == nil {
				survivesASnapshot(t, s.image().State)
			}
		}
	})
}

func framed(t testing.TB, kind string, frames ...[]byte) *bytes.Buffer {
	b := bytes.NewBufferString(magic(kind))
	for _, frame := range frames {
		must(t, writeFrame(b, frame))
	}
	return b
}

// FuzzBackup changes a backup's records under good checksums. Only the true ones may pass.
func FuzzBackup(f *testing.F) {
	n := open(f, f.TempDir(), Options{})
	n.record(joined(0, 3), put("k", "v"), left(0, 3))
	good := n.backup()
	b, err := openBackup(bytes.NewReader(good))
	must(f, err)
	rest, err := io.ReadAll(b.r)
	must(f, err)
	records, err := readFrame(bytes.NewReader(rest))
	must(f, err)
	f.Add(records)
	f.Add(records[:len(records)/2])
	f.Fuzz(func(t *testing.T, frame []byte) {
		forged := bytes.NewBuffer(bytes.Clone(good[:len(good)-len(rest)]))
		must(t, writeFrame(forged, frame))
		b, err := openBackup(forged)
		must(t, err)
		var last Image
		err = b.replay(context.Background(), func(_ []event.Event, _, after Image) error { last = after; return nil })
		if err == nil && last.Position != n.Head().Position || err != nil && bytes.Equal(frame, records) {
			t.Fatalf("reached %+v: %v", last.Position, err)
		}
	})
}
