package output

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"
	"unicode/utf8"
)

func TestTableAlignsWideAndEscapedText(t *testing.T) {
	var b strings.Builder
	table := New(&b).Table("TOPIC", "PERM")
	table.Row("订单", "6")
	table.Styled(Red, "a\x1b[2J\n", "4")
	table.Flush()
	table.Row("b", "")
	table.Row("c", "2")
	table.Flush()
	want := `TOPIC       PERM
订单        6
a\x1b[2J\n  4
b
c           2
`
	if b.String() != want {
		t.Errorf("got\n%swant\n%s", &b, want)
	}
}

func TestColourWrapsEscapedText(t *testing.T) {
	var b strings.Builder
	(&Printer{w: &b, colour: true}).Styledf(Red, "no route for %s", "a\u202eb")
	if want := "\x1b[31mno route for a\\u202eb\x1b[0m\n"; b.String() != want {
		t.Errorf("got %q, want %q", &b, want)
	}
}

func TestTimeShowsItsOffset(t *testing.T) {
	at := time.Date(2026, 12, 25, 10, 0, 0, 7e6, time.UTC)
	text := Time(at)
	if back, err := time.Parse(time.RFC3339, text); err != nil || !back.Equal(at) || strings.HasSuffix(text, "Z") {
		t.Errorf("%s reads back as %v, %v", text, back, err)
	}
}

func TestProgressShowsOnlyLongWorkOnATerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pipe, screen strings.Builder
		piped, shown := NewProgress(&pipe, "events"), NewProgress(&screen, "events")
		shown.w = &screen
		for _, p := range []*Progress{shown, piped} {
			p.Update(1, 4000)
			time.Sleep(time.Second)
			p.Update(1000, 4000)
			p.Done()
		}
		if want := clearLine + "events: 1,000 of 4,000 (25%)" + clearLine; screen.String() != want || pipe.Len() > 0 {
			t.Errorf("the terminal got %q, want %q; the pipe got %q", &screen, want, &pipe)
		}
	})
}

func FuzzNothingHiddenIsPrinted(f *testing.F) {
	for _, seed := range []string{"orders", "a\x1b[2J", "\u009b\u202e\x7f", "\xff\"", "订单\U000e0001"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		var text, data strings.Builder
		New(&text).Linef("%s", name)
		New(&data).JSONLine(name)
		for _, out := range []string{text.String(), data.String()} {
			line := strings.TrimSuffix(out, "\n")
			if !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) }) {
				t.Errorf("printed %q", out)
			}
		}
		var back string
		if err := json.Unmarshal([]byte(data.String()), &back); err != nil || utf8.ValidString(name) && back != name {
			t.Errorf("%s reads back as %q, %v", &data, back, err)
		}
	})
}
