package history_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
)

// silencesIn describes each silence of a timeline by its true beginning and its end, counted from zero.
func silencesIn(timeline *history.Timeline, zero time.Time) []string {
	var lines []string
	for _, lane := range timeline.Lanes {
		for _, s := range lane.Silences {
			lines = append(lines, fmt.Sprintf("%s %s to %s", lane.Name, s.Began.Sub(zero), s.To.Sub(zero)))
		}
	}
	return lines
}

// beatFor lets some half minutes pass, each of which ends with the brokers' heartbeats.
func (w *world) beatFor(halfMinutes int, brokers ...event.Broker) {
	for range halfMinutes {
		w.pass(29 * time.Second)
		var beats []event.Payload
		for _, b := range brokers {
			beats = append(beats, &event.Heartbeat{Broker: b, Code: 904})
		}
		w.record(beats...)
	}
}

func TestTimelineShowsEachSilenceAtEveryZoom(t *testing.T) {
	w := newWorld(t)
	w.register(masterA, 1, "orders", "refunds")
	w.register(masterB, 1, "orders", "refunds")
	w.beatFor(1, masterA, masterB)
	zero := w.now
	w.beatFor(1, masterB)
	w.beatFor(1, masterA, masterB) // a minute is not yet a silence
	w.beatFor(2, masterB)
	w.beatFor(1, masterA, masterB) // it was frozen, and goes on
	w.beatFor(4, masterA)
	w.do(projections.Expire{Holder: projections.HolderOf(masterB), Silent: 121 * time.Second})
	w.beatFor(1, masterA)
	end := w.now

	for _, c := range []struct {
		since, until time.Duration
		want         []string
	}{
		{70 * time.Second, 80 * time.Second, []string{"broker-a 1m0s to 1m20s"}}, // only hindsight shows it
		{4 * time.Minute, end.Sub(zero), []string{"broker-b 2m30s to 4m31s"}},
		{0, 50 * time.Second, nil},
		{0, end.Sub(zero), []string{"broker-a 1m0s to 2m30s", "broker-b 2m30s to 4m31s"}},
	} {
		// The first answer may build on an earlier question, and the second cannot.
		for _, h := range []history.History{w.History, w.fresh()} {
			timeline := must(h.Timeline(t.Context(), at(zero.Add(c.since)), at(zero.Add(c.until))))(t)
			equal(t, fmt.Sprint(c.since, " to ", c.until), silencesIn(timeline, zero), c.want)
		}
	}
}

func TestTimelineShowsASilenceThatGoesOn(t *testing.T) {
	w := newWorld(t)
	w.register(masterA, 1, "orders", "refunds")
	zero := w.now
	for length, want := range map[time.Duration][]string{time.Minute: nil, 61 * time.Second: {"broker-a 0s to 1m1s"}} {
		equal(t, length.String(), silencesIn(must(w.Timeline(t.Context(), "", at(zero.Add(length))))(t), zero), want)
	}
}

func TestNoSilenceIsDrawnWhileTheNodeWasDown(t *testing.T) {
	w := newWorld(t)
	w.register(masterA, 1, "orders", "refunds")
	w.beatFor(3, masterA)
	w.do(projections.Stop{})
	stopped := w.pass(time.Hour)
	w.start()
	w.beatFor(1, masterA)
	crashed := w.pass(time.Hour)
	w.start()
	w.beatFor(1, masterA)

	for _, since := range []history.Position{crashed, stopped, ""} {
		equal(t, "silences", silencesIn(must(w.Timeline(t.Context(), since, at(w.now)))(t), w.now), nil)
	}
}

func TestTimelineSaysHowFarBackItLookedForSilences(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.register(masterA, 1, "orders", "refunds")
	w.register(masterB, 1, "orders", "refunds")
	zero := w.now
	w.beatFor(4, masterA)
	w.do(projections.Expire{Holder: projections.HolderOf(masterB), Silent: 121 * time.Second})
	w.beatFor(1, slices.Repeat([]event.Broker{masterA}, 200_001)...)

	timeline := must(w.Timeline(t.Context(), "", at(w.now)))(t)
	equal(t, "silences from", timeline.SilencesFrom, w.now)
	equal(t, "silences", silencesIn(timeline, zero), []string{"broker-b 0s to 2m1s"})
}

func TestTimelineShowsSuspicionDrainsAndLoans(t *testing.T) {
	w := newWorld(t)
	own := registration(masterA, 1, "orders", "refunds")
	borrowed := own
	borrowed.Lease.Lender = "peer"
	w.register(masterB, 1, "orders", "refunds")
	w.do(borrowed)
	w.do(own)
	w.do(projections.Suspect{Suspicion: event.Suspicion{Broker: masterA, Since: w.now, Restraint: event.RestraintObserve}})
	w.do(projections.Suspect{Suspicion: event.Suspicion{Broker: masterA, Since: w.now}})
	w.do(projections.Drain{Group: masterA.Name, Now: w.now})
	w.do(projections.Clear{Broker: masterA, Reason: event.ClearAnswered})
	w.close(masterA)
	w.do(own)
	w.do(projections.Undrain{Group: masterA.Name})

	var got []history.Span
	for _, s := range must(w.remote().Timeline(t.Context(), "", ""))(t).Lanes[0].Spans {
		got = append(got, history.Span{Role: s.Role, Suspect: s.Suspect, Restraint: s.Restraint, Drained: s.Drained, Lender: s.Lender})
	}
	equal(t, "spans", got, []history.Span{
		{Role: history.RoleMaster, Lender: "peer"},
		{Role: history.RoleMaster},
		{Role: history.RoleMaster, Suspect: true, Restraint: event.RestraintObserve},
		{Role: history.RoleMaster, Suspect: true},
		{Role: history.RoleWiped, Suspect: true, Drained: true},
		{Role: history.RoleWiped, Drained: true},
		{Role: history.RoleGone},
		{Role: history.RoleWiped, Drained: true},
		{Role: history.RoleMaster},
	})
}
