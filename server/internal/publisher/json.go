package publisher

import (
	"encoding/json"

	"github.com/routelog/routelog/server/feed"
)

// encode is json.Marshal for our own types, none of which can fail it.
func encode(v any) []byte {
	data, _ := json.Marshal(v)
	return data
}

// encodeChange gives the same bytes as encode. It writes the lists of topics itself: in a storm they hold a
// million names, and encoding/json would be the largest part of the feed's cost.
func encodeChange(c feed.Change) []byte {
	queues := c.Queues
	rest := feed.Delta{Extras: c.Extras, Chunk: c.Chunk}
	c.Delta = feed.Delta{Caller: c.Caller, Causes: c.Causes, Groups: c.Groups, Marks: c.Marks}
	start := encode(c)

	size := len(start)
	for _, q := range queues {
		size += queuesOverhead
		for _, topic := range q.Topics {
			size += len(topic) + len(`"",`)
		}
	}
	data := append(make([]byte, 0, size), start[:len(start)-1]...)
	if len(queues) > 0 {
		data = append(data, `,"queues":[`...)
		for i, q := range queues {
			if i > 0 {
				data = append(data, ',')
			}
			data = appendQueues(data, q)
		}
		data = append(data, ']')
	}
	if end := encode(rest); string(end) != "{}" {
		return append(append(data, ','), end[1:]...)
	}
	return append(data, '}')
}

// queuesOverhead is a guess at the size of a feed.Queues without its topics.
const queuesOverhead = 192

func appendQueues(data []byte, q feed.Queues) []byte {
	const opening = `{"topics":[`
	data = append(data, opening...)
	for i, topic := range q.Topics {
		if i > 0 {
			data = append(data, ',')
		}
		if isPlain(topic) {
			data = append(data, '"')
			data = append(data, topic...)
			data = append(data, '"')
		} else {
			data = append(data, encode(topic)...)
		}
	}
	q.Topics = []string{}
	return append(data, encode(q)[len(opening):]...)
}

// quotedSize is the size of a name as an element of a JSON list.
func quotedSize(name string) int {
	if isPlain(name) {
		return len(name) + len(`"",`)
	}
	return len(encode(name)) + len(",")
}

// isPlain reports whether a name is ASCII that encoding/json does not escape.
func isPlain(name string) bool {
	var escaped byte
	for ; len(name) >= 4; name = name[4:] { // a storm has a million names
		escaped |= escapedBytes[name[0]] | escapedBytes[name[1]] | escapedBytes[name[2]] | escapedBytes[name[3]]
	}
	for i := range len(name) {
		escaped |= escapedBytes[name[i]]
	}
	return escaped == 0
}

// escapedBytes is 0 for each byte that encoding/json leaves as it is.
var escapedBytes = func() (table [256]byte) {
	for i := range table {
		if len(encode(string([]byte{byte(i)}))) != len(`"x"`) {
			table[i] = 1
		}
	}
	return table
}()
