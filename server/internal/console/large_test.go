//go:build browser

package console_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// startLarge starts a node with 100 brokers and 100,000 topics, of which one is on every broker. The last
// broker then dies. It returns the position before that.
func startLarge(t testing.TB) (n *servertest.Node, whole uint64) {
	n = servertest.Start(t, func(c *server.Config) { c.BrokerTimeout, c.IdleTimeout = time.Hour, server.NoLimit })
	var conn *servertest.Conn
	for i := range 100 {
		topics := []string{"topic-00000"}
		for j := max(1, i*1000); j < (i+1)*1000; j++ {
			topics = append(topics, fmt.Sprintf("topic-%05d", j))
		}
		conn = n.Dial()
		conn.Register(servertest.Broker(fmt.Sprint("broker-", i+1), 0, i+1), 1, topics...)
	}
	whole = n.Status().Seq
	_ = conn.Close()
	n.Dial().AwaitRoute("topic-99999", "")
	return n, whole
}

// isSmall fails if the page has as many elements as one that grew with the topics or the clients.
func (p *page) isSmall() {
	p.t.Helper()
	if elements := eval[int](p, "document.querySelectorAll('*').length"); elements > 10_000 {
		p.t.Errorf("the page has %d elements at %s", elements, eval[string](p, "location.hash"))
	}
}

func TestLargeCluster(t *testing.T) {
	n, whole := startLarge(t)
	p := open(t, n.HTTPURL)
	p.counts("#view tbody tr", 100)
	p.sees(".lane:not(.own) .name span", `^broker-100 \| broker-1 \| broker-2 \| `) // the one that died is in sight
	p.await(`(track => track.left - overlay.getBoundingClientRect().left + ' ' + (track.right - overlay.getBoundingClientRect().right))(
		document.querySelector('.lane .track').getBoundingClientRect())`, "^0 0$") // the cursor's scale is the lanes', scrollbar or not
	p.keep("large")
	p.isSmall()
	p.click("#lane-filter", "")
	p.press("broker-10", kb.Escape)
	p.sees(".lane:not(.own) .name span, #view td:first-child", `^broker-10 \| broker-100 \| broker-100 \| broker-10$`)

	p.visit(fmt.Sprintf("%s/#view=topics&topic=topic-00000&at=%d", n.HTTPURL, whole))
	p.sees(".total", "^100,000 topics$")
	p.counts("[data-key=route] tbody tr", 100)
	p.click(".pager a", "Next")
	p.sees(".finder li:is(:first-child, :last-child)", `^topic-00100 1 group \| topic-00199 1 group$`)
	p.keep("large-topics")
	p.isSmall()
	p.press("/", "9999")
	p.sees(".total", "^19 matching$")

	p.press(kb.Escape, "3")
	p.sees("#view tbody tr:last-child", "^added topicQueueTable routes a route .*and 99,994 others$")
	p.keep("large-diff")
	p.isSmall()
	p.press("4")
	p.counts("#view tbody tr", 100) // more than the server puts in one page
	p.isSmall()

	// While nothing but time passes, the page asks only for the status, and now and then for the topic's clients.
	p.visit(n.HTTPURL + "/#view=topics&topic=topic-00000")
	p.counts("[data-key=route] tbody tr", 99)
	p.counts("[aria-busy]", 0)
	p.await(`(window.asked ??= (performance.clearResourceTimings(), true),
		performance.getEntriesByType('resource').filter(r => /v1.(?!clients)/.test(r.name)).map(r => new URL(r.name).pathname).slice(0, 3))`,
		"^/v1/status,/v1/status,/v1/status$")
}

func TestTimelineSaysWhenItLeavesSomeOut(t *testing.T) {
	n := servertest.Start(t)
	var flapping errgroup.Group
	for i := range 50 {
		conn, b := n.Dial(), servertest.Broker(fmt.Sprint("broker-", i), 0, i+1)
		flapping.Go(func() error {
			for _, req := range slices.Repeat([]*remoting.Frame{b.Register(servertest.Body(1, "t", "u")), b.Unregister()}, 55) {
				if _, err := conn.Do(servertest.Context(t), req); err != nil {
					return err
				}
			}
			return nil
		})
	}
	p := open(t, "about:blank")
	p.must(flapping.Wait())
	p.visit(n.HTTPURL)
	p.sees("#readout", "^50 lanes.*Too much happened to draw it all")
	p.counts("#view tbody tr", 50)
}

// BenchmarkLargeCluster times each view from opening a link until its answer and the timeline are on the page.
// Each opening is of another past moment than the last few, so the server has to rebuild it.
func BenchmarkLargeCluster(b *testing.B) {
	n, whole := startLarge(b)
	p, opened := open(b, n.HTTPURL), uint64(0)
	for _, view := range []string{"brokers", "topics&search=77&topic=topic-00000", "diff&from=50", "events"} {
		name, _, _ := strings.Cut(view, "&")
		b.Run(name, func(b *testing.B) {
			p := &page{b, p.ctx}
			for b.Loop() {
				opened++
				p.visit(fmt.Sprintf("%s/#view=%s&at=%d", n.HTTPURL, view, whole-opened%8))
				p.await(`Boolean(document.querySelector('#view:not([aria-busy]) tbody tr'))`, "true")
			}
		})
	}
}
