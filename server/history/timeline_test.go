package history_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
)

// beginnings describes each span and outage of a timeline by when it really began, counted from zero.
func beginnings(timeline *history.Timeline, zero time.Time) []string {
	var lines []string
	for _, lane := range timeline.Lanes {
		line := lane.Addr
		for _, span := range lane.Spans {
			line += fmt.Sprintf(" %s %s", span.Role, span.Began.Sub(zero))
			if span.OrEarlier {
				line += " or earlier"
			}
		}
		lines = append(lines, line)
	}
	for _, o := range timeline.Outages {
		lines = append(lines, fmt.Sprintf("%s %s", o.Kind, o.Began.Sub(zero)))
	}
	return lines
}

func TestTimelineKnowsWhatBeganBeforeIt(t *testing.T) {
	w := newWorld(t)
	zero := w.now
	w.register(masterA, 1, "orders", "refunds") // second 1
	w.register(slaveA, 1, "orders", "refunds")
	w.register(masterB, 1, "orders", "refunds")
	w.do(projections.WipeWrite{Group: "broker-b"})
	w.close(masterA) // second 5
	died := w.head()
	w.do(projections.Stop{})
	w.pass(7 * time.Hour)
	w.start()

	for _, length := range []time.Duration{time.Minute, time.Hour, 6 * time.Hour} {
		since := w.now.Add(-length)
		timeline := must(w.remote().Timeline(t.Context(), at(since), at(w.now)))(t)
		equal(t, length.String(), beginnings(timeline, zero), []string{
			"127.0.1.1:10911 gone 5s", "127.0.1.2:10911 slave 2s", "127.0.2.1:10911 wiped 4s", "stopped 6s",
		})
		gone := timeline.Lanes[0].Spans[0]
		equal(t, "event", gone.Seq, died)
		equal(t, "drawn from", []time.Time{gone.From, timeline.Outages[0].From}, []time.Time{since, since})
		if !strings.HasPrefix(gone.Cause, "connection closed") {
			t.Errorf("the cause is %q", gone.Cause)
		}
	}
}

func TestTimelineDropsTheLaneOfABrokerLongGone(t *testing.T) {
	w := newWorld(t)
	w.register(masterA, 1, "orders", "refunds")
	w.close(masterA)
	left := w.now
	w.pass(30 * time.Hour)
	w.record(&event.KeyPut{Namespace: "n", Key: "k"})

	for after, lanes := range map[time.Duration]int{23 * time.Hour: 1, 25 * time.Hour: 0} {
		timeline := must(w.Timeline(t.Context(), at(left.Add(after)), at(w.now)))(t)
		equal(t, after.String(), len(timeline.Lanes), lanes)
	}
}

func TestTimelineSaysWhenABeginningIsTooFarBack(t *testing.T) {
	w := newWorld(t)
	zero := w.now
	w.register(masterA, 1, "orders", "refunds")
	w.register(masterB, 1, "orders", "refunds")
	var many []event.Payload
	for range 5001 {
		many = append(many, &event.WriteAdded{Group: "broker-b"})
	}
	w.record(many...) // second 3
	since := w.pass(time.Hour)

	timeline := must(w.Timeline(t.Context(), since, ""))(t)
	equal(t, "truncated", timeline.Truncated, false)
	equal(t, "lanes", beginnings(timeline, zero), []string{"127.0.1.1:10911 master 3s or earlier", "127.0.2.1:10911 master 3s or earlier"})
	equal(t, "truncated", must(w.Timeline(t.Context(), "", ""))(t).Truncated, true)
}

func TestTimelineSaysThatARegistrationLiftedTheWipe(t *testing.T) {
	w := newWorld(t)
	w.register(masterA, 1, "orders", "refunds")
	w.do(projections.WipeWrite{Group: "broker-a"})
	w.register(masterA, 2, "orders", "refunds")

	spans := must(w.Timeline(t.Context(), "", ""))(t).Lanes[0].Spans
	equal(t, "spans", len(spans), 3)
	if cause := spans[2].Cause; !strings.Contains(cause, "lifted the wipe from 2 topics") {
		t.Errorf("the cause is %q", cause)
	}
}

func TestAClockThatJumpsMovesNoOtherSpan(t *testing.T) {
	w := newWorld(t)
	zero := w.now
	w.register(masterA, 1, "orders", "refunds")
	w.now = w.now.Add(time.Hour)
	w.register(slaveA, 1, "orders", "refunds")
	w.now = w.now.Add(-time.Hour)
	w.register(masterB, 1, "orders", "refunds")
	w.close(masterA)

	equal(t, "lanes", beginnings(must(w.Timeline(t.Context(), "", ""))(t), zero), []string{
		"127.0.1.1:10911 master 1s gone 4s", "127.0.1.2:10911 slave 3s", "127.0.2.1:10911 master 3s",
	})
}

func TestAnImportIsPartOfTheOutageAroundIt(t *testing.T) {
	w := newWorld(t)
	zero := w.now
	importTwoKeys := func() {
		for _, key := range []string{"a", "b"} {
			w.now = w.now.Add(time.Second)
			e := event.Event{Time: w.now, Caller: event.Caller{Identity: "import"}, Data: &event.KeyPut{Namespace: "n", Key: key}}
			w.state = projections.Apply(w.state, e)
			must(0, w.store.Append([]event.Event{e}, w.state))(t)
		}
	}
	w.do(projections.Stop{}) // second 1
	importTwoKeys()
	w.start() // second 4
	importTwoKeys()
	w.start()

	equal(t, "outages", beginnings(must(w.Timeline(t.Context(), "", ""))(t), zero), []string{"stopped 1s", "crashed 4s"})
}

// TestEveryZoomAgrees plays random stories. At its end, each timeline must show the brokers that the tables
// hold there, and the same spans as the timeline of all history.
func TestEveryZoomAgrees(t *testing.T) {
	random := rand.New(rand.NewPCG(17, 18))
	w := newWorld(t)
	for version := range int64(150) {
		b := event.Broker{
			Cluster: "prod",
			Name:    fmt.Sprint("broker-", random.IntN(3)),
			ID:      random.Int64N(3),
			Addr:    fmt.Sprintf("127.0.1.%d:10911", random.IntN(6)),
		}
		switch random.IntN(8) {
		case 0:
			w.do(projections.WipeWrite{Group: b.Name})
		case 1:
			w.do(projections.AddWrite{Group: b.Name})
		case 2, 3:
			w.close(b)
		default:
			w.register(b, version, "orders", "refunds")
		}
	}

	lastSpans := func(since, until history.Position) map[string]history.Span {
		spans := map[string]history.Span{}
		for _, lane := range must(w.Timeline(t.Context(), since, until))(t).Lanes {
			span := lane.Spans[len(lane.Spans)-1]
			span.From = time.Time{}
			spans[lane.Name+" "+lane.Addr] = span
		}
		return spans
	}
	for end := uint64(1); end <= w.head(); end++ {
		spans := lastSpans(seq(1+random.Uint64N(end)), seq(end))
		equal(t, fmt.Sprint("spans at ", end), spans, lastSpans("", seq(end)))

		drawn, held := map[string]history.Role{}, map[string]history.Role{}
		for lane, span := range spans {
			if span.Role == history.RoleWiped {
				span.Role = history.RoleMaster
			}
			if span.Role != history.RoleGone {
				drawn[lane] = span.Role
			}
		}
		for _, b := range must(w.Brokers(t.Context(), seq(end)))(t).Brokers {
			held[b.Name+" "+b.Addr] = b.Role
		}
		equal(t, fmt.Sprint("roles at ", end), drawn, held)
	}
}
