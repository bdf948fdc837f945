package event

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// This file is how an event speaks of what a request held and the event does not.

// LeftOut is a part of a registration that the tables did not take. They took the rest.
type LeftOut struct {
	Cause  LeftOutCause `json:"cause"`
	Count  int32        `json:"count"`
	Topic  string       `json:"topic,omitempty"` // one of them; a long name is cut
	Reason string       `json:"reason"`          // why that one was left out
}

// LeftOutCause says what was left out of a registration.
type LeftOutCause string

// The causes.
const (
	LeftOutBlank   LeftOutCause = "blank"   // the topic whose name is empty
	LeftOutTopic   LeftOutCause = "topic"   // topics with a name or a value that cannot be used
	LeftOutMapping LeftOutCause = "mapping" // likewise, mappings of static topics
	LeftOutLimit   LeftOutCause = "limit"   // topics or mappings for which the tables have no room
)

func (v *LeftOut) fields(c *codec) {
	c.text(1, (*string)(&v.Cause))
	number(c, 2, &v.Count)
	c.text(3, &v.Topic)
	c.text(4, &v.Reason)
}

// RepeatedValue describes a long KV value that a request set again.
type RepeatedValue struct {
	Length int32  `json:"length"` // in bytes
	Sum    string `json:"sum"`    // the first 16 hexadecimal digits of its SHA-256
}

func (v *RepeatedValue) fields(c *codec) {
	number(c, 1, &v.Length)
	c.text(2, &v.Sum)
}

// repeatedValueKept is how many bytes of a repeated value an event holds.
const repeatedValueKept = 96

// AsRepeat returns the event for a key that has the value already. A short value stays whole.
func (v KeyPut) AsRepeat() KeyPut {
	if len(v.Value) <= repeatedValueKept {
		return v
	}
	sum := sha256.Sum256([]byte(v.Value))
	v.Repeat = &RepeatedValue{Length: int32(len(v.Value)), Sum: hex.EncodeToString(sum[:8])}
	v.Value = strings.Clone(strings.ToValidUTF8(v.Value[:repeatedValueKept], ""))
	return v
}
