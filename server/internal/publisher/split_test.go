package publisher

import (
	"encoding/json"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/remoting"
)

// facts lists what a delta says, in a form that does not depend on how it is cut.
func facts(d *feed.Delta) (list []string) {
	for _, g := range d.Groups {
		list = append(list, string(encode(g)))
	}
	for _, m := range d.Marks {
		list = append(list, string(encode(m)))
	}
	for _, x := range d.Extras {
		list = append(list, string(encode(x)))
	}
	for _, q := range d.Queues {
		for _, topic := range q.Topics {
			list = append(list, topic+string(encode(q.Removed)))
		}
	}
	return list
}

func TestPartsFitAndLoseNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.OneOf(rapid.StringN(0, 12, -1), rapid.StringN(0, 400, -1))
		var d feed.Delta
		for range rapid.IntRange(0, 6).Draw(t, "items") {
			d.Groups = append(d.Groups, feed.Group{BrokerData: remoting.BrokerData{Name: name.Draw(t, "group")}})
			d.Marks = append(d.Marks, feed.Mark{Broker: name.Draw(t, "marked")})
			d.Extras = append(d.Extras, feed.Extras{Topic: name.Draw(t, "topic")})
			d.Queues = append(d.Queues, feed.Queues{Topics: rapid.SliceOfN(name, 1, 60).Draw(t, "topics"), Removed: rapid.SliceOfN(name, 1, 3).Draw(t, "removed")})
		}
		room := rapid.IntRange(minRoom, 3000).Draw(t, "room")
		var got []string
		var joined []byte
		for _, part := range split(&d, room) {
			if size := len(encode(part)); size > room {
				t.Fatalf("a part takes %d bytes of %d", size, room)
			}
			got, joined = append(got, facts(&part)...), append(joined, part.Chunk...)
		}
		if joined != nil {
			var rest feed.Delta
			if err := json.Unmarshal(joined, &rest); err != nil {
				t.Fatal(err)
			}
			got = append(got, facts(&rest)...)
		}
		if want := slices.Sorted(slices.Values(facts(&d))); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
