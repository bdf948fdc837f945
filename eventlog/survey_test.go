package eventlog

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
)

func TestASurveyFindsWhatAScanDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	l := open(t, t.TempDir(), Options{})
	var events []event.Event
	for range 3 {
		batch := make([]event.Event, 200)
		for i := range batch {
			var topics []string
			for filler := range random.IntN(2) * maxNarrow {
				topics = append(topics, fmt.Sprint("filler-", filler))
			}
			topics = append(topics, "always")
			if random.IntN(40) == 0 {
				topics = append(topics, "rare", "unsurveyed")
			}
			batch[i] = event.Event{Time: epoch, Data: &event.Retracted{Topics: topics}}
		}
		must(t, l.Append(batch))
		must(t, l.Rotate())
		events = append(events, batch...)
	}

	for _, surveyed := range [][2]uint64{{0, 600}, {1, 600}, {150, 450}} {
		survey, err := l.Survey(surveyed[0], surveyed[1], []string{"always", "rare", "rare", "never"})
		must(t, err)
		for _, topic := range []string{"always", "rare", "never", "unsurveyed"} {
			for _, r := range [][2]uint64{{1, 600}, {41, 41}, {150, 450}, {201, 590}} {
				name := fmt.Sprint(surveyed, topic, r)
				want := naming(events[r[0]-1:r[1]], topic, "")
				expect(t, name, survey.Narrow(topic).Tagged(r[0], r[1], TopicTag(topic)), want)
				slices.Reverse(want)
				expect(t, name+" backward", survey.Narrow(topic).TaggedBackward(r[0], r[1], TopicTag(topic)), want)
			}
		}
		other := survey.Narrow("never").Tagged(1, 600, TopicTag("never"), TopicTag("rare"))
		expect(t, "another topic's tag", other, naming(events, "rare", ""))
	}
}
