package eventlog

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/eventlog/event"
)

// growToMapping does to a file what Windows does: it makes the file as long as its mapping.
func growToMapping(t *testing.T, path string) {
	maps, err := os.ReadFile("/proc/self/maps")
	must(t, err)
	for line := range strings.Lines(string(maps)) {
		if strings.HasSuffix(line, path+"\n") {
			var start, end int64
			_, err := fmt.Sscanf(line, "%x-%x", &start, &end)
			must(t, err)
			must(t, os.Truncate(path, end-start))
			return
		}
	}
	t.Fatalf("%s is not mapped", path)
}

func TestSegmentsStaySmallWhereAMappingGrowsItsFile(t *testing.T) {
	mappingGrowsFile = true
	t.Cleanup(func() { mappingGrowsFile = false })
	const commits, valueSize, segmentSize = 60, 20_000, 1 << 20

	dir := t.TempDir()
	l := New(dir, ulid.ULID{}, Position{}, Options{SegmentSize: segmentSize})
	value := make([]byte, valueSize)
	for range commits {
		_, _ = rand.Read(value) // equal values would be stored once
		put := &event.KeyPut{Key: "k", Value: string(value)}
		must(t, l.Append([]event.Event{{Time: time.Now(), Data: put}}))
		growToMapping(t, l.Tail().Path)
	}
	must(t, l.Close())

	l, err := Open(dir, Options{})
	must(t, err)
	defer l.Close()
	if segments := l.Segments(); len(segments) < 2 || len(segments) > 4 || l.Size() > 3*commits*valueSize/2 {
		t.Errorf("%d bytes of events take %d bytes in %d segments", commits*valueSize, l.Size(), len(segments))
	}
	must(t, l.CheckTail())
	kept := 0
	for _, err := range l.Verify(commits) {
		must(t, err)
		kept++
	}
	if kept != commits {
		t.Errorf("%d of %d events are kept", kept, commits)
	}
	must(t, l.Append([]event.Event{{Time: time.Now(), Data: &event.Stopped{}}}))
}
