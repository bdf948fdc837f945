package feed

import (
	"bytes"
	"testing"
)

// Whatever the stream holds, the updates agree with each other. Each line of the input is a message.
func FuzzChanges(f *testing.F) {
	f.Add([]byte(`{"part":1,"parts":1,"groups":[{"brokerName":"a","brokerAddrs":{"1":"x"},"acting":true}],"queues":[{"topics":["t"],"set":[{"brokerName":"a","perm":4}]}]}
{"part":1,"parts":2,"extras":[{"topic":"t","orderTopicConf":"a:1"},{"topic":"u","orderTopicConf":"a:1"}]}
{"part":2,"parts":2,"chunk":"eyJncm91cHMiOlt7ImJyb2tlck5hbWUiOiJhIn1dfQ=="}
{"part":1,"parts":1,"queues":[{"topics":["t","t"],"removed":["a"]}]}
{"kind":"reset"}`))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var r reader
		routes, routed := newTable(nil), map[string]bool{}
		for line := range bytes.Lines(stream) {
			if r.add(line, Position{}) != "" {
				return
			}
			if r.change.Part < r.change.Parts {
				continue
			}
			for _, u := range updates(routes.apply(&r.change.Delta), routes, &r.change) {
				if routed[u.Topic] == (u.Change == Created) || (u.Route == nil) != (u.Change == Deleted) {
					t.Fatalf("got %+v for a topic that had a route: %v", u, routed[u.Topic])
				}
				routed[u.Topic] = u.Route != nil
			}
			r.change = Change{}
		}
	})
}
