package history

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
)

// message is one server-sent event. Ours have a single line of data.
type message struct {
	name string
	data []byte
}

// stream yields a response's messages up to the one named "end". Anything else that ends it is an error.
func (c *client) stream(ctx context.Context, path string, asked params) iter.Seq2[message, error] {
	return func(yield func(message, error) bool) {
		resp, err := c.get(ctx, path, asked, "text/event-stream")
		if err != nil {
			yield(message{}, err)
			return
		}
		defer resp.Body.Close()
		lines := bufio.NewReader(resp.Body)
		for {
			m, err := readMessage(lines)
			switch {
			case err != nil:
				yield(message{}, cmp.Or(ctx.Err(), fmt.Errorf("lost the connection to %s: %w", c.base.Redacted(), err)))
				return
			case m.name == "error":
				yield(message{}, cmp.Or(remoteError(m.data),
					fmt.Errorf("%s failed without saying why", c.base.Redacted())))
				return
			case !yield(m, nil) || m.name == "end":
				return
			}
		}
	}
}

func readMessage(lines *bufio.Reader) (message, error) {
	var m message
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return m, err
		}
		field, value, _ := bytes.Cut(bytes.TrimSpace(line), []byte(": "))
		switch string(field) {
		case "event":
			m.name = string(value)
		case "data":
			m.data = value
		case "":
			if m.data != nil {
				return m, nil
			}
		}
	}
}
