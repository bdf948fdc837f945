package eventlog

import (
	"iter"

	"github.com/routelog/routelog/eventlog/event"
)

// Changes is like Log.Changes.
func (n Narrowed) Changes(from, to uint64) iter.Seq2[event.Event, error] {
	return n.log.forward(from, to, func(b *batch, v *view, sp *span) error {
		b.onlyTopic = &n.topic
		return b.changesForward(v, sp)
	})
}
