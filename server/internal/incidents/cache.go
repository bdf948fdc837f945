package incidents

import (
	"bytes"
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/s2"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/query"
)

// CacheFile is where a data directory keeps the scan, so that a start need not replay the history.
// It is derived from the event log, and may be deleted at any time. A file that does not fit is ignored.
const CacheFile = "incidents.cache"

// cacheVersion must rise whenever the saved fields, or the rules that fill them, change.
const cacheVersion = 2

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
	err = errors.Join(encoder.Encode(header), encoder.Encode(s), compressor.Close())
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
	if decoder.Decode(s) != nil {
		return nil
	}
	s.Tracker.link()
	return s
}
