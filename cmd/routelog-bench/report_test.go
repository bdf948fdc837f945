package main

import (
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
)

func runsOf(r *row, values ...float64) (runs []figures) {
	for _, value := range values {
		runs = append(runs, figures{r: value})
	}
	return runs
}

func TestJudge(t *testing.T) {
	for _, c := range []struct {
		row              *row
		routelog, apache []float64
		want             string
	}{
		{rowLookups, []float64{90_000, 10, 60_000}, []float64{20_000}, "60,000 (10 to 90,000)|20,000|3.0x|3x|yes"},
		{rowLookups, []float64{59_990}, []float64{20_000}, "60,000|20,000|2.9x|3x|NO"},
		{rowFull, []float64{2, 4}, []float64{12}, "3 (2 to 4)|12|4.0x|3x|yes"},
		{rowFull, []float64{12}, []float64{2}, "12|2|0.1x|3x|NO"},
		{rowFull, []float64{1}, nil, "1|-|-|3x|-"},
		{rowHeartbeats, []float64{29_000}, nil, "29,000|-|-|at least 30,000|NO"},
		{rowHeartbeatBytes, []float64{200}, nil, "200|-|-|at most 200|yes"},
		{rowHeartbeatBytes, []float64{201}, nil, "201|-|-|at most 200|NO"},
		{rowStormExpired, []float64{0, 0, 0}, nil, "0|-|-|none|yes"},
		{rowStormExpired, []float64{0, 7, 0}, nil, "0 (0 to 7)|-|-|none|NO"},
		{rowHeartbeatBytes, nil, nil, "-|-|-|at most 200|-"},
	} {
		got := strings.Join(judge(c.row, runsOf(c.row, c.routelog...), runsOf(c.row, c.apache...)).cells()[2:], "|")
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.row.Name, got, c.want)
		}
	}
}

