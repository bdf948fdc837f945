//go:build browser

package console_test

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func putKey(key string) *remoting.Frame {
	return remoting.NewRequest(remoting.PutKV, "namespace", "ns", "key", key, "value", "v")
}

func TestTailSurvivesARestart(t *testing.T) {
	n := servertest.Start(t)
	p := open(t, n.HTTPURL)
	p.sees("#view", "No broker is registered")
	p.keep("empty")
	p.press("4")
	p.sees("#view [role=status]", "Following")
	n.Dial().Register(masterA, 1, "orders", "refunds")
	p.sees("#view tbody .chip", `^broker.registered \| node.started$`)
	p.counts("#lanes .master", 1)

	n.Stop()
	p.sees("#offline", "No answer from the server. Its last answer was at")
	p.sees("#health", "^$")
	p.keep("offline")
	n.Start()
	conn := n.Dial()
	conn.Must(putKey("first"))
	p.sees("#view tbody .chip", `^kv.put \| node.started \| node.stopped \| broker.registered \| node.started$`)
	p.sees("#offline", "^$")
	p.await(`document.querySelector('.own .outage')?.dataset.says`, "^This node was stopped from")
	p.press("1")
	p.sees("#view tbody tr", "recovered, not heard from yet")
	p.keep("outage")
	p.press("4")
	p.sees("#view .uncovered", "^Not covered from .* to .*: this node was stopped.$")
	p.press("1")

	conn.Register(masterA, 1, "orders", "refunds")
	conn.Must(masterA.Heartbeat())
	p.click("#view a", "broker-a")
	p.sees("#view tbody .chip", `^broker.registered$`)
	p.click("#view label", "heartbeats")
	p.sees("#view tbody .chip", `^broker.heartbeat \| broker.registered \| broker.registered$`)
}

func TestTailKeepsTheLatestAndPagesBack(t *testing.T) {
	n := servertest.Start(t)
	p := open(t, n.HTTPURL+"/#view=events&kind=kv.put")
	p.sees("#view", "Following.*No event matches")
	conn := n.Dial()
	for i := 1; i <= 420; i++ {
		conn.Must(putKey(fmt.Sprint(i)))
	}
	const ends = "#view tbody tr:is(:first-child, :last-child) .wide"
	p.sees(ends, `^set ns/420 to v \| set ns/121 to v$`)
	p.counts("#view tbody tr", 300)
	p.click(".pager a", "Older")
	p.sees(ends, `^set ns/120 to v \| set ns/21 to v$`)
	p.await("tabs.getBoundingClientRect().bottom > 0", "true") // a page is read from its top
	p.click(".pager a", "Older")
	p.sees(ends+", .pager", `^set ns/20 to v \| set ns/1 to v \| « Newest$`)
}

func TestToken(t *testing.T) {
	const token = "correct-horse-battery-staple"
	n := servertest.Start(t, func(c *server.Config) { c.Token = token })
	p := open(t, n.HTTPURL+"/#view=events")
	p.sees("#login h2, #refused, main", "^This server asks for a token$")
	p.press("wrong ✓", kb.Enter)
	p.sees("#refused", "refused")
	p.keep("token")
	for _, pasted := range []string{`'a\0b'`, `'a\x1b[0mb'`} {
		eval[chromedp.Void](p, "document.getElementById('token').value = "+pasted)
		p.press(kb.Enter)
		p.sees("#refused, #offline", "^That token has a control character")
		eval[chromedp.Void](p, "sessionStorage.setItem('routelog-token', "+pasted+")") // as an earlier release kept it
		p.do(chromedp.Reload())
		p.sees("#login h2, #refused, #offline", "^This server asks for a token$")
	}
	p.press(token, kb.Enter)
	p.sees("#view [role=status]", "Following")
	n.Dial().Must(putKey("k"))
	p.sees("#view tbody tr", "^2 .* set ns/k")
	p.await("location.hash + location.search + document.cookie + localStorage.length", "^#view=events0$")
	p.do(chromedp.Reload())
	p.sees("#view tbody tr", "^2 .* set ns/k")

	n.Config.Token = token + "-2"
	n.Restart()
	p.sees("#refused, main", "^The server refused that token.$")
}

func TestNamesStayText(t *testing.T) {
	const markup, reversing = `<img src=x onerror="document.title='&#'">`, "safe\u202egnp.exe"
	n := servertest.Start(t)
	b := remoting.Broker{Cluster: markup, Name: markup, Addr: "127.0.1.1:10911", Zone: markup}
	conn := n.Dial()
	conn.Register(b, 1, markup, reversing, "__proto__", "订单 %RETRY%a|b+c", strings.Repeat("long", 60))
	conn.Must(putKey(markup))
	p := open(t, n.HTTPURL)
	for _, view := range []string{"view=brokers", "view=events", "view=diff&from=1", "view=topics&topic=" + url.QueryEscape(markup), "at=" + url.QueryEscape(markup)} {
		p.visit(n.HTTPURL + "/#" + view)
		p.sees("#view, #failure", "<img src=x onerror=")
		p.sees("#lanes", regexp.QuoteMeta(markup))
		p.counts("main img", 0)
		p.await("document.documentElement.scrollWidth <= innerWidth", "true")
	}
	p.visit(n.HTTPURL + "/#view=topics")
	for _, shown := range []string{markup, `safe\u202egnp.exe`, "__proto__", "订单 %RETRY%a|b+c"} {
		p.click(".finder a", shown)
		p.sees(".summary", "^"+regexp.QuoteMeta(shown+" is routed to "+markup))
	}
	p.keep("names")
}

