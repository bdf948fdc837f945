package publisher

import (
	"encoding/binary"
	"slices"

	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/remoting"
)

// fewTopics is how many names take about as much JSON as one queue entry.
const fewTopics = 3

// queueEdit sets or removes one group's entry in a topic.
type queueEdit struct {
	entry   remoting.QueueData
	removed bool
}

// bundle is the topics that get the same edits.
type bundle struct {
	edits  []uint32 // indexes into bundles.edits
	topics []string
}

// bundles turns each topic's edits into a short list of feed.Queues. The zero value is ready. The result
// depends only on the edits and their order, so a change that was cut short can be built again.
type bundles struct {
	edits   []queueEdit
	numbers map[queueEdit]uint32
	list    []*bundle
	byEdits map[string]*bundle
	key     []byte // room to build a key of byEdits in
}

// of returns the bundle for some edits, or nil for none.
func (b *bundles) of(edits []queueEdit) *bundle {
	if len(edits) == 0 {
		return nil
	}
	if b.list == nil {
		b.numbers = map[queueEdit]uint32{}
		b.byEdits = map[string]*bundle{}
	}
	b.key = b.key[:0]
	for _, e := range edits {
		b.key = binary.LittleEndian.AppendUint32(b.key, b.number(e))
	}
	if found := b.byEdits[string(b.key)]; found != nil {
		return found
	}

	added := &bundle{edits: make([]uint32, len(edits))}
	for i := range added.edits {
		added.edits[i] = binary.LittleEndian.Uint32(b.key[4*i:])
	}
	b.byEdits[string(b.key)] = added
	b.list = append(b.list, added)
	return added
}

// number returns an edit's index in b.edits, and adds the edit if it is new.
func (b *bundles) number(e queueEdit) uint32 {
	n, ok := b.numbers[e]
	if !ok {
		n = uint32(len(b.edits))
		b.numbers[e] = n
		b.edits = append(b.edits, e)
	}
	return n
}

// queues writes a bundle of many topics as it is. The others would repeat their entries over and over, so
// their topics are listed under each edit instead.
func (b *bundles) queues() (list []feed.Queues) {
	var small []*bundle
	sizes := make([]int, len(b.edits)) // of the lists below, which may hold a million names
	for _, bundle := range b.list {
		if len(bundle.topics) > fewTopics || len(b.list) == 1 {
			list = append(list, b.write(bundle.topics, bundle.edits...))
			continue
		}
		small = append(small, bundle)
		for _, n := range bundle.edits {
			sizes[n] += len(bundle.topics)
		}
	}
	loose := make([][]string, len(b.edits))
	for _, bundle := range small {
		for _, n := range bundle.edits {
			loose[n] = append(slices.Grow(loose[n], sizes[n]-len(loose[n])), bundle.topics...)
		}
	}
	for n, topics := range loose {
		if topics != nil {
			list = append(list, b.write(topics, uint32(n)))
		}
	}
	return list
}

func (b *bundles) write(topics []string, edits ...uint32) feed.Queues {
	q := feed.Queues{Topics: topics}
	for _, n := range edits {
		if e := b.edits[n]; e.removed {
			q.Removed = append(q.Removed, e.entry.BrokerName)
		} else {
			q.Set = append(q.Set, e.entry)
		}
	}
	return q
}
