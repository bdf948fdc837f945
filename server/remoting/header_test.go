package remoting

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func framed(serialization byte, header string) []byte {
	b := binary.BigEndian.AppendUint32(nil, uint32(4+len(header)))
	b = binary.BigEndian.AppendUint32(b, uint32(serialization)<<24|uint32(len(header)))
	return append(b, header...)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

// allocated returns the bytes that f takes from the heap, garbage included.
func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestHeadersAreReadLeniently(t *testing.T) {
	for header, want := range map[string]Frame{
		`{}`:                                                 {},
		"{\"code\":105}\n":                                   {Code: 105},
		`{"extFields":null,"remark":null}`:                   {},
		`{"extFields":{}}`:                                   {Fields: Fields{}},
		`{"language":"go","version":-7}`:                     {Language: "GO", Version: -7},
		`{"code":"105","opaque":-2147483648}`:                {Code: 105, Opaque: -1 << 31},
		`{"language":"a name that nobody would use"}`:        {Language: "OTHER"},
		` { "new" : [ {"a":1.5e3}, null ] , "flag" : 2 } `:   {Flag: 2},
		`{"extFields":{"id":-1,"on":true,"no":null,"e":""}}`: {Fields: Fields{{"id", "-1"}, {"on", "true"}, {"e", ""}}},
		`{"extFields":{"k":"first","k":"last"}}`:             {Fields: Fields{{"k", "last"}}},
		`{"remark":"\u4ED3\/\ud83d\ude00\n\"\\ \ud83d end"}`: {Remark: "仓/😀\n\"\\ \ufffd end"},
	} {
		t.Run(header, func(t *testing.T) {
			equal(t, *must(ReadFrame(iotest.OneByteReader(bytes.NewReader(framed(0, header))), DefaultMaxFrame)), want)
		})
	}
}

func TestBadFramesAreNamed(t *testing.T) {
	many := NewRequest(GetRoute)
	for i := range maxFields + 1 {
		many.Fields.Set(fmt.Sprint(i), "")
	}
	manyBinary := *many
	manyBinary.Binary = true
	for _, test := range []struct {
		frame []byte
		want  string
	}{
		{[]byte("GET / HTTP/1.1"), "over the limit of 67108864"},
		{[]byte("\xff\xff\xff\xff\x00\x00\x00\x00"), "a frame of 4294967299 bytes"},
		{make([]byte, 8), "no room for a header"},
		{[]byte("\x00\x00\x00\x05\x00\x00\x00\x02{"), "does not fit"},
		{framed(2, "{}"), "serialization 2"},
		{framed(0, strings.Repeat(" ", MaxHeader+1)), "header size limit"},
		{framed(0, ""), "an object"},
		{framed(0, "null"), "an object"},
		{framed(0, `{"code":105}}`), "the end"},
		{framed(0, `{"code":105`), "ends at byte 11"},
		{framed(0, `{"code":2147483648}`), `field code: "2147483648" is not a 32-bit integer`},
		{framed(0, `{"extFields":[]}`), "field extFields"},
		{framed(0, `{"remark":"\x"}`), "bad escape"},
		{framed(0, `{"remark":"\`), "closing quote"},
		{framed(0, `{"x":nonsense}`), "a value"},
		{framed(0, `{"x":`+strings.Repeat("[", 1000)), "nesting limit"},
		{many.Append(nil), "128 fields"},
		{manyBinary.Append(nil), "128 fields"},
		{framed(1, "short"), "past the end"},
		{framed(1, strings.Repeat("\x00", 13)+"\xff\xff\xff\xff"), "past the end"},
		{framed(1, strings.Repeat("\x00", 20)+"\x03\x00\x01k"), "past the end"},
	} {
		_, err := ReadFrame(bytes.NewReader(test.frame), DefaultMaxFrame)
		wantError(t, err, test.want)
	}
}

func TestFrameLimitCountsThePrefix(t *testing.T) {
	b := NewRequest(GetClusterInfo).Append(nil)
	equal(t, must(FrameSize(b, len(b))), len(b))
	_, err := FrameSize(b[:4], len(b)-1)
	tooLarge, _ := errors.AsType[*FrameSizeError](err)
	equal(t, tooLarge, &FrameSizeError{int64(len(b)), int64(len(b) - 1)})
}

func TestClaimedLengthIsNotAllocated(t *testing.T) {
	var err error
	size := allocated(func() { _, err = ReadFrame(strings.NewReader("\x03\x00\x00\x00\x00\x00\x00\x02{}"), DefaultMaxFrame) })
	if !errors.Is(err, io.ErrUnexpectedEOF) || size > 1<<20 {
		t.Errorf("allocated %d bytes, with error %v", size, err)
	}
}

// The replacements are what OpenJDK 17's new String(bytes, UTF_8) gives.
func TestBadUTF8IsReplacedAsInJava(t *testing.T) {
	for raw, want := range map[string]string{
		"a\xffb": "a?b", "\x80\x80": "??", "\xc0\xaf": "??", "\xe4\xbb": "?", "\xe4\xbbx": "?x", "\xe4x": "?x",
		"\xe0\x80\x80": "???", "\xed\xa0\x80": "?", "\xed\xa0x": "?x", "\xf0\x9f\x98x": "?x", "\xf0\x80\x80\x80": "????",
		"\xf4\x90\x80\x80": "????", "\xf5\x80": "??", "\xb2\xd6\xbf\xe2": "?ֿ?",
	} {
		for _, binary := range []bool{false, true} {
			f := Frame{Binary: binary, Fields: Fields{{"topic", raw}}}
			if err := f.Decode(f.Append(nil)); err != nil {
				t.Fatal(err)
			}
			equal(t, f.Fields.Get("topic"), strings.ReplaceAll(want, "?", "\ufffd"))
		}
	}
}

func TestOnlyQuotesAndControlsAreEscaped(t *testing.T) {
	equal(t, string(AppendString(nil, "仓/<&>\u2028\x7f\"\\\n\t\x00\x1f")), "\"仓/<&>\u2028\x7f"+`\"\\\n\t\u0000\u001f"`)
}

func TestLookupAllocatesOnce(t *testing.T) {
	for _, binary := range []bool{false, true} {
		if n := testing.AllocsPerRun(100, lookup(t, binary)); n > 1 {
			t.Errorf("binary %v: %v allocations", binary, n)
		}
	}
}

// lookup returns the protocol's part in answering a real request for a route.
func lookup(t testing.TB, binary bool) func() {
	req, _ := load(t, "105-route.request")
	route, _ := load(t, "105-route.reply")
	req.Binary = binary
	raw := req.Append(nil)
	var out []byte
	return func() {
		if err := req.Decode(raw); err != nil || req.Fields.Get("topic") != "orders" {
			t.Fatal(req, err)
		}
		reply := req.Reply(Success)
		reply.Body = route.Body
		out = reply.Append(out[:0])
	}
}

func BenchmarkLookup(b *testing.B) {
	for _, binary := range []bool{false, true} {
		b.Run(fmt.Sprint("binary=", binary), func(b *testing.B) {
			b.ReportAllocs()
			for answer := lookup(b, binary); b.Loop(); {
				answer()
			}
		})
	}
}

func FuzzFrame(f *testing.F) {
	for _, name := range captured(f, "*") {
		_, raw := load(f, name)
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		if frame, err := ReadFrame(bytes.NewReader(raw), 1<<20); err == nil {
			survivesWriting(t, frame)
		}
	})
}

func FuzzHeader(f *testing.F) {
	for _, name := range captured(f, "*.request") {
		frame, raw := load(f, name)
		f.Add(frame.Binary, string(raw[PrefixSize:len(raw)-len(frame.Body)]))
	}
	f.Add(false, `{"remark":"\ud83d\ude00\u0000","extFields":{0:1,"a":{"b":[null]}}}`)
	f.Fuzz(func(t *testing.T, binary bool, header string) {
		raw := framed(0, header)
		if binary {
			raw[4] = 1
		}
		var frame Frame
		if frame.Decode(raw) == nil {
			survivesWriting(t, &frame)
		}
	})
}

// survivesWriting checks that what was read leniently is written as standard JSON that reads the same.
func survivesWriting(t *testing.T, f *Frame) {
	f.Language = f.language()
	raw := f.Append(nil)
	header := raw[PrefixSize : len(raw)-len(f.Body)]
	if !f.Binary && (!json.Valid(header) || !utf8.Valid(header)) {
		t.Fatalf("wrote %q", header)
	}
	if len(header) > MaxHeader {
		return
	}
	if diff := cmp.Diff(f, must(ReadFrame(bytes.NewReader(raw), len(raw))), cmpopts.EquateEmpty(), cmpopts.IgnoreFields(Frame{}, "Language")); diff != "" {
		t.Fatal(diff)
	}
}
