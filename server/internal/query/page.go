package query

import "errors"

// Errors to match with errors.Is. Those about a position also say what range there is.
var (
	ErrInvalid     = errors.New("invalid question")
	ErrOutOfRange  = errors.New("position out of range")
	ErrUnreachable = errors.New("no answer from a routelog server")
)

// Sizes of a page.
const (
	DefaultLimit = 1000
	MaxLimit     = 10000
)

// Page selects part of a long answer. A page may hold less than its limit, even nothing, and still not
// be the last: go on while the answer has a Next.
type Page struct {
	After string `schema:"after,omitempty"` // the Next of the page before; empty for the first
	Limit int    `schema:"limit,omitempty"` // 0 means DefaultLimit; more than MaxLimit means MaxLimit
}

// Size returns how many items the page may hold.
func (p Page) Size() (int, error) {
	switch {
	case p.Limit < 0:
		return 0, Invalid("the limit cannot be %d", p.Limit)
	case p.Limit == 0:
		return DefaultLimit, nil
	}
	return min(p.Limit, MaxLimit), nil
}
