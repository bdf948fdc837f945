package eventlog

import (
	"iter"

	"github.com/routelog/routelog/eventlog/event"
)

// Skimmer reads a log for a caller that neither shows nor checks hashes, and leaves each event's Hash zero.
// That saves up to half the time of reading a large registration. Every record must still pass its checksum.
type Skimmer struct {
	log       *Log
	onlyTopic *string
}

// Skim returns a reader that computes no hashes.
func (l *Log) Skim() Skimmer { return Skimmer{log: l} }

// WithoutNames returns a Skimmer that also leaves each Write.Topics empty.
func (s Skimmer) WithoutNames() Skimmer { return Skimmer{log: s.log, onlyTopic: new("")} }

// Changes is like Log.Changes.
func (s Skimmer) Changes(from, to uint64) iter.Seq2[event.Event, error] {
	return s.log.forward(from, to, s.picker((*batch).changesForward))
}

// TaggedBackward is like Log.TaggedBackward.
func (s Skimmer) TaggedBackward(from, to uint64, tags ...Tag) iter.Seq2[event.Event, error] {
	return s.log.backward(from, to, s.picker(newSearch(tags, true).read))
}

func (s Skimmer) picker(read picker) picker {
	return func(b *batch, v *view, sp *span) error {
		b.decoding = event.Decoding{OnlyTopic: s.onlyTopic, Unhashed: true}
		return read(b, v, sp)
	}
}
