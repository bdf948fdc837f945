package lookups

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A journal is a series of files, each named for its time and beginning with a checkpoint. A file is a series of
// frames: the length and the CRC-32C of the rest, then the format, scope, run, number and time, then the body.
const (
	usesPrefix   = "uses-"
	missesPrefix = "misses-"
	fileSuffix   = ".rec"

	format     = 1
	prefixSize = 8
	maxFrame   = 1 << 30
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("damaged")
)

type frame struct {
	frameHead
	body []byte
}

type frameHead struct {
	scope  scope
	run    Millis // when the process began to record
	number uint64 // from 0 in each run; a number is skipped if changes were lost
	at     Millis
}

// head returns the bytes before the body.
func (f *frame) head() []byte {
	b := append(make([]byte, prefixSize, 48), format, byte(f.scope))
	b = binary.AppendVarint(b, int64(f.run))
	b = binary.AppendUvarint(b, f.number)
	b = binary.AppendVarint(b, int64(f.at))
	binary.BigEndian.PutUint32(b, uint32(len(b)-prefixSize+len(f.body)))
	binary.BigEndian.PutUint32(b[4:], crc32.Update(crc32.Checksum(b[prefixSize:], castagnoli), castagnoli, f.body))
	return b
}

// frameReader reads the frames of one file.
type frameReader struct {
	in     io.Reader
	left   int64 // bytes of the file
	buffer []byte
}

// next returns a frame whose body lasts until the next call. A frame that a crash cut short is the file's end.
func (r *frameReader) next() (frame, error) {
	prefix, err := r.take(prefixSize)
	if err != nil {
		return frame{}, err
	}
	size := int64(binary.BigEndian.Uint32(prefix))
	sum := binary.BigEndian.Uint32(prefix[4:])
	if size > maxFrame {
		return frame{}, errDamaged
	}
	b, err := r.take(size)
	if err != nil {
		return frame{}, err
	}

	d := decoder{rest: b}
	if crc32.Checksum(b, castagnoli) != sum || d.number() != format {
		return frame{}, errDamaged
	}
	head := frameHead{scope: scope(d.number()), run: d.millis(), number: d.number(), at: d.millis()}
	if d.failed {
		return frame{}, errDamaged
	}
	return frame{frameHead: head, body: d.rest}, nil
}

func (r *frameReader) take(size int64) ([]byte, error) {
	if size > r.left {
		return nil, io.EOF
	}
	r.left -= size
	r.buffer = slices.Grow(r.buffer[:0], int(size))[:size]
	_, err := io.ReadFull(r.in, r.buffer)
	return r.buffer, err
}

type file struct {
	path  string
	start Millis
	size  int64
}

func filePath(dir, prefix string, start Millis) string {
	return filepath.Join(dir, fmt.Sprintf("%s%015d%s", prefix, start, fileSuffix))
}

// listFiles returns a journal's files, oldest first. It passes over whatever else the directory holds.
func listFiles(dir, prefix string) ([]file, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var files []file
	for _, entry := range entries {
		start, _ := strconv.ParseInt(strings.TrimSuffix(strings.TrimPrefix(entry.Name(), prefix), fileSuffix), 10, 64)
		path := filePath(dir, prefix, Millis(start))
		if filepath.Base(path) != entry.Name() {
			continue
		}
		if info, err := entry.Info(); err == nil { // retention may just have deleted it
			files = append(files, file{path: path, start: Millis(start), size: info.Size()})
		}
	}
	return files, nil
}
