//go:build browser

package console_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// longName returns a name of 127 characters, the most that RocketMQ allows a topic.
func longName(start, end string) string {
	const filler = "_payments_settlement_europe_west"
	return start + strings.Repeat(filler, 4)[:127-len(start)-len(end)] + end
}

// cutOff is an expression that lists what a reader cannot see in full: whatever reaches past the right edge
// of its card, text that ends in an ellipsis, and controls that are too small to use.
const cutOff = `[...document.querySelectorAll('#tabs a, #view :is(td, p, h2, code, input, select, label, button), #moment :is(input, select, button), #readout')]
	.filter(e => e.checkVisibility())
	.filter(e => {
		const box = e.getBoundingClientRect();
		const leastWidth = e.type === 'checkbox' ? 12 : e.matches('input') ? 110 : 0;
		const clipped = !e.matches('input') && e.scrollWidth > e.clientWidth + 1;
		return box.right > e.closest('.card').getBoundingClientRect().right || box.width < leastWidth || clipped;
	})
	.map(e => e.outerHTML.slice(0, 120)).join('\n')`

// lettersInSight is an expression for the part of each lane's name that the page has room for.
const lettersInSight = `[...document.querySelectorAll('.lane:not(.own) .name > span')].map(name => {
	const texts = document.createTreeWalker(name, NodeFilter.SHOW_TEXT);
	let seen = '';
	while (texts.nextNode()) {
		const text = texts.currentNode;
		const box = text.parentElement;
		const edge = box.getBoundingClientRect().right + (box.scrollWidth > box.clientWidth ? -12 : 1);
		for (let i = 0; i < text.length; i++) {
			const letter = new Range();
			letter.setStart(text, i);
			letter.setEnd(text, i + 1);
			if (letter.getBoundingClientRect().right <= edge) seen += text.data[i];
		}
	}
	return seen;
})`

func TestNothingIsCutOff(t *testing.T) {
	n := servertest.Start(t, func(c *server.Config) {
		c.Node = "namesrv-2.namesrv.messaging.svc.cluster.local"
		c.BrokerTimeout = time.Hour
	})
	topics := []string{longName("orders", "_1"), longName("orders", "_2")}
	names := []string{
		longName("broker", "-a"),
		longName("broker", "-b"),
		longName("broker_payments_settlement_asia", "-a"),
		longName("broker_payments_settlement_asia", "-b"),
	}
	var conn *servertest.Conn
	for i, name := range names {
		b := servertest.Broker(name, 0, i+1)
		b.Cluster = longName("cluster", "")
		conn = n.Dial()
		conn.Register(b, 1, topics...)
	}
	joined := n.Status().Seq
	admin := n.Dial()
	admin.Must(remoting.NewRequest(remoting.WipeWritePerm, "brokerName", names[0]))
	admin.Must(remoting.NewRequest(remoting.PutKV, "namespace", "ORDER_TOPIC_CONFIG", "key", topics[0], "value", names[0]+":4"))
	_ = conn.Close()

	p := open(t, "about:blank")
	for _, screen := range []struct {
		width  int64
		scheme string
	}{{width: 1280, scheme: "light"}, {width: 390, scheme: "dark"}} {
		p.do(chromedp.EmulateViewport(screen.width, 1100))
		p.emulate(screen.scheme, "UTC")
		for _, view := range []string{"brokers", "topics&topic=" + topics[0], fmt.Sprint("diff&from=", joined), "events", "findings"} {
			name, _, _ := strings.Cut(view, "&")
			p.visit(n.HTTPURL + "/#view=" + view)
			p.sees("#view", "settlement_asia")
			p.hover("#lanes .gone")
			p.sees("#readout", "connection closed: .* out of 2 topics$")
			p.keep(fmt.Sprintf("long-%s-%d", name, screen.width))
			p.await(cutOff, "^$")
			p.await("document.documentElement.scrollWidth <= innerWidth", "true")
		}
		p.await("new Set("+lettersInSight+").size", "^4$")
	}
}
