package query

import "fmt"

// Error is an error that matches ErrInvalid or ErrOutOfRange without repeating its words.
type Error struct {
	Kind error
	Text string
}

func (p Error) Error() string { return p.Text }

func (p Error) Unwrap() error { return p.Kind }

func Invalid(format string, args ...any) error {
	return Error{Kind: ErrInvalid, Text: fmt.Sprintf(format, args...)}
}
