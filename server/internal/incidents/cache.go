package incidents

import (
	"bytes"
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/query"
)

// CacheFile is where a data directory keeps the scan, so that a start need not replay the history.
// It is derived from the event log, and may be deleted at any time. A file that does not fit is ignored.
const CacheFile = "incidents.cache"

// cacheVersion must rise whenever the saved fields, or the rules that fill them, change.
const cacheVersion = 3

// cacheHeader says what a cache was made from.
type cacheHeader struct {
	Version int
	Seq     uint64
	Hash    event.Hash // of that event, so that a restored or salvaged log is noticed
}

func headerAt(c *query.Reader, seq uint64) (cacheHeader, error) {
	position, err := c.Log.Position(seq)
	return cacheHeader{Version: cacheVersion, Seq: seq, Hash: position.Hash}, err
}

// encode returns the content of the cache. The compression has checksums.
func (s *scan) encode(c *query.Reader) ([]byte, error) {
	header, err := headerAt(c, s.Next-1)
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	compressor := s2.NewWriter(&content, s2.WriterConcurrency(1), s2.WriterBlockSize(64<<10))
	encoder := gob.NewEncoder(compressor)
	topics := s.Tracker.saveTopics()
	err = errors.Join(encoder.Encode(header), encoder.Encode(s), encoder.Encode(topics), compressor.Close())
	return content.Bytes(), err
}

// loadScan returns nil if the data directory has no cache that fits its event log.
func loadScan(c *query.Reader) *scan {
	file, err := os.Open(filepath.Join(c.Store.Dir(), CacheFile))
	if err != nil {
		return nil
	}
	defer file.Close()

	decoder := gob.NewDecoder(s2.NewReader(file))
	var saved cacheHeader
	if decoder.Decode(&saved) != nil || saved.Seq > c.Head.Position.Seq {
		return nil
	}
	if wanted, err := headerAt(c, saved.Seq); err != nil || saved != wanted {
		return nil
	}
	s := newScan(0, 0)
	var topics savedTopics
	if decoder.Decode(s) != nil || decoder.Decode(&topics) != nil || !s.Tracker.restoreTopics(topics) {
		return nil
	}
	s.Tracker.link()
	return s
}

// savedTopics is the topics of a tracker's bad answers. Those name the same topics again and again, so each name is
// saved once.
type savedTopics struct {
	Names []string
	Lists [][]uint32 // for each of badAnswers: places in Names
}

func (t *tracker) saveTopics() savedTopics {
	var saved savedTopics
	places := map[string]int{}
	for _, x := range t.badAnswers() {
		list := make([]uint32, len(x.topics))
		for i, topic := range x.topics {
			place, isNew := numberOf(places, topic)
			if isNew {
				saved.Names = append(saved.Names, topic)
			}
			list[i] = uint32(place)
		}
		saved.Lists = append(saved.Lists, list)
	}
	return saved
}

// restoreTopics reports whether the topics fit the tracker.
func (t *tracker) restoreTopics(saved savedTopics) bool {
	answers := t.badAnswers()
	if len(answers) != len(saved.Lists) {
		return false
	}
	for i, x := range answers {
		x.topics = make([]string, len(saved.Lists[i]))
		for j, place := range saved.Lists[i] {
			if int(place) >= len(saved.Names) {
				return false
			}
			x.topics[j] = saved.Names[place]
		}
	}
	return true
}

// badAnswers returns all that have topics, always in the same order.
func (t *tracker) badAnswers() (all []*badAnswer) {
	add := func(answers []badAnswer) {
		for i := range answers {
			all = append(all, &answers[i])
		}
	}
	for _, r := range t.Finished {
		add(r.BadAnswers)
	}
	for _, in := range t.Open {
		add(in.Settled)
		for _, f := range in.Faults {
			for _, outage := range slices.Concat(f.Written, f.Hurt) {
				add(outage.Recovered)
			}
		}
	}
	return all
}
