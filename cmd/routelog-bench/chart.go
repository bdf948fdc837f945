package main

import (
	"bytes"
	"fmt"
	"html"
	"slices"
)

// chart draws a pair of bars for each row that both sides ran. Units differ, so each pair has its own scale.
func chart(results []result) []byte {
	const (
		width   = 940
		top     = 52 // of the first pair
		pitch   = 50 // from one pair to the next
		barsAt  = 430
		longest = 340
	)
	results = slices.DeleteFunc(slices.Clone(results), func(r result) bool { return r.Ratio == 0 })
	var b bytes.Buffer
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d"
 role="img" font-family="sans-serif" font-size="13">
<title>routelog against Apache's NameServer</title>
<style>
text{fill:#1f2328} .paper{fill:#fff} .note{fill:#59636e;font-size:11px} .routelog{fill:#0969da} .apache{fill:#afb8c1}
@media (prefers-color-scheme:dark){text{fill:#e6edf3} .paper{fill:#0d1117}
.note{fill:#9198a1} .routelog{fill:#4493f8} .apache{fill:#59636e}}
</style>
<rect class="paper" width="100%%" height="100%%"/>
<rect class="routelog" x="%d" y="16" width="12" height="12"/><text x="%d" y="27">routelog</text>
<rect class="apache" x="%d" y="16" width="12" height="12"/><text x="%d" y="27">%s</text>
`, width, top+pitch*len(results), barsAt, barsAt+18, barsAt+100, barsAt+118, apacheTitle)
	for i, r := range results {
		y := top + i*pitch
		better := "less"
		if r.More {
			better = "more"
		}
		fmt.Fprintf(&b, `<text x="16" y="%d">%s</text><text class="note" x="16" y="%d">%s; %s is better</text>`+"\n",
			y+12, html.EscapeString(r.Work), y+29, r.Unit, better)
		bars := []struct {
			class string
			value float64
		}{
			{class: "routelog", value: r.Routelog.Median},
			{class: "apache", value: r.Apache.Median},
		}
		for j, bar := range bars {
			length := longest * bar.value / max(r.Routelog.Median, r.Apache.Median)
			fmt.Fprintf(&b, `<rect class="%s" x="%d" y="%d" width="%.1f" height="14"/>`+
				`<text x="%.1f" y="%d">%s</text>`+"\n",
				bar.class, barsAt, y+j*17, length, barsAt+length+6, y+j*17+12, number(bar.value))
		}
		fmt.Fprintf(&b, `<g text-anchor="end"><text x="%[1]d" y="%[2]d" font-weight="bold">%[3]s</text>`+
			`<text class="note" x="%[1]d" y="%[4]d">target %[5]sx</text></g>`+"\n",
			width-16, y+12, times(r.Ratio), y+29, number(r.Factor))
	}
	b.WriteString("</svg>\n")
	return b.Bytes()
}
