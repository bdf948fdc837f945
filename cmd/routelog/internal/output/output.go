// Package output prints the command's answers: text for people, JSON for programs.
//
// Names come from the network, so everything printed here is escaped: no topic can move a terminal's
// cursor, reverse its text or forge a line.
package output

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Style is how text looks on a terminal. Elsewhere it has no effect.
type Style string

// The styles, as ANSI codes.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// Printer writes to one stream. After a failure it writes nothing more, and Err says why.
type Printer struct {
	// Rewrite, if it is set, changes each line of text before it is printed.
	Rewrite func(line string) string

	w      io.Writer
	colour bool
	err    error
}

// New returns a Printer that uses colour only if w is a terminal and NO_COLOR is not set.
func New(w io.Writer) *Printer {
	return &Printer{w: w, colour: isTerminal(w) && os.Getenv("NO_COLOR") == ""}
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

// Err returns the first error in writing.
func (p *Printer) Err() error { return p.err }

// Linef prints one line. Control characters in it, newlines included, are escaped.
func (p *Printer) Linef(format string, args ...any) { p.Styledf(Plain, format, args...) }

// Styledf is Linef in a style.
func (p *Printer) Styledf(style Style, format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if p.Rewrite != nil {
		line = p.Rewrite(line)
	}
	p.write(p.paint(style, Escape(line)) + "\n")
}

// Blank prints an empty line.
func (p *Printer) Blank() { p.write("\n") }

// Answer prints an answer as indented JSON, or else calls printText. It returns Err.
func (p *Printer) Answer(asJSON bool, answer any, printText func()) error {
	if asJSON {
		p.encode(answer, "  ")
	} else {
		printText()
	}
	return p.err
}

// JSONLine prints v on one line.
func (p *Printer) JSONLine(v any) { p.encode(v, "") }

func (p *Printer) encode(v any, indent string) {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", indent)
	p.err = cmp.Or(p.err, enc.Encode(v))
	p.write(escapeJSON(b.String()))
}

func (p *Printer) paint(style Style, text string) string {
	if !p.colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

func (p *Printer) write(s string) {
	if p.err == nil {
		_, p.err = io.WriteString(p.w, s)
	}
}
