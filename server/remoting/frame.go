// Package remoting speaks Apache RocketMQ's remoting protocol, as far as a NameServer and its callers
// use it: frames, their JSON and binary headers, the bodies, signatures, and a small client.
//
// It reads leniently, because real callers differ, and writes exactly as Apache's 5.5.0 does. Every string
// that it returns is valid UTF-8 and shares no memory with the input.
package remoting

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
)

// PrefixSize is the number of bytes before a frame's header: its length, its serialization and the
// header's length.
const PrefixSize = 8

// Frame is a request or a reply.
type Frame struct {
	Code     Code
	Language string // in upper case; empty is written as JAVA
	Version  int32
	Opaque   int32 // pairs a reply with its request
	Flag     int32
	Remark   string
	Fields   Fields // nil leaves extFields out; an empty list writes {}
	Binary   bool   // the header is binary, not JSON
	Body     []byte
}

// Field is one of a header's extFields.
type Field struct{ Key, Value string }

// Fields are written in the order given. Those that were read have no key twice.
type Fields []Field

// Lookup returns a field's value, and whether the field is there.
func (fs Fields) Lookup(key string) (string, bool) {
	for i := range fs {
		if fs[i].Key == key {
			return fs[i].Value, true
		}
	}
	return "", false
}

// Get returns a field's value, or "".
func (fs Fields) Get(key string) string {
	value, _ := fs.Lookup(key)
	return value
}

// Set replaces a field's value, or adds the field.
func (fs *Fields) Set(key, value string) {
	for i := range *fs {
		if (*fs)[i].Key == key {
			(*fs)[i].Value = value
			return
		}
	}
	*fs = append(*fs, Field{key, value})
}

// NewRequest returns a request with the given fields, as key, value, key, value.
func NewRequest(code Code, pairs ...string) *Frame {
	f := &Frame{Code: code}
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		f.Fields.Set(pairs[0], pairs[1])
	}
	return f
}

// OneWay reports whether the request wants no reply.
func (f *Frame) OneWay() bool { return f.Flag&FlagOneWay != 0 }

// IsReply reports whether the frame answers a request.
func (f *Frame) IsReply() bool { return f.Flag&FlagReply != 0 }

// Reply starts the answer to a request, in the request's serialization.
func (f *Frame) Reply(code Code) Frame {
	return Frame{Code: code, Language: languages[0], Version: Version550, Opaque: f.Opaque, Flag: FlagReply,
		Binary: f.Binary}
}

// ReplyError is a reply whose code is not Success.
type ReplyError struct {
	Code   Code
	Remark string
}

func (e *ReplyError) Error() string { return fmt.Sprintf("reply code %d: %s", e.Code, e.Remark) }

// Err returns a *ReplyError unless the reply's code is Success.
func (f *Frame) Err() error {
	if f.Code == Success {
		return nil
	}
	return &ReplyError{f.Code, f.Remark}
}

// Append appends the frame as it goes on the wire, length prefix included.
func (f *Frame) Append(dst []byte) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, PrefixSize)...)
	var serialization uint32
	if f.Binary {
		serialization = 1 << 24
		dst = f.appendBinary(dst)
	} else {
		dst = f.appendJSON(dst)
	}
	header := len(dst) - start - PrefixSize
	binary.BigEndian.PutUint32(dst[start:], uint32(4+header+len(f.Body)))
	binary.BigEndian.PutUint32(dst[start+4:], serialization|uint32(header))
	return append(dst, f.Body...)
}

func (f *Frame) language() string {
	if f.Language == "" {
		return languages[0]
	}
	return f.Language
}

func (f *Frame) appendJSON(b []byte) []byte {
	b = appendInt(b, `{"code":`, f.Code)
	if f.Fields != nil {
		b = append(b, `,"extFields":{`...)
		for i, field := range f.Fields {
			b = AppendString(appendComma(b, i), field.Key)
			b = appendText(b, ":", field.Value)
		}
		b = append(b, '}')
	}
	b = appendInt(b, `,"flag":`, f.Flag)
	b = appendText(b, `,"language":`, f.language())
	b = appendInt(b, `,"opaque":`, f.Opaque)
	if f.Remark != "" {
		b = appendText(b, `,"remark":`, f.Remark)
	}
	b = appendInt(b, `,"serializeTypeCurrentRPC":"JSON","version":`, f.Version)
	return append(b, '}')
}

func (f *Frame) appendBinary(b []byte) []byte {
	language := slices.Index(languages[:], f.language())
	if language < 0 {
		language = otherLanguage
	}
	b = binary.BigEndian.AppendUint16(b, uint16(f.Code))
	b = append(b, byte(language))
	b = binary.BigEndian.AppendUint16(b, uint16(f.Version))
	b = binary.BigEndian.AppendUint32(b, uint32(f.Opaque))
	b = binary.BigEndian.AppendUint32(b, uint32(f.Flag))
	b = appendSized(b, f.Remark)
	size := 0
	for _, field := range f.Fields {
		size += 2 + len(field.Key) + 4 + len(field.Value)
	}
	b = binary.BigEndian.AppendUint32(b, uint32(size))
	for _, field := range f.Fields {
		b = binary.BigEndian.AppendUint16(b, uint16(len(field.Key)))
		b = appendSized(append(b, field.Key...), field.Value)
	}
	return b
}

func appendSized[T string | []byte](b []byte, item T) []byte {
	return append(binary.BigEndian.AppendUint32(b, uint32(len(item))), item...)
}

func appendInt[T ~int32 | ~int64](b []byte, before string, n T) []byte {
	return strconv.AppendInt(append(b, before...), int64(n), 10)
}

func appendText(b []byte, before, text string) []byte {
	return AppendString(append(b, before...), text)
}

// appendComma goes before the i'th item of a list.
func appendComma(b []byte, i int) []byte {
	if i > 0 {
		return append(b, ',')
	}
	return b
}
