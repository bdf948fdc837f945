package history_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/snapshots"
)

func TestFiltersKnowSuspicionsDrainsAndCallers(t *testing.T) {
	w := newWorld(t)
	hangAndDrain(w) // events 2 to 11
	remote := w.remote()
	for name, c := range map[string]struct {
		filter history.Filter
		want   []uint64
	}{
		"a topic that was withheld": {history.Filter{Topic: "orders"}, []uint64{2, 3, 5, 6, 7, 9, 10}},
		"a topic that was spared":   {history.Filter{Topic: "refunds"}, []uint64{2, 5, 7, 9, 10}},
		"by name":                   {history.Filter{Broker: "broker-a"}, []uint64{2, 5, 6, 7, 8, 9, 10}},
		"by address":                {history.Filter{Broker: masterA.Addr}, []uint64{2, 5, 6, 7, 8, 9, 10}},
		"another broker":            {history.Filter{Broker: "broker-b"}, []uint64{3, 11}},
		"admin":                     {history.Filter{Admin: true}, []uint64{4, 8, 9, 10}},
		"host":                      {history.Filter{Caller: "127.0.9.9"}, []uint64{4, 9, 10}},
		"host as IPv6 writes it":    {history.Filter{Caller: "[::ffff:127.0.9.9]"}, []uint64{4, 9, 10}},
		"part of a host":            {history.Filter{Caller: "127.0.9"}, nil},
		"host and port":             {history.Filter{Caller: masterA.Addr}, []uint64{2}},
		"identity":                  {history.Filter{Caller: "key:ops", Broker: "broker-a"}, []uint64{9, 10}},
		"bare identity, pasted":     {history.Filter{Caller: " ops\n"}, []uint64{4, 9, 10}},
		"as printed":                {history.Filter{Caller: ops}, []uint64{4, 9, 10}},
		"the name in a drain":       {history.Filter{Caller: "deploy@ci"}, []uint64{9, 10}},
	} {
		equal(t, name, allEvents(t, remote, c.filter, 2), c.want)
	}

	w.record(&event.Refused{Code: 103, Reason: "a broker's attempt"})
	equal(t, "admin, after a broker was refused", allEvents(t, w, history.Filter{Admin: true, Since: "11"}, 0), nil)
}

func TestADiffNamesSuspicionsDrainsAndLoans(t *testing.T) {
	w := newWorld(t)
	hangAndDrain(w)
	changes := func(from, to history.Position) (lines []string) {
		for _, c := range must(w.Diff(t.Context(), from, to, history.Page{}))(t).Changes {
			lines = append(lines, fmt.Sprintf("%s %s: %s -> %s %v", c.Table, c.Subject, c.Before, c.After, c.Topics))
		}
		return lines
	}
	equal(t, "observed", changes("4", "5"), []string{"suspicions broker-a/0:  -> suspect (no answer), only observed []"})
	equal(t, "withheld", changes("4", "6"), []string{
		"suspicions broker-a/0:  -> suspect (no answer) []",
		"topicQueueTable broker-a: 4 read, 4 write, perm 6 -> 4 read, 4 write, perm 4, out of writes [orders]",
	})
	equal(t, "drained", changes("4", "9"), []string{
		"drains broker-a:  -> drained by deploy@ci: new disk []",
		"topicQueueTable broker-a: 4 read, 4 write, perm 6 -> 4 read, 4 write, perm 4, wiped [ledger orders refunds]",
	})
	equal(t, "all of it undone", changes("4", "11"), []string{
		"brokerAddrTable broker-b/0: 127.0.2.1:10911, borrowed from peer 127.0.0.2:9876 -> 127.0.2.1:10911 []",
	})
}

