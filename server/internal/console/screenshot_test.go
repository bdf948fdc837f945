//go:build browser

package console_test

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/routelog/routelog/server/internal/servertest"
)

var update = flag.Bool("update", false, "rewrite docs/console.png")

// TestDemoLink follows the link that `routelog demo` prints. With -update it takes the README's screenshot:
//
//	go test -tags browser ./server/internal/console -run DemoLink -update
func TestDemoLink(t *testing.T) {
	var printed servertest.Buffer
	demo := exec.Command(servertest.Binary(t), "demo")
	demo.Stdout, demo.Stderr = &printed, &printed
	p := open(t, "about:blank")
	p.must(demo.Start())
	t.Cleanup(func() { p.must(cmp.Or(demo.Process.Signal(os.Interrupt), demo.Wait())) })
	var link string
	servertest.Eventually(t, func() error {
		if link = regexp.MustCompile(`http://\S+#\S+`).FindString(printed.String()); link == "" {
			return fmt.Errorf("the demo has printed no link:\n%s", &printed)
		}
		return nil
	})
	p.do(chromedp.EmulateViewport(1280, 820))
	_, err := chromedp.Call(p.ctx, emulation.SetScrollbarsHidden, emulation.SetScrollbarsHiddenParams{Hidden: true})
	p.must(err)
	p.visit(link)
	p.sees(".summary", "orders is routed to broker-a and broker-b.*Producers cannot send")
	p.sees(".suspect", "lost broker-c.*broker-a has no master.*broker-b was wiped")
	p.counts("#lanes .gone", 2)
	p.counts("#lanes .wiped", 1)
	p.counts("#lanes .silent", 1)
	p.counts("#lanes .suspected", 1)
	p.counts("#lanes .mark", 2)
	p.keep("demo")
	if *update {
		p.must(os.WriteFile("../../../docs/console.png", shrink(p, p.screenshot()), 0o644))
	}

	p.hover("#lanes .wiped + .master")
	p.sees("#readout", "^broker-b master from .*lifted the wipe")
	p.await(cutOff, "^$")
	p.emulate("dark", "UTC")
	p.click("#tabs a", "Findings")
	p.sees(".diagnosis .about", "^critical ")
	p.keep("demo-findings")
	p.clickStretch("#lanes .suspected")
	p.sees("#view h2", "^Incident of .* hung ")
	p.sees("[data-key=impact] tbody td:first-child", "billing")
	p.emulate("light", "UTC")
	p.do(chromedp.EmulateViewport(390, 1100))
	p.await("at.scrollWidth <= at.clientWidth", "true")
	for _, view := range []string{"Brokers", "Topics", "Diff", "Events", "Findings"} {
		p.click("#tabs a", view)
		p.sees("#tabs [aria-current], #view", "^"+view+` \| .*broker-`)
		p.keep("demo-phone-" + view)
		p.await(cutOff, "^$")
	}
	p.looksAtClientsAndIncidents(link)
}

// looksAtClientsAndIncidents opens each page about the demo's applications, wide in the light and narrow in the dark.
func (p *page) looksAtClientsAndIncidents(link string) {
	for scheme, width := range map[string]int64{"light": 1280, "dark": 390} {
		look := func(name, text string) {
			p.t.Helper()
			p.sees("#view tbody", text)
			p.keep(fmt.Sprint("demo-", name, "-", scheme))
			p.await(cutOff, "^$")
			p.wantLegible(scheme + ", " + name)
		}
		p.emulate(scheme, "UTC")
		p.do(chromedp.EmulateViewport(width, 1300))
		p.visit(link)
		look("users", "checkout")
		p.click("#tabs a", "Clients")
		look("clients", "warehouse")
		p.click(".switcher a", "Misses")
		look("misses", "mailer")
		p.click("#tabs a", "Incidents")
		look("incidents", "hung")
		p.click("#view tbody tr:last-child a", "")
		p.click("#view summary", "")
		look("incident", "billing")
	}
}

// shrink reduces a PNG to 256 colours: those of its surfaces, then the commonest that differ much, for its text.
func shrink(p *page, file []byte) []byte {
	full, err := png.Decode(bytes.NewReader(file))
	p.must(err)
	uses, box := map[color.Color]int{}, full.Bounds()
	for i := range box.Dx() * box.Dy() {
		uses[full.At(i%box.Dx(), i/box.Dx())]++
	}
	colours := slices.SortedFunc(maps.Keys(uses), func(a, b color.Color) int { return uses[b] - uses[a] })
	var palette color.Palette
	taken := map[[3]uint32]bool{}
	for _, c := range colours {
		r, g, b, _ := c.RGBA()
		if rough := [3]uint32{r >> 12, g >> 12, b >> 12}; len(palette) < 48 || len(palette) < 256 && !taken[rough] {
			palette, taken[rough] = append(palette, c), true
		}
	}
	small := image.NewPaletted(box, palette)
	draw.Draw(small, box, full, image.Point{}, draw.Src)
	var out bytes.Buffer
	p.must((&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&out, small))
	return out.Bytes()
}
