package event

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// A message names its fields once, in rising order, and that one list both encodes and decodes it.
type message interface{ fields(c *codec) }

// codec appends fields to buf, or consumes them from it. Zero values are left out, so a new field
// changes neither old records nor old digests. Decoding skips fields that it does not know.
type codec struct {
	buf      []byte
	decoding bool
	err      error

	onlyTopic *string // if not nil, topicList decodes no other name
}

var errTruncated = errors.New("malformed field")

// seek moves to field num and reports whether it is there.
func (c *codec) seek(num protowire.Number, want protowire.Type) bool {
	for len(c.buf) > 0 && c.err == nil {
		got, typ, n := protowire.ConsumeTag(c.buf)
		if n > 0 && got > num {
			return false
		}
		if !c.skip(n) {
			return false
		}
		if typ != protowire.VarintType && typ != protowire.BytesType || got == num && typ != want {
			c.err = fmt.Errorf("field %d has wire type %d", got, typ)
			return false
		}
		if got == num {
			return true
		}
		c.skip(protowire.ConsumeFieldValue(got, typ, c.buf))
	}
	return false
}

func (c *codec) skip(n int) bool {
	if n < 0 {
		c.err = errTruncated
		return false
	}
	c.buf = c.buf[n:]
	return true
}

// next consumes field num, if it is there, and returns its bytes.
func (c *codec) next(num protowire.Number) ([]byte, bool) {
	// Nearly every field has a tag and a length of one byte each, and a list of names has very many.
	b := c.buf
	if len(b) >= 2 && c.err == nil && num < 16 && uint64(b[0]) == protowire.EncodeTag(num, protowire.BytesType) {
		if end := 2 + int(b[1]); b[1] < 0x80 && end <= len(b) {
			c.buf = b[end:]
			return b[2:end], true
		}
	}
	if !c.seek(num, protowire.BytesType) {
		return nil, false
	}
	value, n := protowire.ConsumeBytes(c.buf)
	return value, c.skip(n)
}

func (c *codec) tag(num protowire.Number, typ protowire.Type) []byte {
	return protowire.AppendTag(c.buf, num, typ)
}

func number[T ~int32 | ~int64 | ~uint8 | ~uint32 | ~uint64](c *codec, num protowire.Number, v *T) {
	switch {
	case !c.decoding && *v != 0:
		c.buf = protowire.AppendVarint(c.tag(num, protowire.VarintType), uint64(*v))
	case c.decoding && c.seek(num, protowire.VarintType):
		x, n := protowire.ConsumeVarint(c.buf)
		*v = T(x)
		c.skip(n)
	}
}

func (c *codec) flag(num protowire.Number, v *bool) {
	var n uint32
	if *v {
		n = 1
	}
	number(c, num, &n)
	if c.decoding {
		*v = n != 0
	}
}

func (c *codec) time(num protowire.Number, v *time.Time) {
	var millis int64
	if !v.IsZero() {
		millis = v.UnixMilli()
	}
	number(c, num, &millis)
	if c.decoding && millis != 0 {
		*v = time.UnixMilli(millis).UTC()
	}
}

func (c *codec) text(num protowire.Number, v *string) {
	if c.decoding {
		b, _ := c.next(num)
		*v = string(b)
	} else if *v != "" {
		c.buf = protowire.AppendString(c.tag(num, protowire.BytesType), *v)
	}
}

func (c *codec) texts(num protowire.Number, v *[]string) {
	if c.decoding {
		*v = slices.Grow(*v, c.count(num))
		for b, ok := c.next(num); ok; b, ok = c.next(num) {
			*v = append(*v, string(b))
		}
		return
	}

	size := 0
	for _, s := range *v {
		size += protowire.SizeTag(num) + protowire.SizeBytes(len(s))
	}
	c.buf = slices.Grow(c.buf, size)
	for _, s := range *v {
		c.buf = protowire.AppendString(c.tag(num, protowire.BytesType), s)
	}
}

// count returns how often field num comes next, and consumes nothing.
func (c *codec) count(num protowire.Number) (n int) {
	ahead := *c
	for _, ok := ahead.next(num); ok; _, ok = ahead.next(num) {
		n++
	}
	return n
}

