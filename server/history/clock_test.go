package history_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/history"
)

// heartbeats records n events a second apart, and returns the number of each by its time.
func (w *world) heartbeats(n int) map[time.Time]uint64 {
	var events []event.Event
	seqs := map[time.Time]uint64{}
	for i := range n {
		w.now = w.now.Add(time.Second)
		events = append(events, event.Event{Time: w.now, Data: &event.Heartbeat{Broker: masterB, Code: 904}})
		seqs[w.now] = w.head() + 1 + uint64(i)
	}
	must(0, w.store.Append(events, w.state))(w.tb)
	return seqs
}

// blip sets the clock off for n events, and then right again.
func (w *world) blip(offset time.Duration, n int) {
	w.now = w.now.Add(offset)
	w.heartbeats(n)
	w.now = w.now.Add(-offset)
}

func TestTimesAreFoundRoundAClockThatWasWrong(t *testing.T) {
	const day = 24 * time.Hour
	for name, c := range map[string]struct {
		offsets []time.Duration
		events  int
	}{
		"a day ahead for a second":   {[]time.Duration{day}, 1},
		"a year ahead for a while":   {[]time.Duration{365 * day}, 700},
		"a day behind for a second":  {[]time.Duration{-day}, 1},
		"wrong again and again":      {[]time.Duration{2 * day, day, -day, 3 * day}, 1},
		"ahead, and since caught up": {[]time.Duration{150 * time.Second}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			stretches := []map[time.Time]uint64{w.heartbeats(50)}
			for _, offset := range c.offsets {
				w.blip(offset, c.events)
				stretches = append(stretches, w.heartbeats(140))
			}
			w.heartbeats(100)
			asked, unsure := 0, 0
			for _, stretch := range stretches {
				for when, want := range stretch {
					if want%4 != 1 {
						continue
					}
					asked++
					m := must(w.Brokers(t.Context(), at(when)))(t).Moment
					if m.TimeUnsure {
						unsure++
					} else if m.Seq != want {
						t.Fatalf("%s is event %d, not %s", when, want, asJSON(t, m))
					}
				}
			}
			if steps := len(c.offsets); unsure >= steps {
				t.Errorf("%d of %d times are unsure", unsure, asked)
			}
		})
	}
}

func TestABrokerThatLeftAfterAClockBlipIsGone(t *testing.T) {
	w := newWorld(t)
	w.now = time.Now().Add(-time.Minute).Truncate(time.Second)
	w.register(masterA, 1, "orders", "refunds")
	w.blip(24*time.Hour, 1)
	ahead := at(w.store.Head().Position.Time)
	w.heartbeats(5)
	w.close(masterA)
	left := at(w.now)

	equal(t, "found a second ago", must(w.Route(t.Context(), "orders", "1s"))(t).Found, false)
	equal(t, "events since", allEvents(t, w, history.Filter{Since: left, All: true}, 0), []uint64{w.head()})
	equal(t, "the time that the blip printed", must(w.Brokers(t.Context(), ahead))(t).Seq, 3)
	if _, err := w.Brokers(t.Context(), at(time.Now().Add(time.Hour))); !errors.Is(err, history.ErrOutOfRange) {
		t.Errorf("an hour from now gives %v", err)
	}
}

func TestATimeThatTheClockJumpedOverIsUnsure(t *testing.T) {
	w := newWorld(t)
	skipped := w.now.Add(50 * time.Second)
	w.blip(-time.Hour, 100)
	w.heartbeats(10)
	equal(t, "unsure", must(w.Brokers(t.Context(), at(skipped)))(t).TimeUnsure, true)
}

func TestATimeThatTheClockShowedTwiceIsUnsure(t *testing.T) {
	w := newWorld(t)
	once := w.now.Add(50 * time.Second)
	w.heartbeats(300)
	w.now = w.now.Add(-200 * time.Second)
	twice := w.now.Add(50 * time.Second)
	again := w.heartbeats(400)

	h := w.remote()
	for when, want := range map[time.Time]string{once: "51 false", twice: fmt.Sprint(again[twice], " true"), w.now: "701 false"} {
		m := must(h.Brokers(t.Context(), at(when)))(t).Moment
		equal(t, when.String(), fmt.Sprint(m.Seq, m.TimeUnsure), want)
	}
}
