package output

import (
	"bytes"
	"strings"
)

// Table aligns rows in columns. Unlike text/tabwriter it knows that Chinese is two columns wide and
// that colour is none.
type Table struct {
	p      *Printer
	indent string
	widths []int
	rows   []row
}

type row struct {
	style Style
	cells []string
}

// Table starts a table. With no header it is a plain aligned list.
func (p *Printer) Table(header ...string) *Table {
	t := &Table{p: p}
	if len(header) > 0 {
		t.Styled(Bold, header...)
	}
	return t
}

// Indent shifts the table two columns to the right, and returns it.
func (t *Table) Indent() *Table {
	t.indent += "  "
	return t
}

// Row adds a row.
func (t *Table) Row(cells ...string) { t.Styled(Plain, cells...) }

// Styled adds a row in a style.
func (t *Table) Styled(style Style, cells ...string) {
	r := row{style: style, cells: make([]string, len(cells))}
	for i, cell := range cells {
		r.cells[i] = Escape(cell)
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], columns(r.cells[i]))
	}
	t.rows = append(t.rows, r)
}

// writeSize is about how much of a long table is held as text at a time.
const writeSize = 64 << 10

// Flush prints the rows added since the last Flush. Columns never narrow, so a stream stays aligned.
func (t *Table) Flush() {
	var out strings.Builder
	var line []byte
	for _, r := range t.rows {
		line = append(line[:0], t.indent...)
		for i, cell := range r.cells {
			line = append(line, cell...)
			line = append(line, strings.Repeat(" ", t.widths[i]-columns(cell)+2)...)
		}
		out.WriteString(t.p.paint(r.style, string(bytes.TrimRight(line, " "))))
		out.WriteByte('\n')
		if out.Len() >= writeSize {
			t.p.write(out.String())
			out.Reset()
		}
	}
	t.rows = t.rows[:0]
	t.p.write(out.String())
}
