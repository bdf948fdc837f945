package lookups

import (
	"bytes"
	"fmt"
	"os"
	"testing"
	"time"
)

// rigWithHistory has one client, which was told a new route at each of the first three minutes.
func rigWithHistory(t testing.TB) (*rig, *Conn) {
	r := newRig(t)
	c := r.connect(1)
	for i := range 3 {
		r.wait(time.Minute)
		r.set("orders", fmt.Sprint(i))
		r.ask(c, "orders", "ordres")
		r.Save()
	}
	return r, c
}

func TestDamageAtAnyByteIsAGapAndNeverAWrongAnswer(t *testing.T) {
	r, _ := rigWithHistory(t)
	path := r.files(usesPrefix)[0].path
	whole, err := os.ReadFile(path)
	check(t, err)
	period := Period{From: after(time.Minute), To: after(3 * time.Minute)}
	equal(t, r.read(r.dir(), period).Gaps, nil)

	for i := range whole {
		flipped := bytes.Clone(whole)
		flipped[i] ^= 0x10
		for _, damaged := range [][]byte{flipped, whole[:i]} {
			check(t, os.WriteFile(path, damaged, 0o600))
			reading := r.read(r.dir(), period)
			if len(reading.Gaps) == 0 {
				t.Fatalf("damage at byte %d leaves no gap: %q", i, sketch(reading))
			}
			for topic, uses := range reading.Topics() {
				equal(t, topic == "orders" || topic == "ordres", true)
				equal(t, uses[0].Told[0].At, after(time.Minute))
			}
		}
	}
}

func TestTheRecordBeginsAgain(t *testing.T) {
	for name, harm := range map[string]func(*rig) error{
		"deleted":   func(r *rig) error { return os.RemoveAll(r.config.Dir) },
		"cut short": func(r *rig) error { return os.Truncate(r.files(usesPrefix)[0].path, 3) },
		"overwritten": func(r *rig) error {
			f := r.files(usesPrefix)[0]
			return os.WriteFile(f.path, make([]byte, f.size), 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, c := rigWithHistory(t)
			check(t, harm(r))
			if len(r.read(r, Period{From: after(time.Minute)}).Gaps) == 0 {
				t.Error("the loss is not named")
			}
			for range 2 {
				r.wait(time.Minute)
				r.ask(c, "orders")
				r.Save()
			}

			now := MillisOf(r.time())
			reading := r.read(r.dir(), Period{From: now, To: now})
			equal(t, reading.Gaps, nil)
			equal(t, sketch(reading)[0], "orders 10.0.0.1 3m0s last=? until=-")
		})
	}
}

func TestAFailingDiskIsTroubleUntilItWorks(t *testing.T) {
	r, _ := rigWithHistory(t)
	check(t, os.RemoveAll(r.config.Dir))
	check(t, os.WriteFile(r.config.Dir, nil, 0o600))
	r.Save()
	since, reason := r.Trouble()
	equal(t, since, r.time())
	equal(t, reason != "", true)
	equal(t, len(sketch(r.read(r, Period{}))), 2)

	check(t, os.Remove(r.config.Dir))
	r.Save()
	_, reason = r.Trouble()
	equal(t, reason, "")
}

func TestRetention(t *testing.T) {
	t.Run("by age", func(t *testing.T) {
		r := newRig(t, func(c *Config) { c.RetainAge = 4 * time.Hour })
		for range 24 {
			r.wait(time.Hour)
			r.Save()
		}
		equal(t, offset(r.files(usesPrefix)[0].start), "18h0m0s")
		equal(t, r.read(r, Period{From: after(0)}).Gaps[0], Gap{From: after(0), To: after(18 * time.Hour), Reason: gapMissing})
	})
	t.Run("by size", func(t *testing.T) {
		const limit = 16 << 10
		r := newRig(t, func(c *Config) { c.RetainSize = limit })
		var conns []*Conn
		for host := range 20 {
			conns = append(conns, r.connect(host))
		}
		for round := range 40 {
			r.wait(time.Minute)
			r.set("orders", fmt.Sprint(round))
			for _, c := range conns {
				r.ask(c, "orders")
			}
			r.Save()
			if size := r.diskUse(); size > limit {
				t.Fatalf("the record takes %d bytes", size)
			}
		}
		equal(t, r.files(usesPrefix)[0].start > after(0), true)
	})
}

// A body with a right checksum may still have been written by anyone.
func FuzzBody(f *testing.F) {
	r, _ := rigWithHistory(f)
	f.Add(r.collectUses(peek, r.now(), nil))
	f.Add(r.collectMisses(peek, r.now()))
	f.Fuzz(func(t *testing.T, body []byte) {
		memory := []*frame{{frameHead: frameHead{scope: peek, at: after(0)}, body: body}}
		uses := newScan(newReading(Period{}, nil), Period{}, Lapse, memory)
		uses.finish()
		for _, uses := range finishReading(uses).Topics() {
			equal(t, len(uses[0].Told) > 0, true)
		}
		misses := scanMisses(Period{}, memory)
		misses.finish()
		finishMisses(misses)
	})
}
