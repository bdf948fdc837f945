package eventlog

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/routelog/routelog/eventlog/event"
)

// naming returns the events that retract the topic or wipe the group.
func naming(events []event.Event, topic, group string) []event.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e event.Event) bool {
		switch d := e.Data.(type) {
		case *event.Retracted:
			return !slices.Contains(d.Topics, topic)
		case *event.WriteWiped:
			return d.Group != group
		}
		return true
	})
}

func TestTaggedFindsWhatAScanDoes(t *testing.T) {
	l := open(t, t.TempDir(), Options{})
	events := fill(t, l, 6)
	for _, topic := range []string{"topic-3", "topic-12", "topic-400", "never"} {
		for _, group := range []string{"group-1", "never"} {
			for _, r := range [][2]uint64{{1, 1200}, {41, 41}, {42, 900}, {201, 400}} {
				name, tags := fmt.Sprint(topic, group, r), []Tag{TopicTag(topic), GroupTag(group), TopicTag(topic)}
				want := naming(events[r[0]-1:r[1]], topic, group)
				expect(t, name, l.Tagged(r[0], r[1], tags...), want)
				slices.Reverse(want)
				expect(t, name+" backward", l.TaggedBackward(r[0], r[1], tags...), want)
			}
		}
	}
}

func TestWhatEachKindIsTaggedWith(t *testing.T) {
	a, b := event.Broker{Name: "a"}, event.Removal{Broker: event.Broker{Name: "b"}}
	change := event.TopicChange{Writes: []event.Write{{Topics: []string{"T"}}}, Removed: []string{"U"}, Mappings: []event.Mapping{{Topic: "V"}}}
	topicT, topicU, topicV, groupA, groupB := TopicTag("T"), TopicTag("U"), TopicTag("V"), GroupTag("a"), GroupTag("b")
	cases := []struct {
		data event.Payload
		tags []Tag
	}{
		{&event.Registered{Broker: a, Topics: change}, []Tag{topicT, topicU, topicV}},
		{&event.Registered{Broker: a, Joined: true, Lease: &event.Lease{}}, []Tag{groupA, AnyGroupTag}},
		{&event.Registered{Broker: a, Replaced: []event.Removal{b}}, []Tag{groupA, groupB, AnyGroupTag}},
		{&event.Registered{Broker: a, Lease: &event.Lease{FilterServers: []string{"127.0.0.1:1"}}}, []Tag{groupA, AnyGroupTag}},
		{&event.Registered{Broker: a, Lease: &event.Lease{}}, nil},
		{&event.Heartbeat{Broker: a}, nil},
		{&event.Unregistered{Removal: b}, []Tag{groupB, AnyGroupTag}},
		{&event.Expired{Removal: b}, []Tag{groupB, AnyGroupTag}},
		{&event.Closed{Removed: []event.Removal{b, {Broker: a}}}, []Tag{groupA, groupB, AnyGroupTag}},
		{&event.Refused{Topic: "T"}, []Tag{topicT}},
		{&event.TopicAdded{Topic: "T"}, []Tag{topicT}},
		{&event.TopicRemoved{Topic: "U"}, []Tag{topicU}},
		{&event.Retracted{Broker: a, Topics: []string{"T"}, Mappings: []string{"V"}}, []Tag{topicT, topicV}},
		{&event.WriteWiped{Group: "a"}, []Tag{groupA, AnyGroupTag}},
		{&event.WriteAdded{Group: "a"}, []Tag{groupA, AnyGroupTag}},
		{&event.KeyPut{Namespace: "ORDER_TOPIC_CONFIG", Key: "T"}, []Tag{topicT}},
		{&event.KeyPut{Namespace: "other", Key: "T"}, nil},
		{&event.KeyDeleted{Namespace: "ORDER_TOPIC_CONFIG", Key: "T"}, []Tag{topicT}},
		{&event.Configured{}, []Tag{NodeTag}},
		{&event.Started{}, []Tag{NodeTag}},
		{&event.Stopped{}, []Tag{NodeTag}},
		{&event.Rebased{}, []Tag{NodeTag}},
	}
	l := open(t, t.TempDir(), Options{})
	events := make([]event.Event, len(cases))
	for i, c := range cases {
		events[i] = event.Event{Time: epoch, Data: c.data}
	}
	must(t, l.Append(events))
	expect(t, "Verify", l.Verify(math.MaxUint64), events)
	for _, tag := range []Tag{topicT, topicU, topicV, groupA, groupB, AnyGroupTag, NodeTag} {
		var want []event.Event
		for i, c := range cases {
			if slices.Contains(c.tags, tag) {
				want = append(want, events[i])
			}
		}
		expect(t, fmt.Sprint("tag ", tag), l.Tagged(0, math.MaxUint64, tag), want)
	}
}

func TestANarrowedReadKeepsOneTopicAndTheHash(t *testing.T) {
	l := open(t, t.TempDir(), Options{})
	writes := func(first, second []string) *event.Registered {
		return &event.Registered{Topics: event.TopicChange{
			Writes:  []event.Write{{Entry: event.Entry{Perm: 4}, Topics: first}, {Entry: event.Entry{Perm: 6}, Topics: second}},
			Removed: []string{"gone"},
		}}
	}
	events := []event.Event{{Time: epoch, Data: writes(topics(0, 100), topics(100, 100))}}
	must(t, l.Append(events))

	want := events[0]
	want.Data = writes(nil, []string{"topic-150"})
	narrowed := l.Narrow("topic-150")
	for _, read := range []func(from, to uint64, tags ...Tag) iter.Seq2[event.Event, error]{narrowed.Tagged, narrowed.TaggedBackward} {
		got, err := collect(read(0, 1, TopicTag("topic-150")))
		if diff := cmp.Diff([]event.Event{want}, got); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}

	want.Hash = event.Hash{}
	for skimmer, data := range map[Skimmer]event.Payload{l.Skim(): events[0].Data, l.Skim().WithoutNames(): writes(nil, nil)} {
		want.Data = data
		got, err := collect(skimmer.Changes(0, 1))
		if diff := cmp.Diff([]event.Event{want}, got); err != nil || diff != "" {
			t.Errorf("skimming: %v\n%s", err, diff)
		}
	}
}

func TestAWideEventHasEachOfItsTagsOnceAndInOrder(t *testing.T) {
	for _, n := range []int{maxNarrow + 1, minRadixSort, 5000} {
		names := topics(0, n)
		var want []Tag
		for _, name := range names {
			want = append(want, TopicTag(name))
		}
		slices.Sort(want)
		if _, got := tagsOf(event.Event{Data: &event.Retracted{Topics: names, Mappings: names[:5]}}); !slices.Equal(got, slices.Compact(want)) {
			t.Errorf("%d topics give other tags", n)
		}
	}
}
