package history

import (
	"context"
	"encoding/json"
	"io"
)

// These two methods are for package fleet, which has the types of the answers.

// AskFleet has the server answer for its whole fleet. The caller checks the JSON as it decodes it.
func (c *client) AskFleet(ctx context.Context, path string, asked params) (json.RawMessage, error) {
	asked.Fleet = true
	resp, err := c.get(ctx, path, asked, "application/json")
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, c.broken(err)
	}
	return answer, nil
}

// StreamFleet is AskFleet for a stream. It gives each message to take, up to the one named "end".
func (c *client) StreamFleet(ctx context.Context, path string, asked params, take func(string, []byte) error) error {
	asked.Fleet = true
	for m, err := range c.stream(ctx, path, asked) {
		if err == nil {
			err = take(m.name, m.data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
