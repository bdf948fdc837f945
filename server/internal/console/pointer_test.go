//go:build browser

package console_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/routelog/routelog/server/internal/servertest"
)

type point struct{ X, Y float64 }

// firstVisible is an expression for the first visible match of a selector that holds a text.
func firstVisible(selector, text string) string {
	return `[...document.querySelectorAll(` + quote(selector) + `)]
		.find(e => e.checkVisibility() && e.textContent.includes(` + quote(text) + `))`
}

// middle waits for the first visible match of a selector that holds a text, and returns its centre.
func (p *page) middle(selector, text string) (at point) {
	p.t.Helper()
	p.must(json.Unmarshal([]byte(p.await(`(() => {
		const e = `+firstVisible(selector, text)+`;
		e?.scrollIntoView({block: 'nearest'});
		const box = e?.getBoundingClientRect();
		return box && JSON.stringify({X: box.x + box.width / 2, Y: box.y + box.height / 2});
	})()`, `^\{`)), &at))
	return at
}

// ignoreMisses keeps the mouse button from everything but one element, until that is hit. Then aim is aborted.
// The timeline acts when the button is pressed, and all else when it is released.
const ignoreMisses = `{
	const aim = window.aim = new AbortController();
	const check = event => {
		if (!%s?.contains(event.target)) {
			event.preventDefault();
			event.stopImmediatePropagation();
		} else if (event.type === 'click' || event.target.closest('#chart')) {
			aim.abort();
		}
	};
	for (const type of ['pointerdown', 'mousedown', 'click']) {
		addEventListener(type, check, {capture: true, signal: aim.signal});
	}
}`

// click hits the first visible match of a selector that holds a text. The page can move between looking and
// clicking, as when the timeline gets a lane. Such a click does nothing, and is made again.
func (p *page) click(selector, text string, options ...chromedp.MouseOption) {
	p.t.Helper()
	eval[chromedp.Void](p, fmt.Sprintf(ignoreMisses, firstVisible(selector, text)))
	servertest.Eventually(p.t, func() error {
		at := p.middle(selector, text)
		p.do(chromedp.MouseClickXY(at.X, at.Y, options...))
		if !eval[bool](p, "aim.signal.aborted") {
			return fmt.Errorf("a click in the middle of %s hits something else", selector)
		}
		return nil
	})
}

// hover rests the pointer on the first match of a selector. The timeline moves, so it looks again if it misses.
func (p *page) hover(selector string) {
	p.t.Helper()
	servertest.Eventually(p.t, func() error {
		at := p.middle(selector, "")
		p.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, at.X, at.Y))
		if !eval[bool](p, `readout.textContent === document.querySelector(`+quote(selector)+`).dataset.says`) {
			return fmt.Errorf("the pointer is not on %s", selector)
		}
		return nil
	})
}

// mouse presses, moves or releases with the left button down.
func (p *page) mouse(action input.DispatchMouseEventType, at point) {
	p.t.Helper()
	p.do(chromedp.MouseEvent(action, at.X, at.Y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
}

func TestAClickHitsItsTargetThoughThePageMoves(t *testing.T) {
	n := servertest.Start(t)
	p := open(t, n.HTTPURL)
	p.sees("#tabs [aria-current]", "^Brokers")

	// As the pointer arrives, another tab takes the place of the one that it was sent to.
	eval[chromedp.Void](p, `{
		const [, topics, diff] = tabs.children;
		topics.scrollIntoView = () => {
			topics.scrollIntoView = () => {};
			const distance = diff.offsetLeft - topics.offsetLeft;
			queueMicrotask(() => tabs.style.translate = -distance + 'px');
		};
	}`)
	p.click("#tabs a", "Topics")
	p.place("view", "^topics$")
	p.await("tabs.style.translate", `^-\d+px$`)
}