func TestPeersThatDisagree(t *testing.T) {
	same, other, down := servertest.Start(t), servertest.Start(t), servertest.Start(t)
	down.Stop()
	n := servertest.Start(t, func(c *server.Config) {
		c.Peers = server.PeersConfig{Addrs: []string{same.Addr, other.Addr, down.Addr}, Period: time.Second, NoHeal: true}
	})
	for _, node := range []*servertest.Node{n, same, other} {
		node.Dial().Register(masterA, 1, "orders", "refunds")
		if node != other {
			node.Dial().Register(masterB, 1, "orders", "refunds")
		}
	}
	p := open(t, n.HTTPURL+"/#view=peers&at=1")
	peer := func(node *servertest.Node) string { return ".peer[data-key=" + quote(node.Addr) + "]" }
	p.sees(peer(other), `1 difference .*broker-b is missing on .*2 topics.*[Pp]roducers`)
	p.sees(peer(down), "unreachable")
	p.sees(peer(same)+":last-of-type", "agrees")
	p.sees("#tabs [aria-current], #view .notice", `^Peers 2 \| .*this is the present`)
	p.keep("peers")
	other.Dial().Register(masterB, 1, "orders", "refunds")
	p.sees(peer(other), "agrees")

	other.Dial().Register(servertest.Broker("broker-c", 0, 4), 1, "orders", "refunds")
	p.sees(peer(other), "1 difference .*broker-c.*orders.*Repair: ")
	other.Stop()
	p.sees(peer(other), "unreachable ?1 known difference .*When it last answered.*broker-c")
}

func TestAPeerIsCheckingUntilADifferenceHasLasted(t *testing.T) {
	other := servertest.Start(t)
	other.Dial().Register(masterA, 1, "orders", "refunds")
	n := servertest.Start(t)
	n.Dial().Register(masterB, 1, "orders", "refunds") // an empty node would take its peer's routes
	n.Config.Peers = server.PeersConfig{Addrs: []string{other.Addr}, Period: time.Hour, NoHeal: true}
	n.Restart()
	p := open(t, n.HTTPURL+"/#view=peers")
	p.sees(".peer .chip", "^checking$")
	p.sees("footer", "^routelog "+regexp.QuoteMeta(n.Status().Live.Version)+"$")
}

// wantLegible fails if any text is too faint.
func (p *page) wantLegible(where string) {
	p.t.Helper()
	// The least contrast of any visible text with what lies behind it, as WCAG reckons it.
	const faintest = `(() => {
		const channels = colour => colour.match(/[\d.]+/g).map(Number);
		const light = colour => channels(colour).slice(0, 3).map(c => c / 255).map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
			.reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
		const behind = e => channels(getComputedStyle(e).backgroundColor)[3] === 0 ? behind(e.parentElement) : getComputedStyle(e).backgroundColor;
		return Math.min(...[...document.querySelectorAll('body :not([aria-disabled=true])')]
			.filter(e => e.checkVisibility() && [...e.childNodes].some(n => n.data?.trim()))
			.map(e => light(getComputedStyle(e).color) / light(behind(e))).map(ratio => Math.max(ratio, 1 / ratio)));
	})()`
	if ratio := eval[float64](p, faintest); ratio < 4.5 {
		p.t.Errorf("%s: some text has a contrast of %.1f, want 4.5", where, ratio)
	}
}

func TestTextIsLegibleInLightAndDark(t *testing.T) {
	in := playIncident(t)
	p := open(t, "about:blank")
	for scheme, background := range map[string]string{"light": `^rgb\(2\d\d,`, "dark": `^rgb\(\d\d,`} {
		p.emulate(scheme, "UTC")
		for _, view := range []string{"brokers", "topics&topic=orders", "diff&from=1", "events", "findings"} {
			p.visit(in.url("at=%d&view=%s", in.wiped.Seq, view))
			p.sees("#view :is(tbody, .diagnosis)", "broker-b")
			p.await("getComputedStyle(document.documentElement).backgroundColor", background)
			p.wantLegible(scheme + ", " + view)
		}
	}
	p.do(chromedp.EmulateViewport(390, 800))
	p.visit(in.url("at=%d&view=topics&topic=orders", in.wiped.Seq))
	p.sees(".summary", "orders")
	p.keep("phone")
	p.await("document.documentElement.scrollWidth <= innerWidth", "true")
}
