package eventlog

import (
	"math"
	"runtime"
	"testing"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// evict takes the pages of the open segments out of memory, and turns off reading ahead.
func evict(t *testing.T, l *Log) {
	t.Helper()
	for _, s := range l.segments {
		if s.db == nil {
			continue
		}
		if _, _, errno := unix.Syscall(unix.SYS_MADVISE, s.db.Info().Data, uintptr(s.size.Load()), unix.MADV_DONTNEED); errno != 0 {
			t.Fatal(errno)
		}
		must(t, unix.Fadvise(int(s.file.Fd()), 0, 0, unix.FADV_RANDOM))
		must(t, unix.Fadvise(int(s.file.Fd()), 0, 0, unix.FADV_DONTNEED))
	}
}

// diskFaults returns how often fn waited for the disk outside a system call.
func diskFaults(t *testing.T, fn func()) int64 {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.Rusage
	must(t, unix.Getrusage(unix.RUSAGE_THREAD, &before))
	fn()
	must(t, unix.Getrusage(unix.RUSAGE_THREAD, &after))
	return int64(after.Majflt - before.Majflt) //nolint:unconvert // its type differs between systems
}

// On a hung disk, one such fault would stop the whole process at its next garbage collection.
func TestNothingWaitsForTheDiskInAPageFault(t *testing.T) {
	l := open(t, t.TempDir(), Options{})
	fill(t, l, 2)
	must(t, l.Append(mixed(400, 5000)))
	tail := l.segments[1]

	evict(t, l)
	throughBolt := diskFaults(t, func() {
		must(t, tail.db.View(func(tx *bolt.Tx) error {
			return tx.Bucket(bucketEvents).ForEach(func(_, _ []byte) error { return nil })
		}))
	})
	if throughBolt == 0 {
		t.Skip("this file system keeps its files in memory")
	}

	for name, work := range map[string]func(){
		"reading": func() {
			_, err := collect(l.Verify(math.MaxUint64))
			must(t, err)
			_, err = collect(l.TaggedBackward(0, math.MaxUint64, TopicTag("topic-12")))
			must(t, err)
		},
		"appending": func() { must(t, l.Append(mixed(int(l.Last().Seq), 200))) },
	} {
		work() // the program's own pages are read from the disk at first use
		evict(t, l)
		if n := diskFaults(t, work); n > 0 {
			t.Errorf("%s: %d faults", name, n)
		}
	}
}
