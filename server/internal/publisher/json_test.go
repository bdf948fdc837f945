package publisher

import (
	"bytes"
	"testing"

	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/remoting"
)

func FuzzEncodeChange(f *testing.F) {
	for fields := range uint8(32) {
		for _, name := range []string{"orders", "", "<a>&\"\\\x00\x7f", "订单\u2028\xff"} {
			f.Add(fields, name)
		}
	}
	f.Fuzz(func(t *testing.T, fields uint8, name string) {
		c := feed.Change{Header: feed.Header{Node: name}, Part: 1, Parts: 2}
		if fields&1 != 0 {
			c.Caller.Identity = name
			c.Causes = []feed.Cause{{Broker: name}}
		}
		if fields&2 != 0 {
			c.Groups = []feed.Group{goneGroup(name)}
			c.Marks = []feed.Mark{{Broker: name}}
		}
		if fields&4 != 0 {
			c.Queues = []feed.Queues{
				{Topics: []string{name, "refunds"}, Set: []remoting.QueueData{{BrokerName: name}}},
				{Topics: []string{name}, Removed: []string{name}},
			}
		}
		if fields&8 != 0 {
			c.Extras = []feed.Extras{{Topic: name}}
		}
		if fields&16 != 0 {
			c.Chunk = []byte(name)
		}
		if got, want := encodeChange(c), encode(c); !bytes.Equal(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if got, want := quotedSize(name), len(encode(name))+1; got != want {
			t.Errorf("%q takes %d bytes, not %d", name, want, got)
		}
	})
}
