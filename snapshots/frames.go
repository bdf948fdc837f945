package snapshots

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"github.com/klauspost/compress/s2"

	"github.com/routelog/routelog/eventlog"
)

// Snapshots and backups are a line that names the kind of file, then frames. A frame is a length, a
// CRC-32C, and that many bytes of Snappy block. The first frame is a JSON header with the format.
const (
	// Snappy cannot expand further than this, so a larger claim is refused before it is allocated.
	maxExpansion = 22
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errCutShort = errors.New("it is cut short")
)

func writeFrame(w io.Writer, content []byte) error {
	if s2.MaxEncodedLen(len(content)) < 0 || int64(len(content)) > math.MaxUint32/2 {
		return fmt.Errorf("%d bytes are too many for one frame", len(content))
	}
	block := s2.EncodeSnappy(nil, content)
	prefix := binary.BigEndian.AppendUint32(nil, uint32(len(block)))
	if _, err := w.Write(binary.BigEndian.AppendUint32(prefix, crc32.Checksum(block, castagnoli))); err != nil {
		return err
	}
	_, err := w.Write(block)
	return err
}

func readFrame(r io.Reader) ([]byte, error) {
	var prefix [8]byte
	var block bytes.Buffer // it grows as bytes arrive, not to the length claimed
	_, err := io.ReadFull(r, prefix[:])
	if err == nil {
		_, err = io.CopyN(&block, r, int64(binary.BigEndian.Uint32(prefix[:])))
	}
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errCutShort
	case err != nil:
		return nil, err
	case crc32.Checksum(block.Bytes(), castagnoli) != binary.BigEndian.Uint32(prefix[4:]):
		return nil, errors.New("it fails its checksum")
	}
	if n, err := s2.DecodedLen(block.Bytes()); err != nil || n > maxExpansion*block.Len() {
		return nil, errors.New("a frame is malformed")
	}
	return s2.Decode(nil, block.Bytes())
}

func magic(kind string) string { return "routelog " + kind + "\n" }

func writeHeader[H any](w io.Writer, kind string, header H) error {
	b, err := json.Marshal(header)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(w, magic(kind)); err != nil {
		return err
	}
	return writeFrame(w, b)
}

func readMagic(r io.Reader, kind string) error {
	line, err := io.ReadAll(io.LimitReader(r, int64(len(magic(kind)))))
	if err == nil && string(line) != magic(kind) {
		err = fmt.Errorf("it does not begin as a routelog %s does", kind)
	}
	return err
}

func readHeader[H any](r io.Reader, kind string) (header H, err error) {
	if err := readMagic(r, kind); err != nil {
		return header, err
	}
	b, err := readFrame(r)
	if err != nil {
		return header, err
	}
	var version struct{ Format int }
	if err := json.Unmarshal(b, &version); err != nil {
		return header, err
	}
	if version.Format > eventlog.Format {
		return header, fmt.Errorf("it was %w: format %d, and this one reads up to %d",
			eventlog.ErrNewerFormat, version.Format, eventlog.Format)
	}
	return header, json.Unmarshal(b, &header)
}

func readEnd(r io.Reader) error {
	rest, err := io.ReadAll(io.LimitReader(r, 1))
	if len(rest) > 0 {
		return errors.New("it goes on past its end")
	}
	return err
}
