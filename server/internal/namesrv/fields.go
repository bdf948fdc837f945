package namesrv

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/routelog/routelog/server/remoting"
)

const maxKVValue = 64 << 10

// fields reads a request's extFields and keeps the first fault. What it returns may be kept: it does
// not hold on to the header.
type fields struct {
	remoting.Fields
	err  error
	kept int // the bytes of text that it has given out to be kept
}

func (f *fields) fault(key, problem string) {
	if f.err == nil {
		f.err = fmt.Errorf("field %s %s", key, problem)
	}
}

func (f *fields) present(key string) string {
	value, ok := f.Lookup(key)
	if !ok {
		f.fault(key, "is missing")
	}
	return value
}

func (f *fields) bounded(key, value string, limit int, name string) string {
	if len(value) > limit {
		f.fault(key, fmt.Sprintf("has %d bytes, over the %s limit of %d", len(value), name, limit))
		return ""
	}
	f.kept += len(value)
	return strings.Clone(value)
}

func (f *fields) optional(key string) string {
	return f.bounded(key, f.Get(key), remoting.MaxName, "name length")
}

// name reads a field that must be there and must not be empty.
func (f *fields) name(key string) string {
	if f.present(key) == "" {
		f.fault(key, "is empty")
	}
	return f.optional(key)
}

// number reads a whole number, which is 0 if the field is absent.
func (f *fields) number(key string, bits int) int64 {
	value, ok := f.Lookup(key)
	n, err := strconv.ParseInt(value, 10, bits)
	if ok && err != nil {
		f.fault(key, fmt.Sprintf("must be a whole number of %d bits, not %.40q", bits, value))
	}
	return n
}

// flag reads true or false, in any case, and reports whether the field is there.
func (f *fields) flag(key string) (on, present bool) {
	value, present := f.Lookup(key)
	on = isTrue(value)
	if present && !on && !strings.EqualFold(value, "false") {
		f.fault(key, fmt.Sprintf("must be true or false, not %.40q", value))
	}
	return on, present
}

func isTrue(value string) bool { return strings.EqualFold(value, "true") }
