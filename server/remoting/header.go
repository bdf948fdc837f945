package remoting

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// FrameSizeError reports a frame above the reader's limit.
type FrameSizeError struct{ Size, Limit int64 }

func (e *FrameSizeError) Error() string {
	return fmt.Sprintf("a frame of %d bytes is over the limit of %d", e.Size, e.Limit)
}

// FrameSize returns the whole size of the frame that starts with prefix, or 0 if it takes more of the
// first PrefixSize bytes to tell. It fails as early as it can: with a *FrameSizeError above maxFrame, or
// with another error if no frame starts that way.
func FrameSize(prefix []byte, maxFrame int) (int, error) {
	if len(prefix) < 4 {
		return 0, nil
	}
	size := 4 + int64(binary.BigEndian.Uint32(prefix))
	switch {
	case size > int64(maxFrame):
		return 0, &FrameSizeError{size, int64(maxFrame)}
	case size < PrefixSize:
		return 0, fmt.Errorf("a frame of %d bytes has no room for a header", size)
	case len(prefix) < PrefixSize:
		return 0, nil
	}
	switch header := headerSize(prefix); {
	case prefix[4] > 1:
		return 0, fmt.Errorf("header serialization %d is neither JSON (0) nor binary (1)", prefix[4])
	case int64(header) > size-PrefixSize:
		return 0, fmt.Errorf("a header of %d bytes does not fit its frame of %d", header, size)
	case header > MaxHeader:
		return 0, fmt.Errorf("a header of %d bytes is over the header size limit of %d", header, MaxHeader)
	}
	return int(size), nil
}

func headerSize(prefix []byte) int { return int(binary.BigEndian.Uint32(prefix[4:]) & 0xffffff) }

// ReadFrame reads one frame of at most maxFrame bytes. It allocates as the bytes arrive, and returns
// io.EOF only between frames.
func ReadFrame(r io.Reader, maxFrame int) (*Frame, error) {
	b := make([]byte, PrefixSize)
	if _, err := io.ReadFull(r, b); err != nil {
		return nil, err
	}
	size, err := FrameSize(b, maxFrame)
	for err == nil && len(b) < size {
		have := len(b)
		more := min(size-have, max(3*have, 64<<10))
		b = slices.Grow(b, more)[:have+more]
		if _, err = io.ReadFull(r, b[have:]); errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
	}
	if err != nil {
		return nil, err
	}
	f := new(Frame)
	if err := f.Decode(b); err != nil {
		return nil, err
	}
	return f, nil
}

// Decode sets f to the one whole frame in b. Body points into b, and the room in f.Fields is reused.
// The frame's strings share one copy of the header.
func (f *Frame) Decode(b []byte) error {
	size, err := FrameSize(b, len(b))
	if err != nil {
		return err
	}
	if size == 0 || size != len(b) {
		return fmt.Errorf("%d bytes are not one whole frame", len(b))
	}
	end := PrefixSize + headerSize(b)
	room := f.Fields[:0]
	*f = Frame{Binary: b[4] == 1}
	if end < size {
		f.Body = b[end:size:size]
	}
	if f.Binary {
		return f.decodeBinary(string(b[PrefixSize:end]), room)
	}
	return f.decodeJSON(string(b[PrefixSize:end]), room)
}

var errTooManyFields = fmt.Errorf("over the limit of %d fields", maxFields)

func (f *Frame) decodeJSON(header string, room Fields) error {
	s := scanner{in: header}
	if s.peek() != '{' {
		s.unexpected("an object")
	}
	s.object(func(key string) {
		switch key {
		case "code":
			f.Code = Code(s.int32())
		case "flag":
			f.Flag = s.int32()
		case "opaque":
			f.Opaque = s.int32()
		case "version":
			f.Version = s.int32()
		case "language":
			f.Language = languageName(s.text())
		case "remark":
			f.Remark = s.text()
		case "extFields":
			f.decodeFields(&s, room)
		default:
			s.skip()
		}
	})
	return s.finish("header")
}

func (f *Frame) decodeFields(s *scanner, room Fields) {
	if s.null() {
		return
	}
	f.Fields = room
	if room == nil {
		f.Fields = Fields{}
	}
	s.object(func(key string) {
		if s.null() {
			return
		}
		f.Fields.Set(key, s.text())
		if len(f.Fields) > maxFields {
			s.fail(errTooManyFields)
		}
	})
}

// languageName gives callers' spellings one form, and keeps a made-up name short.
func languageName(name string) string {
	switch {
	case name == languages[0]:
		return languages[0]
	case len(name) > 16:
		return languages[otherLanguage]
	}
	return strings.ToUpper(name)
}

var errHeaderCut = errors.New("binary header: a length runs past the end")

func (f *Frame) decodeBinary(h string, room Fields) error {
	const fixed = 13
	if len(h) < fixed {
		return errHeaderCut
	}
	f.Code = Code(int16(bigEndian(h[:2])))
	f.Language = languages[otherLanguage]
	if int(h[2]) < len(languages) {
		f.Language = languages[h[2]]
	}
	f.Version = int32(int16(bigEndian(h[3:5])))
	f.Opaque = int32(bigEndian(h[5:9]))
	f.Flag = int32(bigEndian(h[9:fixed]))
	remark, rest, okRemark := cutSized(h[fixed:], 4)
	fields, _, okFields := cutSized(rest, 4)
	if !okRemark || !okFields {
		return errHeaderCut
	}
	f.Remark = validUTF8(remark)
	if fields != "" {
		f.Fields = room
	}
	for fields != "" {
		key, rest, okKey := cutSized(fields, 2)
		value, rest, okValue := cutSized(rest, 4)
		if !okKey || !okValue {
			return errHeaderCut
		}
		f.Fields.Set(validUTF8(key), validUTF8(value))
		if len(f.Fields) > maxFields {
			return fmt.Errorf("binary header: %w", errTooManyFields)
		}
		fields = rest
	}
	return nil
}

func bigEndian(s string) (n uint32) {
	for i := range len(s) {
		n = n<<8 | uint32(s[i])
	}
	return n
}

// cutSized splits off an item that follows its length, which is width bytes wide.
func cutSized(s string, width int) (item, rest string, ok bool) {
	if len(s) < width {
		return "", "", false
	}
	n := bigEndian(s[:width])
	s = s[width:]
	if uint64(n) > uint64(len(s)) {
		return "", "", false
	}
	return s[:n], s[n:], true
}
