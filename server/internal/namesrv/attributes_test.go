package namesrv

import (
	"fmt"
	"strings"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/remoting"
)

// reported returns what the tables are told of a topic with these members in its JSON.
func reported(t *testing.T, members string, compress bool) event.Queues {
	t.Helper()
	const body = `{"topicConfigSerializeWrapper":{"topicConfigTable":{"t":{%s,"topicName":"t"}}}}`
	r, err := remoting.ParseRegistration(fmt.Appendf(nil, body, members), 0, 1<<20)
	if err == nil && compress {
		r, err = remoting.ParseRegistration(remoting.Broker{Compress: true}.Register(r).Body, 0, 1<<20)
	}
	if err != nil {
		t.Fatal(err)
	}
	return queuesOf(r, &r.Topics[0], compress)
}

func TestTopicsDifferOnlyInWhatIsKnownOfBoth(t *testing.T) {
	const fifo = `"attributes":{"message.type":"FIFO","a":"b"}`
	plain := reported(t, `"attributes":{},"order":false`, false)
	long := func(letter string) event.Queues {
		return reported(t, `"attributes":{"a":"`+strings.Repeat(letter, 5000)+`"}`, false)
	}
	if got := long("x").Attributes; len(got) > 256 {
		t.Errorf("long attributes take %d bytes", len(got))
	}
	for name, test := range map[string]struct {
		a, b   event.Queues
		differ bool
	}{
		"FIFO and plain":       {a: reported(t, fifo, false), b: plain, differ: true},
		"compressed FIFO":      {a: reported(t, fifo, true), b: reported(t, `"order":false`, true), differ: true},
		"the order flag":       {a: reported(t, `"order":true`, false), b: plain, differ: true},
		"the flag of a FIFO":   {a: reported(t, `"order":true,`+fifo, false), b: reported(t, fifo, false), differ: true},
		"a type without order": {a: reported(t, `"attributes":{"message.type":"DELAY"}`, false), b: plain, differ: true},
		"long attributes":      {a: long("x"), b: long("y"), differ: true},
		"the order of keys":    {a: reported(t, fifo, false), b: reported(t, `"attributes":{"a":"b", "message.type":"FIFO"}`, false)},
		"a 4.x broker":         {a: reported(t, `"order":false`, false), b: plain},
		"compression":          {a: reported(t, `"order":true,`+fifo, false), b: reported(t, fifo, true)},
		"an old record":        {a: reported(t, `"order":true,`+fifo, false), b: plain.Numbers()},
	} {
		if a, b := event.Comparable(test.a, test.b); (a != b) != test.differ {
			t.Errorf("%s: %+v and %+v", name, a, b)
		}
	}
}

func TestLearningAttributesKeepsWhatAnOperatorDid(t *testing.T) {
	state := projections.Empty()
	do := func(c projections.Command) {
		for _, data := range projections.Decide(state, c) {
			state = projections.Apply(state, event.Event{Data: data})
		}
	}
	register := func(q event.Queues) {
		topics := []projections.TopicConfig{{Name: "t", Queues: q}, {Name: "u", Queues: q}}
		do(projections.Register{Broker: event.Broker{Name: "a", Addr: "127.0.1.1:10911"}, Topics: topics})
	}
	readOnly := reported(t, `"attributes":{"message.type":"FIFO"},"perm":4`, false)
	register(readOnly.Numbers())
	do(projections.AddWrite{Group: "a"})
	register(readOnly)

	if entry, _ := state.Entries("t").Find("a"); entry.Reported != readOnly || entry.Perm != 6 {
		t.Errorf("the entry is %+v", entry)
	}
}