func TestGaugeMayFillUpButNotKeepRising(t *testing.T) {
	for want, samples := range map[bool][]float64{
		true:  {1, 5, 9, 10, 11, 10, 10, 10, 10, 11, 99, 10},
		false: {20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
	} {
		if r := new(churn).report(churnData{Gauges: []*gauge{{Samples: samples}}}); r.missed == want {
			t.Errorf("%v: flat is %t", samples, !want)
		}
	}
}

func TestGrowthVerdict(t *testing.T) {
	base := size{Groups: 1, Topics: 1, Heartbeats: 1, LookupMicros: 1, PerGroupNanos: 1, HeartbeatMicros: 1, RemovalMillis: 1, RestartMillis: 1}
	for name, c := range map[string]struct {
		edit func(*size)
		flat bool
	}{
		"noise":                         {func(z *size) { z.Topics, z.LookupMicros = 10, 1.9 }, true},
		"a removal follows the brokers": {func(z *size) { z.Groups, z.RemovalMillis = 10, 8 }, false},
		"a restart follows the tables":  {func(z *size) { z.Topics, z.RestartMillis = 10, 8 }, true},
		"a restart follows the log":     {func(z *size) { z.Heartbeats, z.RestartMillis = 10, 8 }, false},
	} {
		grown := base
		if c.edit(&grown); growthReport([]size{base, grown}).missed == c.flat {
			t.Errorf("%s: flat is %t", name, !c.flat)
		}
	}
}

func TestGrowthJudgesEachMixAgainstItsOwnBase(t *testing.T) {
	sizes := sizesFrom(size{Groups: 1, Topics: 1, Heartbeats: 1})
	for i := range sizes {
		sizes[i].LookupMicros = float64(1 + 10*sizes[i].Mix)
	}
	if growthReport(sizes).missed {
		t.Error("a mix that costs more at every size is not flat")
	}
	sizes[len(sizes)-1].LookupMicros *= 3
	if !growthReport(sizes).missed {
		t.Error("a sparse size that costs three times its base is flat")
	}
}

func TestMissIsWrittenToTheManualWithItsChart(t *testing.T) {
	dir := t.TempDir()
	v := versus{common: common{doc: filepath.Join(dir, "page.md")}, runs: 1}
	const before, after = "# Page\n\n<!-- versus -->\n", "<!-- /versus -->\n\n<!-- churn -->\nkept\n<!-- /churn -->\n"
	must(t, os.WriteFile(v.doc, []byte(before+"stale\n"+after), 0o600))
	var printed strings.Builder
	cmd := &cobra.Command{Use: "versus"}
	cmd.SetOut(&printed)
	err := v.report(cmd, []result{
		judge(rowLookups, runsOf(rowLookups, 40), runsOf(rowLookups, 20)),
		judge(rowHeartbeats, runsOf(rowHeartbeats, 40_000), nil),
	})
	if !errors.Is(err, errMissed) {
		t.Errorf("got %v", err)
	}
	page, err := os.ReadFile(v.doc)
	must(t, err)
	if diff := cmp.Diff(before+"\n"+printed.String()+"\n"+after, string(page)); diff != "" || !strings.Contains(printed.String(), "2.0x") {
		t.Errorf("printed %s, and the page differs: %s", &printed, diff)
	}

	svg, err := os.ReadFile(filepath.Join(dir, "page.svg"))
	must(t, err)
	var drawn struct {
		Rects []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	must(t, xml.Unmarshal(svg, &drawn))
	if bars := drawn.Rects[3:]; len(bars) != 2 || bars[0].Width != "340.0" || bars[1].Width != "170.0" {
		t.Errorf("the bars are %v", bars)
	}
}

func TestPartialReportKeepsTheOtherRowsOfTheManual(t *testing.T) {
	doc := filepath.Join(t.TempDir(), "page.md")
	must(t, os.WriteFile(doc, []byte("<!-- failover --><!-- /failover -->"), 0o600))
	for _, lines := range [][][]string{
		{{"Work", "s"}, {"stop", "1"}, {"soak (5 sends)", "2"}, {"rack", "-"}},
		{{"Work", "s"}, {"flap", "4"}, {"soak (7 sends)", "5"}},
	} {
		must(t, report[int]{lines: lines, note: "Measured.", partial: true}.writeSection(doc, "failover"))
	}

	const want = `<!-- failover -->

| Work           | s |
| -------------- | - |
| stop           | 1 |
| soak (7 sends) | 5 |
| rack           | - |
| flap           | 4 |

Measured.

<!-- /failover -->`
	page, err := os.ReadFile(doc)
	must(t, err)
	if diff := cmp.Diff(want, string(page)); diff != "" {
		t.Error(diff)
	}
}

func TestBadUsageFailsBeforeAnyServerStarts(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.md")
	must(t, os.WriteFile(page, []byte("<!-- versus --><!-- /versus -->"), 0o600))
	for args, want := range map[string]string{
		"versus --rows speed":                   `--rows: no "speed"; there are unlike-lookups, `,
		"versus --sides nginx":                  `no side "nginx"`,
		"versus --runs 0":                       "above zero",
		"versus --rows start --doc " + page:     "the whole table",
		"versus --sides routelog --doc " + page: "the whole table",
		"growth --doc " + page:                  "has no <!-- growth -->",
		"growth --topics 0":                     "above zero",
		"failover --cases agent-":               `no case "agent-"`,
		"churn --rate 0":                        "--rate",
		"churn --routelog " + page + ".none":    "no such file",
	} {
		root := newRoot()
		root.SetArgs(strings.Fields(args))
		root.SetErr(io.Discard)
		if err := root.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", args, err, want)
		}
	}
}

func TestManualHasEverySection(t *testing.T) {
	for _, name := range []string{"versus", "growth", "churn", "failover", "clients", "fleet", "questions"} {
		_, _, _, err := readSection("../../docs/performance.md", name)
		must(t, err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
