package faulttest

import (
	"debug/elf"
	"encoding/binary"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/servertest"
)

// wrongClock gives one node a wall clock of its own. Its monotonic clock is left alone, as in a real step.
type wrongClock struct {
	offset atomic.Int64
	// vdso is the address at which Go's runtime keeps its short cut to the clock. With 0 there, it asks the kernel.
	vdso uint64
}

func newWrongClock(t *testing.T, p *servertest.Process) *wrongClock {
	f, err := elf.Open(servertest.Binary(t))
	servertest.Check(t, err)
	defer f.Close()
	symbols, err := f.Symbols()
	servertest.Check(t, err)
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "runtime.vdsoClockgettimeSym" })
	if i < 0 || f.Type != elf.ET_EXEC {
		t.Fatal("this build of Go reads the clock in a way that the test does not know")
	}
	w := &wrongClock{vdso: symbols[i].Value}
	p.Launch = trap(t, w.judge)
	return w
}

func (w *wrongClock) set(offset time.Duration) { w.offset.Store(int64(offset)) }

func (w *wrongClock) judge(c call) syscall.Errno {
	switch c.number {
	case unix.SYS_OPENAT: // the runtime opens a file before any other code runs
		c.memory(unix.ProcessVMWritev, w.vdso, make([]byte, 8))
	case unix.SYS_CLOCK_GETTIME:
		now, _ := binary.Append(nil, binary.NativeEndian, unix.NsecToTimespec(time.Now().UnixNano()+w.offset.Load()))
		c.memory(unix.ProcessVMWritev, c.args[1], now)
		return 0
	}
	return pass
}

const year = 365 * 24 * time.Hour

// wantRisingIDs also checks that the node saw the steps, and that each event can be found by its ID.
func wantRisingIDs(t *testing.T, p *servertest.Process, offsets ...time.Duration) {
	t.Helper()
	events, h := p.Events(), p.History()
	for i, e := range events {
		if e.Seq != uint64(i+1) || i > 0 && e.ID.Compare(events[i-1].ID) <= 0 {
			t.Fatalf("event %d is number %d, with the ID %s", i+1, e.Seq, e.ID)
		}
		if at, err := h.Brokers(t.Context(), history.Position(e.ID.String())); err != nil || at.Seq != e.Seq {
			t.Fatalf("the ID of event %d leads to %+v: %v", e.Seq, at, err)
		}
	}
	for _, offset := range offsets {
		if !slices.ContainsFunc(events, func(e history.Event) bool { return (time.Until(e.Time) - offset).Abs() < 10*time.Minute }) {
			t.Errorf("no event was stamped %v off", offset)
		}
	}
}

func TestAStepOfTheClockRemovesNoBrokerAndNoHistory(t *testing.T) {
	t.Parallel()
	p := servertest.NewProcess(t, "--scan-interval", "50ms")
	clock := newWrongClock(t, p)
	p.Start()
	c := p.Dial()
	c.Register(masterA, 1, "T", "U")
	steps := []time.Duration{-time.Hour, time.Hour, -year, year, 0}
	for _, offset := range steps {
		// A lease that spans the step ends when it is due. By then the node has also judged A's.
		brief := servertest.Broker("b", 0, 2)
		brief.Timeout = 500 * time.Millisecond
		p.Dial().Register(brief, 1, "T", "U")
		clock.set(offset)
		c.AwaitRoute("T", "a q4 p6 0=127.0.1.1")
		c.Must(masterA.Heartbeat())
	}
	if expired := p.Events("broker.expired"); len(expired) != len(steps) {
		t.Errorf("expired: %v", expired)
	}
	wantRisingIDs(t, p, steps...)
}

func TestAStepOfTheClockAcrossARestart(t *testing.T) {
	t.Parallel()
	p := servertest.NewProcess(t)
	clock := newWrongClock(t, p)
	p.Start()
	p.Dial().Must(putKV("k", "v"))
	const route = "a q4 p6 0=127.0.1.1"
	steps := []struct {
		offset    time.Duration
		recovered string
	}{
		{-5 * time.Minute, route},
		{5 * time.Minute, route},
		{-year, route},
		{0, ""}, // nothing tells this from a node that was down for a year
		{year, ""},
		{0, route},
	}
	for _, step := range steps {
		c := p.Dial()
		c.Register(masterA, 1, "T", "U")
		c.WantRoute("T", route)
		awaitRecording(t, p)
		p.Kill()
		clock.set(step.offset)
		p.Start()
		c = p.Dial()
		if c.WantRoute("T", step.recovered); getKV(c, "k") != "v" {
			t.Fatalf("%v off: the key is lost", step.offset)
		}
	}
	awaitRecording(t, p)
	wantRisingIDs(t, p, -year, year)
}
