//go:build browser

package console_test

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func TestEventsPointsToAMatchThatComesLater(t *testing.T) {
	n := servertest.Start(t)
	p := open(t, n.HTTPURL+"/#view=events&kind=kv.put&at=1")
	p.sees("#view .empty", "^No event matches, before this moment or after it.$")
	n.Dial().Must(putKey("k"))
	p.sees("#view .empty", `^No event matches up to this moment. The first match comes later: event 2, \d{4}-`)
	p.click("#view .empty a", "")
	p.sees("#view tbody tr", "^2 .* set ns/k")
}

func TestTheFilterCountsEveryRowThatItShows(t *testing.T) {
	n := servertest.Start(t)
	lost, stopping := n.Dial(), n.Dial()
	lost.Register(masterA, 1, "orders", "refunds")
	stopping.Register(slaveA, 1, "orders", "refunds")
	n.Dial().Register(masterB, 1, "orders", "payments")
	_ = lost.Close()
	stopping.Must(slaveA.Unregister())

	p := open(t, n.HTTPURL+"/#lanes=broker-a")
	p.sees("#view .notice", "^The filter matches 2 of 3 brokers")
	p.sees("#view tbody tr", `^broker-a 127.0.1.1:10911 prod lost .* \| broker-a 127.0.1.2:10911 prod stopped Slave 1 unregistered at`)
}

func TestAPastedNameFindsWhatACleanOneDoes(t *testing.T) {
	in := playIncident(t)
	p := open(t, in.url("view=topics"))
	p.sees(".total", "topics")
	p.press("/", " orders ", kb.Enter)
	p.sees(".summary", "^orders is routed to")
	p.sees(".finder [aria-current]", "^orders")

	for _, pasted := range []string{" broker-b ", "broker-b\u00a0", "broker-b/0", "broker-b/0 (127.0.1.3:10911)", "127.0.1.3:10911\t"} {
		p.visit(in.url("lanes=%s", url.QueryEscape(pasted)))
		p.sees(".lane:not(.own) .name span, #view td:first-child", `^broker-b \| broker-b$`)
		p.visit(in.url("view=events&broker=%s&about=%s", url.QueryEscape(pasted), url.QueryEscape("payments ")))
		p.sees("#view tbody .chip", `^topic.deleted \| perm.wiped \| broker.registered$`)
	}
}

func TestSearchPutsTheExactNameFirst(t *testing.T) {
	n := servertest.Start(t)
	topics := []string{"orders"}
	for i := range 150 {
		topics = append(topics, fmt.Sprintf("%%RETRY%%orders-%d", i))
	}
	n.Dial().Register(masterA, 1, topics...)
	p := open(t, n.HTTPURL+"/#view=topics&search=orders")
	p.sees(".total, .finder li:first-child", `^151 matching \| orders 1 group$`)
}

func TestLaterPagesOfADiffKeepEveryName(t *testing.T) {
	n := servertest.Start(t)
	var many []string
	for i := range 10 {
		many = append(many, fmt.Sprint("t", i))
	}
	n.Dial().Register(masterA, 1, many...)
	n.Dial().Register(masterB, 1, "orders", "refunds")
	p := open(t, n.HTTPURL+"/#view=diff&from=1")
	p.sees("#view .names:has(a)", `^t0 ?t1 ?t2 ?t3 ?t4 ?t5 ?and 4 others \| orders ?refunds \| `)
	p.click(".pager a", "Next")
	p.sees("#view .names:has(a)", `^t6 ?t7 ?t8 ?t9 ?and 6 others \| orders ?refunds \| `)
	p.await("document.querySelector('.position').value", "^1$")
}

func TestAWriteThatChangedNothingLooksDifferent(t *testing.T) {
	n := servertest.Start(t)
	conn := n.Dial()
	conn.Register(masterA, 1, "orders", "refunds")
	conn.Must(remoting.NewRequest(remoting.DeleteTopic, "topic", "ordrs"))
	conn.Must(remoting.NewRequest(remoting.DeleteTopic, "topic", "orders"))
	p := open(t, n.HTTPURL+"/#view=events&kind=topic.deleted")
	p.sees("#view tr:has(.chip.bad) .wide", "^deleted orders from broker-a$")
	p.sees("#view tr:has(.chip.plain) .wide.muted", "^[^|]*ordrs.*nothing changed$")
	p.counts("#lanes .mark", 2)
	p.await(`document.querySelector('#lanes .mark.unchanged').dataset.says`, "ordrs")
}
