package explain

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// editCounter gives the Levenshtein distances from one name to many others. Sorted topics begin alike, so it
// keeps the rows of the usual table for what a topic shares with the one before.
type editCounter struct {
	name []rune
	read string    // the beginning of the last topic, as far as it was read
	rows []editRow // for the empty beginning, and then for each character of read
}

// editRow holds the distances from one beginning of a topic to the beginnings of the name that have about its length.
type editRow struct {
	end   int // of that beginning, in bytes
	least int
	// In the row for n characters, cells[i] is for the first n+i-mostEdits characters of the name.
	cells [2*mostEdits + 1]int
}

const tooManyEdits = mostEdits + 1

func newEditCounter(name string) *editCounter {
	var first editRow
	for i := range first.cells {
		first.cells[i] = i - mostEdits
		if i < mostEdits {
			first.cells[i] = tooManyEdits
		}
	}
	return &editCounter{name: []rune(name), rows: []editRow{first}}
}

// to returns the distance to a topic, or some greater number if that is over limit. The limit is at most mostEdits.
// The topic must be valid UTF-8.
func (c *editCounter) to(topic string, limit int) int {
	for !strings.HasPrefix(topic, c.read) {
		c.rows = c.rows[:len(c.rows)-1]
		c.read = c.read[:c.last().end]
	}
	for c.last().least <= limit && len(c.read) < len(topic) {
		char, size := utf8.DecodeRuneInString(topic[len(c.read):])
		c.read = topic[:len(c.read)+size]
		c.addRow(char)
	}

	whole := len(c.name) - (len(c.rows) - 1) + mostEdits
	if len(c.read) < len(topic) || whole < 0 || whole >= len(c.last().cells) {
		return tooManyEdits
	}
	return c.last().cells[whole]
}

func (c *editCounter) last() *editRow { return &c.rows[len(c.rows)-1] }

func (c *editCounter) addRow(char rune) {
	above := &c.last().cells
	row := editRow{end: len(c.read)}
	for i := range row.cells {
		length := len(c.rows) + i - mostEdits
		row.cells[i] = tooManyEdits
		if length < 0 || length > len(c.name) {
			continue
		}
		distance := above[i] + 1 // the character is replaced
		if length > 0 && c.name[length-1] == char {
			distance = above[i]
		}
		if i+1 < len(above) {
			distance = min(distance, above[i+1]+1) // or removed
		}
		if i > 0 {
			distance = min(distance, row.cells[i-1]+1) // or the name's is added
		}
		row.cells[i] = distance
	}
	row.least = slices.Min(row.cells[:])
	c.rows = append(c.rows, row)
}