// topicList is texts for the many names of a Write.
func (c *codec) topicList(num protowire.Number, v *[]string) {
	switch {
	case !c.decoding:
		c.texts(num, v)
	case c.onlyTopic == nil:
		*v = c.sharedTexts(num)
	default:
		for b, ok := c.next(num); ok; b, ok = c.next(num) {
			if string(b) == *c.onlyTopic {
				*v = append(*v, *c.onlyTopic)
			}
		}
	}
}

// sharedTexts decodes a list into parts of one string.
func (c *codec) sharedTexts(num protowire.Number) []string {
	list := slices.Grow([]string(nil), c.count(num))
	all := string(c.buf)
	for b, ok := c.next(num); ok; b, ok = c.next(num) {
		end := len(all) - len(c.buf)
		list = append(list, all[end-len(b):end])
	}
	return list
}

// fixed handles a required field of exactly len(v) bytes.
func (c *codec) fixed(num protowire.Number, v []byte) {
	if !c.decoding {
		c.buf = protowire.AppendBytes(c.tag(num, protowire.BytesType), v)
	} else if b, _ := c.next(num); len(b) == len(v) {
		copy(v, b)
	} else if c.err == nil {
		c.err = fmt.Errorf("field %d has %d bytes, not %d", num, len(b), len(v))
	}
}

// packed handles a list of numbers as one field, which is written even if the list is empty.
func (c *codec) packed(num protowire.Number, v *[]uint32) {
	if !c.decoding {
		size := 0
		for _, x := range *v {
			size += protowire.SizeVarint(uint64(x))
		}
		b := protowire.AppendVarint(c.tag(num, protowire.BytesType), uint64(size))
		for _, x := range *v {
			b = binary.AppendUvarint(b, uint64(x))
		}
		c.buf = b
		return
	}

	b, _ := c.next(num)
	count := 0
	for _, x := range b {
		count += int(^x >> 7) // the last byte of each number has its top bit clear
	}
	list := slices.Grow(*v, count)
	for len(b) > 0 {
		x, n := binary.Uvarint(b)
		if n <= 0 {
			c.err = errTruncated
			return
		}
		list = append(list, uint32(x))
		b = b[n:]
	}
	*v = list
}

// write appends m even if it is empty, and reports whether it had any field.
func (c *codec) write(num protowire.Number, m message) bool {
	c.buf = c.tag(num, protowire.BytesType)
	start := len(c.buf)
	m.fields(c)
	size := len(c.buf) - start
	var prefix [10]byte
	c.buf = slices.Insert(c.buf, start, protowire.AppendVarint(prefix[:0], uint64(size))...)
	return size > 0
}

func (c *codec) read(b []byte, m message) {
	rest := c.buf
	c.buf = b
	m.fields(c)
	c.seek(protowire.MaxValidNumber, protowire.BytesType) // what is left must at least be well formed
	c.buf = rest
}

func (c *codec) nested(num protowire.Number, m message) {
	if c.decoding {
		if b, ok := c.next(num); ok {
			c.read(b, m)
		}
		return
	}
	size := len(c.buf)
	hasFields := c.write(num, m)
	if !hasFields {
		c.buf = c.buf[:size]
	}
}

type pointerTo[T any] interface {
	*T
	message
}

func optional[T any, P pointerTo[T]](c *codec, num protowire.Number, v **T) {
	if !c.decoding {
		if *v != nil {
			c.write(num, P(*v))
		}
	} else if b, ok := c.next(num); ok {
		*v = new(T)
		c.read(b, P(*v))
	}
}

func repeated[T any, P pointerTo[T]](c *codec, num protowire.Number, v *[]T) {
	if !c.decoding {
		for i := range *v {
			c.write(num, P(&(*v)[i]))
		}
		return
	}
	*v = slices.Grow(*v, c.count(num))
	for b, ok := c.next(num); ok; b, ok = c.next(num) {
		var zero T
		*v = append(*v, zero)
		c.read(b, P(&(*v)[len(*v)-1]))
	}
}
