package output

import (
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	progressEvery = 200 * time.Millisecond
	clearLine     = "\r\x1b[K"
)

// Progress shows how far long work has come, on a terminal only. Quick work shows nothing.
type Progress struct {
	w     io.Writer // nil unless it is a terminal
	label string
	next  time.Time
	shown bool
}

// NewProgress returns a Progress that writes to w, which should be standard error.
func NewProgress(w io.Writer, label string) *Progress {
	p := &Progress{label: label, next: time.Now().Add(progressEvery)}
	if isTerminal(w) {
		p.w = w
	}
	return p
}

// Update reports the work done so far. A total of 0 is unknown.
func (p *Progress) Update(done, total uint64) {
	if p.w == nil || time.Now().Before(p.next) {
		return
	}
	p.next = time.Now().Add(progressEvery)
	p.shown = true
	text := humanize.Comma(int64(done))
	if total > 0 {
		text += fmt.Sprintf(" of %s (%d%%)", humanize.Comma(int64(total)), done*100/total)
	}
	fmt.Fprintf(p.w, "%s%s: %s", clearLine, p.label, text)
}

// Done erases the progress line. Call it before printing anything else.
func (p *Progress) Done() {
	if p.shown {
		fmt.Fprint(p.w, clearLine)
		p.shown = false
	}
}