// Each answer takes its own shortcut through the event log. All must agree with a plain replay.
func TestEveryShortcutShowsTheSuspicionsAndDrainsOfAFullReplay(t *testing.T) {
	t.Parallel()
	w, r := newWorld(t), rand.New(rand.NewPCG(14, 14))
	for i := range 240 {
		if i%50 == 49 { // closing takes a snapshot
			must(0, w.store.Close())(t)
			w.open(snapshots.Options{})
		}
		churn(w, r)
	}
	events, states := replayed(w)
	h := w.stopped()

	seen := map[string]bool{}
	for n := uint64(1); n < uint64(len(states)); n++ {
		checkBrokers(t, must(h.Brokers(t.Context(), seq(n)))(t), states[n])
		why := must(h.Explain(t.Context(), someTopics[r.IntN(len(someTopics))], seq(n)))(t)
		checkExplanation(t, why, states)
		earlier := n - r.Uint64N(min(n, 20))
		checkDiff(t, must(h.Diff(t.Context(), seq(earlier), seq(n), history.Page{}))(t), states[earlier], states[n])
		seen[string(events[n].Kind())] = true
		for _, note := range why.Notes {
			seen[note] = true
		}
	}
	for _, wanted := range []string{"broker.cleared", "broker.undrained", "drained", "suspect, out of writes", "suspect, left writable"} {
		equal(t, "the history has "+wanted, seen[wanted], true)
	}
}

func checkBrokers(t *testing.T, found *history.Brokers, s *projections.State) {
	for _, b := range found.Brokers {
		suspicion, _ := s.Suspicion(b.Name)
		_, isDrained := s.Drain(b.Name)
		live, _ := s.BrokerNamed(b.Cluster, b.Addr, b.Name)
		equal(t, fmt.Sprint(b.Broker, " at ", found.Seq),
			[]bool{b.Suspicion != nil, b.Drain != nil, b.Lender != ""},
			[]bool{suspicion.Broker == b.Broker, isDrained, live.Lender != ""})
	}
}

func checkExplanation(t *testing.T, why *history.Explanation, states []*projections.State) {
	s := states[why.Seq]
	says := func(opening, words string) bool {
		return slices.ContainsFunc(why.Findings, func(f history.Finding) bool {
			return strings.HasPrefix(f.Text, opening) && strings.Contains(f.Text, words)
		})
	}
	for entry := range s.Entries(why.Topic).All() {
		_, isSuspect := s.Suspicion(entry.Group)
		_, isDrained := s.Drain(entry.Group)
		equal(t, fmt.Sprint(why.Topic, " on ", entry.Group, " at ", why.Seq),
			[]bool{says(entry.Group+"/0", "is suspect"), says(entry.Group+"/0", "is taken out of writes"), says(entry.Group, "was drained")},
			[]bool{isSuspect, entry.Withheld, isDrained})
	}
	for _, f := range why.Findings {
		if f.Code != "left" || f.Event.Kind() != event.BrokerExpired {
			continue
		}
		entry, _ := states[f.Event.Seq-1].Entries(why.Topic).Find(f.Event.Removals()[0].Broker.Name)
		equal(t, fmt.Sprint("withheld before event ", f.Event.Seq), strings.Contains(f.Text, "out of writes"), entry.Withheld)
	}
}

func checkDiff(t *testing.T, diff *history.Diff, before, after *projections.State) {
	var got, want []string
	for _, c := range diff.Changes {
		if strings.HasSuffix(c.Before, "out of writes") != strings.HasSuffix(c.After, "out of writes") {
			for _, topic := range c.Topics {
				got = append(got, topic+" on "+c.Subject)
			}
		}
		if (c.Table == "suspicions" || c.Table == "drains") && c.Action != "changed" {
			got = append(got, c.Table+" of "+strings.TrimSuffix(c.Subject, "/0"))
		}
	}
	for _, group := range []string{"g0", "g1", "g2"} {
		for _, topic := range someTopics {
			was, _ := before.Entries(topic).Find(group)
			is, _ := after.Entries(topic).Find(group)
			if was.Withheld != is.Withheld {
				want = append(want, topic+" on "+group)
			}
		}
		_, wasSuspect := before.Suspicion(group)
		if _, isSuspect := after.Suspicion(group); isSuspect != wasSuspect {
			want = append(want, "suspicions of "+group)
		}
		_, wasDrained := before.Drain(group)
		if _, isDrained := after.Drain(group); isDrained != wasDrained {
			want = append(want, "drains of "+group)
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	equal(t, fmt.Sprint("from ", diff.From.Seq, " to ", diff.To.Seq), got, want)
}
