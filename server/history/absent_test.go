package history_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
)

// findingText returns the text of the finding with this code, or "".
func findingText(why *history.Explanation, code string) string {
	for _, f := range why.Findings {
		if f.Code == code {
			return f.Text
		}
	}
	return ""
}

func TestExplainSaysWhetherAProducerCouldCreateATopic(t *testing.T) {
	const unable = "A producer cannot create it: TBW102 is only on broker-a,"
	offer := func(w *world, b event.Broker, perm int32) {
		r := registration(b, 1, "TBW102", "orders")
		r.Topics[0].Perm = perm
		w.do(r)
	}
	tests := map[string]struct {
		play func(*world)
		want string
	}{
		"no template": {func(w *world) { w.register(masterA, 1, "orders", "refunds") }, "A producer cannot create it: no broker offers TBW102"},
		"one of two":  {func(w *world) { offer(w, masterA, 6); offer(w, masterB, 7) }, "TBW102 is offered by broker-b, so"},
		"no inherit":  {func(w *world) { offer(w, masterA, 6) }, unable},
		"wiped":       {func(w *world) { offer(w, masterA, 7); w.do(projections.WipeWrite{Group: "broker-a"}) }, unable},
		"no master":   {func(w *world) { offer(w, masterA, 7); offer(w, slaveA, 7); w.close(masterA) }, unable},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			test.play(w)
			if got := findingText(must(w.Explain(t.Context(), "payments", ""))(t), "auto_create"); !strings.HasPrefix(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestExplainKnowsWhyANameHasNoRoute(t *testing.T) {
	w := newWorld(t)
	w.register(masterA, 1, "orders", "order", "shop%refunds", "refund", "%RETRY%billing", "%RETRY%shop%audit", "TBW101", "prod1")
	tests := []struct {
		topic, want string
		near        []string
		creatable   bool
	}{
		{topic: "tenant%orders", want: "namespace tenant puts tenant% before every name. Did you mean orders?", near: []string{"orders"}, creatable: true},
		{topic: "refunds", want: "It exists in a namespace", near: []string{"shop%refunds"}, creatable: true},
		{topic: "tenant%refunds", want: "namespace tenant", near: []string{"shop%refunds"}, creatable: true},
		{topic: "%RETRY%audit", want: "It exists in a namespace", near: []string{"%RETRY%shop%audit"}},
		{topic: "%RETRY%billing2", want: "retry topic of consumer group billing2. A broker makes it at the first heartbeat"},
		{topic: "%RETRY%my_orders", want: "retry topic of consumer group my_orders."},
		{topic: "%RETRY%billing_orders", want: "pop consumer group billing for topic orders."},
		{topic: "%RETRY%g+orders", want: "pop consumer group g for topic orders."},
		{topic: "%DLQ%billing", want: "first fails its last retry"},
		{topic: "TBW102", want: "autoCreateTopicEnable=true"},
		{topic: "RMQ_SYS_TRACE_TOPIC", want: "traceTopicEnable=true"},
		{topic: "rmq_sys_REVIVE_LOG_prod", want: "pop consumers of cluster prod"},
		{topic: "test_REPLY_TOPIC", want: "Each broker of cluster test"},
		{topic: "prod", want: "It is the name of a cluster."},
		{topic: "broker-a", want: "It is the name of a broker."},
		{topic: "payments.v1", want: `RocketMQ allows no "." in a topic's name`},
		{topic: strings.Repeat("p", 128), want: "this name has 128."},
	}
	for _, test := range tests {
		why := must(w.Explain(t.Context(), test.topic, ""))(t)
		if got := findingText(why, "never_seen"); !strings.Contains(got, test.want) {
			t.Errorf("%s: got %q, want %q", test.topic, got, test.want)
		}
		equal(t, "names near "+test.topic, why.Near, append([]string{}, test.near...))
		equal(t, "a word on creating "+test.topic, findingText(why, "auto_create") != "", test.creatable)
	}
}

func TestExplainDoesNotDoubtANameThatAppearsLater(t *testing.T) {
	w := newWorld(t)
	before := w.register(masterA, 1, "order", "refund")
	w.register(masterA, 2, "order", "refund", "orders", "refunds")
	w.do(projections.DeleteTopic{Topic: "refunds"})
	for _, topic := range []string{"orders", "refunds"} {
		why := must(w.Explain(t.Context(), topic, before))(t)
		equal(t, topic, findingText(why, "never_seen"), "No broker has registered it.")
	}
}

// BenchmarkExplainAnUnknownName has 100,000 random names, all as long as the name that is asked for.
func BenchmarkExplainAnUnknownName(b *testing.B) {
	for _, length := range []int{20, 127} {
		b.Run(fmt.Sprint(length, " characters"), func(b *testing.B) {
			const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
			random := rand.New(rand.NewPCG(1, 2))
			names := make([]string, 100_001)
			for i := range names {
				name := make([]byte, length)
				for j := range name {
					name[j] = alphabet[random.IntN(len(alphabet))]
				}
				names[i] = string(name)
			}
			w := newWorld(b)
			w.register(masterA, 1, names[1:]...)
			equal(b, "topics", w.state.TopicCount(), 100_000)
			for b.Loop() {
				must(w.Explain(b.Context(), names[0], ""))(b)
			}
		})
	}
}
