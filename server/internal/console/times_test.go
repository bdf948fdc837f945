//go:build browser

package console_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/servertest"
)

var oldMaster = event.Broker{Cluster: "prod", Name: "broker-a", Addr: "127.0.1.1:10911"}

func joins(b event.Broker, topics ...string) projections.Register {
	r := projections.Register{Broker: b}
	for _, topic := range topics {
		r.Topics = append(r.Topics, projections.TopicConfig{Name: topic, Queues: event.Queues{Read: 4, Write: 4, Perm: 6}})
	}
	return r
}

func TestWhatBeganBeforeTheTimelineHasItsOwnTime(t *testing.T) {
	began := time.Now().Add(-7 * time.Hour)
	n := startAfter(t, began,
		joins(oldMaster, "orders", "refunds"),
		projections.Close{Reason: event.ReasonClosed, Brokers: []event.Broker{oldMaster}},
		projections.Stop{})
	p := open(t, "about:blank")
	p.emulate("light", "Asia/Shanghai")
	local := began.In(time.FixedZone("", 8*60*60)).Format(time.DateTime)

	for _, span := range []string{"15m", "1h", "1d"} {
		p.visit(n.HTTPURL + "/#span=" + span)
		p.hover(".own .outage")
		p.sees("#readout", "^This node was stopped from "+local+`, for 7h \dm$`)
		p.hover("#lanes .gone")
		p.sees("#readout", "^broker-a gone from "+local+`, for at least 7h \dm: connection closed`)
		p.sees("#view tbody tr", "^broker-a 127.0.1.1:10911 prod lost .* at "+local+`, 7h \dm ago\.$`)
	}

	// The server's own sentences are in the page's zone too.
	p.press("g", "2001-02-03", kb.Enter)
	p.sees("#said", `"2001-02-03 00:00:00.000 \+08:00" is before .* event 1 \(`+local+`\.\d+ \+08:00\)`)
	p.visit(n.HTTPURL + "/#view=topics&topic=orders")
	p.sees(".findings a", `Event 3, `+local)
}

func TestAnEventsNumberDoesNotBecomeATimeThatMeansAnother(t *testing.T) {
	when := time.Now().Add(-time.Minute).UTC()
	n := startAfter(t, when,
		projections.PutKV{Namespace: "ns", Key: "first", Value: "v"},
		projections.PutKV{Namespace: "ns", Key: "second", Value: "v"},
		projections.Stop{})
	p := open(t, n.HTTPURL+"/#view=diff")
	p.sees("#view tbody tr", "ns/first.*ns/second")
	p.click(".position", "")
	p.press("2", kb.Enter)
	p.sees("#view tbody tr", `^added kvConfigTable ns/second "v"$`)
	p.await("document.querySelector('.position').value", "^2$")
	p.sees("#view .bar", when.Format(time.DateTime))

	p.press(kb.Escape, "g", "3", kb.Enter)
	p.sees("#when", when.Format(time.DateTime)+".* event 3$")
	p.await("at.value", "^3$")
	p.press(kb.Escape, "g", "4", kb.Enter) // the last event of that millisecond
	p.await("at.value", "^"+when.Format(time.DateTime))
}

func TestTimesAsRocketMQPrintsThem(t *testing.T) {
	when := time.Now().Add(-time.Hour).Truncate(time.Millisecond)
	var commands []projections.Command
	for i := range 1330 {
		commands = append(commands, projections.PutKV{Namespace: "ns", Key: "k", Value: fmt.Sprint(i)})
	}
	n := startAfter(t, when, commands...)
	p := open(t, "about:blank")
	p.emulate("light", "Asia/Shanghai")
	p.visit(n.HTTPURL)
	p.sees("#when", "event")

	typed := when.Add(time.Minute).In(time.FixedZone("", 8*60*60))
	millis := fmt.Sprintf("%03d", typed.Nanosecond()/1e6)
	for _, text := range []string{
		typed.Format("2006-01-02#15:04:05:") + millis,
		typed.Format("2006-01-02 15:04:05,") + millis,
		fmt.Sprint(typed.UnixMilli()),
	} {
		p.press(kb.Escape, "g", " 1,322 ", kb.Enter)
		p.place("at", "^1322$")
		p.press(kb.Escape, "g", text, kb.Enter)
		p.place("at", "^"+regexp.QuoteMeta(typed.UTC().Format(urlTime))+"$")
	}

	p.visit(n.HTTPURL + "/#at=15m") // an age in a link must not drift
	p.place("at", `^\d{4}-.*Z$`)
}

func TestLiveIsLitOnlyWhileThePageFollows(t *testing.T) {
	n := startAfter(t, time.Now().Add(-3*time.Hour), projections.Stop{})
	p := open(t, n.HTTPURL)
	const lit = "live.ariaPressed"

	for i, goLive := range []func(){
		func() { p.click("#live", "") },
		func() {
			p.press("g", "2h", kb.Enter)
			p.place("at", "Z$")
			p.press(kb.Escape, "g", "now", kb.Enter, kb.Escape)
		},
		func() { p.press("g", "now", kb.Enter) },
	} {
		p.await(lit, "true")
		p.click("#earlier", "")
		p.await(lit, "false")
		p.sees("#when", "the timeline shows an earlier time")

		b := servertest.Broker(fmt.Sprint("broker-", i), 0, i+1)
		conn := n.Dial()
		conn.Register(b, 1, "orders", "refunds")
		_ = conn.Close()
		p.sees("#view tbody tr", b.Name+" "+b.Addr+" prod lost")

		goLive()
		p.await(lit, "true")
		p.place("end", "^$")
		p.counts("#lanes .gone", i+1)
	}
}

func TestAPinnedExplanationLearnsWhatCameLater(t *testing.T) {
	n := servertest.Start(t)
	p := open(t, n.HTTPURL+"/#view=topics&topic=orders&at=1")
	p.sees(".summary", "orders has no route")
	n.Dial().Register(masterA, 1, "orders", "refunds")
	p.sees(".findings li", "first appears")
	p.place("at", "^1$")
}

func TestNoAnswerIsTakenBackWhenTheServerReturns(t *testing.T) {
	n := servertest.Start(t)
	p := open(t, n.HTTPURL)
	p.sees("#when", "event 1")
	n.Stop()
	p.sees("#offline", `Its last answer was at .*, [\d.]+s ago`)
	first := eval[string](p, "offline.innerText")
	p.await("offline.innerText !== "+quote(first), "true") // the age grows
	p.press("3", "g", "1", kb.Enter)
	p.sees("#said", "No answer")
	n.Start()
	p.sees("#offline, #said, #failure", "^$")
	p.sees("#when", "event 3")
}
