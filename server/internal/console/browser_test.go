//go:build browser

package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/routelog/routelog/server/internal/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// page is a tab in a Chromium of its own. Its methods act as a person would, and wait for what they expect.
type page struct {
	t   testing.TB
	ctx context.Context
}

// open shows a URL. The test fails if the page throws, or if the browser has to enforce the content policy.
func open(t testing.TB, url string) *page {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.*"), chromedp.Flag("font-render-hinting", "none"),
		chromedp.Flag("disable-lcd-text", true), chromedp.Flag("hide-scrollbars", false), chromedp.WSURLReadTimeout(servertest.Patience))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, closeBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err != nil {
				return
			}
			// The browser also logs each refused request, and tests cause some.
			if m.IsException() || m.Type == "error" && m.Source != "network" {
				t.Errorf("the page logged %s", m)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		<-done
	})
	p := &page{t, ctx}
	p.do(chromedp.EmulateViewport(1280, 860))
	p.emulate("light", "UTC")
	p.do(chromedp.Navigate(url))
	return p
}

func (p *page) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, servertest.Patience)
	defer cancel()
	p.must(chromedp.Do(ctx, steps...))
}

func (p *page) emulate(scheme, zone string) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	p.must(err)
	_, err = chromedp.Call(p.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone})
	p.must(err)
}

// visit loads a URL afresh, as the reader of a pasted link does.
func (p *page) visit(url string) {
	p.t.Helper()
	p.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

func quote(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted)
}

func eval[T any](p *page, expression string) T {
	p.t.Helper()
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression))
	p.must(err)
	return result
}

// await waits until an expression's value matches a pattern, and returns the value.
func (p *page) await(expression, pattern string) (got string) {
	p.t.Helper()
	want := regexp.MustCompile(pattern)
	servertest.Eventually(p.t, func() error {
		time.Sleep(20 * time.Millisecond)
		if got = eval[string](p, "String("+expression+")"); !want.MatchString(got) {
			return fmt.Errorf("%s\nis %q\nwant %s\nat %s", expression, got, pattern, eval[string](p, "location.hash"))
		}
		return nil
	})
	return got
}

// sees waits until the visible text of all that a selector matches, joined by " | ", matches a pattern.
func (p *page) sees(selector, pattern string) {
	p.t.Helper()
	p.await(`[...document.querySelectorAll(`+quote(selector)+`)].filter(e => e.checkVisibility())
		.map(e => e.innerText.replace(/\s+/g, ' ').trim()).join(' | ')`, pattern)
}

func (p *page) counts(selector string, n int) {
	p.t.Helper()
	p.await(`document.querySelectorAll(`+quote(selector)+`).length`, fmt.Sprintf("^%d$", n))
}

// place waits until one name in the URL matches a pattern, and returns its value.
func (p *page) place(name, pattern string) string {
	p.t.Helper()
	return p.await(`new URLSearchParams(location.hash.slice(1)).get(`+quote(name)+`) ?? ''`, pattern)
}

func (p *page) press(keys ...string) {
	p.t.Helper()
	for _, key := range strings.Join(keys, "") {
		// chromedp would send the character apart from its key, and so type it even where the page prevents that.
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text = events[1].Text
		for _, e := range []*input.DispatchKeyEventParams{down, up} {
			_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, *e)
			p.must(err)
		}
	}
}

func (p *page) screenshot() []byte {
	p.t.Helper()
	p.counts("[aria-busy]", 0)
	png, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
	p.must(err)
	return png
}

// keep saves a screenshot among the test's artifacts, which `go test -artifacts` leaves for people to look at.
func (p *page) keep(name string) {
	p.t.Helper()
	p.must(os.WriteFile(filepath.Join(p.t.ArtifactDir(), name+".png"), p.screenshot(), 0o644))
}
