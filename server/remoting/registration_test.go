package remoting

import (
	"bytes"
	"compress/zlib"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func withTopics(table string) []byte {
	return []byte(`{"topicConfigSerializeWrapper":{"topicConfigTable":{` + table + `}}}`)
}

func deflate(b []byte) []byte {
	var out bytes.Buffer
	w := must(zlib.NewWriterLevel(&out, zlib.BestSpeed))
	must(w.Write(b))
	_ = w.Close()
	return out.Bytes()
}

// itemized joins a compressed body's parts: a number as it is, and a string after its length.
func itemized(parts ...any) []byte {
	var b []byte
	for _, part := range parts {
		switch part := part.(type) {
		case int:
			b = append(b, byte(part>>24), byte(part>>16), byte(part>>8), byte(part))
		case string:
			b = appendSized(b, part)
		}
	}
	return b
}

func parse(body []byte) (*Registration, error) { return ParseRegistration(body, 0, DefaultMaxFrame) }

func TestTopicNameCountsAndAbsentFieldsHaveDefaults(t *testing.T) {
	r := must(parse(withTopics(`"key":{"topicName":"a"}, "b":{"topicName":"b","perm":"4","readQueueNums":0,"topicSysFlag":3},
		"c":{"topicName":"d","perm":"4","readQueueNums":0,"topicSysFlag":3},"\u4ED3":{"topicName":"\u4ED3\/"}`)))
	equal(t, r.Topics, []TopicConfig{
		{Name: "a", Read: 16, Write: 16, Perm: 6},
		{Name: "b", Write: 16, Perm: 4, SysFlag: 3},
		{Name: "d", Write: 16, Perm: 4, SysFlag: 3},
		{Name: "仓/", Read: 16, Write: 16, Perm: 6},
	})
}

func TestOnlyNullKeepsTheFilterServers(t *testing.T) {
	for body, want := range map[string][]string{``: {}, `{}`: {}, `{"filterServerList":null}`: nil, `{"filterServerList":["a:1"]}`: {"a:1"}} {
		equal(t, must(parse([]byte(body))).FilterServers, want)
	}
}

func TestBadRegistrationsAreNamed(t *testing.T) {
	long := strings.Repeat("n", MaxName+1)
	good := deflate(itemized("{}", 1, "t 1 1 6 SINGLE_TAG", "[]", 0))
	badSum := bytes.Clone(good)
	badSum[len(badSum)-1]++
	for _, test := range []struct {
		body []byte
		want string
	}{
		{[]byte(`{"filterServerList":["` + long + `"]}`), "filterServerList: 1025 bytes are over the name length limit"},
		{[]byte(`{"topicConfigSerializeWrapper":{"dataVersion":{"counter":1.5}}}`), "dataVersion.counter"},
		{[]byte(strings.Repeat(`{"a":`, 100_000)), "nesting limit of 32"},
		{[]byte("\x78"), "cut short"},
		{badSum, "checksum"},
		{deflate(itemized("{}", -1)), "topicConfigTable: has a length or count of -1"},
		{deflate(itemized("{}", 1<<30)), "topicConfigTable: is cut short"},
		{deflate(itemized(1 << 30)), "inflated size limit of 67108864"},
		{deflate(itemized(2 << 20)), "item size limit"},
	} {
		_, err := parse(test.body)
		if wantError(t, err, test.want); err != nil && len(err.Error()) > 300 {
			t.Errorf("an error of %d bytes", len(err.Error()))
		}
	}
	_, err := ParseRegistration(good, Checksum(good)^1, DefaultMaxFrame)
	wantError(t, err, "bodyCrc32")
}

func TestInflatedLimitIsExact(t *testing.T) {
	for _, inflated := range [][]byte{itemized("{}", 0, "[]"), itemized("{}", 0, "[]", 0, "an item from a later release")} {
		must(ParseRegistration(deflate(inflated), 0, len(inflated)))
		_, err := ParseRegistration(deflate(inflated), 0, len(inflated)-1)
		wantError(t, err, "inflated size limit")
	}
}

func TestEveryTruncationFails(t *testing.T) {
	for _, name := range []string{"103-static-topic", "103-master", "103-compressed", "103-v4-compressed"} {
		f, _ := load(t, name+".request")
		for n := 1; n < len(f.Body); n++ {
			if _, err := parse(f.Body[:n]); err == nil {
				t.Errorf("%s: read %d of %d bytes as a whole body", name, n, len(f.Body))
			}
		}
	}
}

func TestTinyItemsDoNotBalloon(t *testing.T) {
	const n = 1_200_000
	registration := func(body []byte) error { _, err := parse(body); return err }
	route := func(body []byte) error { _, err := ParseRoute(body); return err }
	for name, test := range map[string]struct {
		parse func([]byte) error
		body  []byte
	}{
		"topics":     {registration, withTopics(strings.Repeat(`"t":{"topicName":"t"},`, n))},
		"compressed": {registration, deflate(append(itemized("{}", n), bytes.Repeat(itemized("t 1 1 6 "), n)...))},
		"unusable":   {registration, withTopics(strings.Repeat(`"":{},`, n))},
		"servers":    {registration, []byte(`{"filterServerList":[` + strings.Repeat("1,", n))},
		"mappings":   {registration, []byte(`{"topicConfigSerializeWrapper":{"topicQueueMappingInfoMap":{` + strings.Repeat(`0:{bname:1},`, n))},
		"queues":     {route, []byte(`{"queueDatas":[` + strings.Repeat("{},", n))},
		"brokers":    {route, []byte(`{"brokerDatas":[` + strings.Repeat("{},", n))},
	} {
		var err error
		if size := allocated(func() { err = test.parse(test.body) }); size > 3*maxDecoded {
			t.Errorf("%s: allocated %d MiB", name, size>>20)
		}
		wantError(t, err, "decoded size limit of 32 MiB")
	}
}

func TestEncodedRegistrationsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"t", "%RETRY%g", "a|b", "仓库", `"`, `\`, "\n", "6", ":", "}"}
	for range 300 {
		broker := Broker{Version: []int32{Version497, Version550}[random.IntN(2)], Compress: random.IntN(2) == 0}
		want := &Registration{DataVersion: DataVersion{Counter: random.Int64(), Timestamp: -random.Int64()}, FilterServers: pieces[:random.IntN(3)]}
		for range random.IntN(60) {
			name := pieces[random.IntN(len(pieces))] + pieces[random.IntN(3)]
			want.Topics = append(want.Topics, TopicConfig{Name: name, Read: 4 << random.IntN(3), Write: 4 << random.IntN(3), Perm: 4 + random.Int32N(3)})
		}
		if broker.Version == Version550 {
			want.Mappings = []Mapping{{Key: "s", Topic: "s", BName: "b", Scope: "x", CurrIDs: map[int32]int32{random.Int32(): 1, -1: 0}, Dirty: true, Epoch: 7}}
		}
		equal(t, must(parse(broker.Register(want).Body)), want)
	}
}

func addRegistrations(f *testing.F, compressed bool) {
	for _, name := range captured(f, "103-*.request") {
		if frame, _ := load(f, name); !compressed && !Compressed(frame.Body) {
			f.Add(frame.Body)
		} else if compressed && Compressed(frame.Body) {
			f.Add(must(io.ReadAll(must(zlib.NewReader(bytes.NewReader(frame.Body))))))
		}
	}
}

// readsBack checks what any accepted body must give.
func readsBack(t *testing.T, r *Registration) {
	for _, topic := range r.Topics {
		if topic.Name == "" || len(topic.Name) > MaxName || !utf8.ValidString(topic.Name) {
			t.Fatalf("accepted the name %q", topic.Name)
		}
	}
	again := must(parse(Broker{}.Register(r).Body))
	equal(t, again.Topics, r.Topics)
	equal(t, again.DataVersion, r.DataVersion)
	equal(t, len(again.Mappings), len(r.Mappings))
}

func FuzzPlainRegistration(f *testing.F) {
	addRegistrations(f, false)
	f.Fuzz(func(t *testing.T, body []byte) {
		if r, err := ParseRegistration(body, 0, 1<<20); err == nil {
			readsBack(t, r)
			known := pieceReader{}
			known.read(t, body)
			again, _ := known.read(t, body)
			equal(t, again, comparableTopics(append([]TopicConfig(nil), r.Topics...)))
		}
	})
}

func FuzzCompressedRegistration(f *testing.F) {
	addRegistrations(f, true)
	var out bytes.Buffer
	w := must(zlib.NewWriterLevel(&out, zlib.NoCompression))
	f.Fuzz(func(t *testing.T, inflated []byte) {
		out.Reset()
		w.Reset(&out)
		must(w.Write(inflated))
		_ = w.Close()
		if r, err := ParseRegistration(out.Bytes(), 0, 1<<20); err == nil {
			readsBack(t, r)
		}
	})
}

// FuzzTopicShapes holds the shortcut against the parser: a topic must read the same after another as alone.
func FuzzTopicShapes(f *testing.F) {
	f.Add(`"a":{"perm":4,"topicName":"a"}`, `"bb":{"perm":4,"topicName":"bb"}`)
	f.Add(`"a":{"topicName":"a","x":"a"}`, `"b":{"topicName":"a","x":"b"}`)
	f.Add(`"a":{"topicName":"a","topicName":"a"}`, `"b":{"topicName":"a","topicName":"b"}`)
	f.Add(`"a":{"topicName":"\"a"}`, `"b":{"topicName":"\"b"}`)
	f.Add(`"a":{"perm":4,"topicName":"a"}`, `"b":{"perm":1234567890,"topicName":"b"}`)
	f.Add(`"a":{"perm":4,"topicName":"a","perm":"2"}`, `"b":{"perm":6,"topicName":"b","perm":"2"}`)
	f.Add(`"a":{"perm":4,"readQueueNums":8,"topicName":"a"}`, `"b":{"perm":06,"readQueueNums":1024,"topicName":"b"}`)
	f.Add(`1:{"topicName":1}`, `"2":{"topicName":2}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		var alone []TopicConfig
		for _, member := range []string{first, second} {
			s := scanner{in: member}
			s.member(func(string) { s.skip() })
			r, err := parse(withTopics(member))
			if s.finish("member") != nil || err != nil {
				return
			}
			alone = append(alone, r.Topics...)
		}
		equal(t, must(parse(withTopics(first+","+second))).Topics, alone)
	})
}

func FuzzBodies(f *testing.F) {
	for _, name := range captured(f, "*.reply") {
		if frame, _ := load(f, name); len(frame.Body) > 0 {
			f.Add(frame.Body)
		}
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		agreesWithStandardJSON(t, body, ParseRoute)
		agreesWithStandardJSON(t, body, ParseClusterInfo)
		agreesWithStandardJSON(t, body, ParseDataVersion)
		if topics, err := ParseTopicList(body); err == nil {
			equal(t, must(ParseTopicList(must(json.Marshal(map[string][]string{"topicList": topics})))), topics)
		}
		if table, err := ParseKVTable(body); err == nil {
			equal(t, must(ParseKVTable(must(json.Marshal(map[string]map[string]string{"table": table})))), table)
		}
	})
}

// agreesWithStandardJSON has encoding/json write what was read, and checks that a second trip changes nothing.
func agreesWithStandardJSON[T any](t *testing.T, body []byte, parse func([]byte) (T, error)) {
	value, err := parse(body)
	if err != nil {
		return
	}
	once := must(json.Marshal(must(parse(must(json.Marshal(value))))))
	equal(t, string(must(json.Marshal(must(parse(once))))), string(once))
}

func BenchmarkParseRegistration(b *testing.B) {
	for _, kind := range []string{"uniform", "mixed", "all-different", "compressed"} {
		r := &Registration{}
		for i := range int32(10_000) {
			queues := map[string]int32{"uniform": 8, "all-different": i}[kind]
			if queues == 0 {
				queues = []int32{1, 1, 4, 8, 16}[rand.IntN(5)]
			}
			r.Topics = append(r.Topics, Topics(queues, fmt.Sprintf("orders-payment-settlement-events-%07d", i))...)
		}
		body := Broker{Compress: kind == "compressed"}.Register(r).Body
		crc := Checksum(body)
		b.Run(kind, func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				must(ParseRegistration(body, crc, DefaultMaxFrame))
			}
		})
	}
}

func TestOrderedTopicsAreTold(t *testing.T) {
	var members []string
	want := map[string]bool{}
	for i := range 3 { // from the second round on, the parser knows each shape
		for kind, text := range []string{
			`"order":true`,
			`"attributes":{"message.type":"FIFO"},"order":false`,
			`"attributes":{"message.type":"NORMAL","note":"FIFO"},"order":false`,
			`"order":false`,
		} {
			name := fmt.Sprintf("t%d-%d", i, kind)
			members = append(members, fmt.Sprintf(`%q:{%s,"perm":6,"topicName":%[1]q}`, name, text))
			want[name] = kind < 2
		}
	}
	plain := `{"topicConfigSerializeWrapper":{"topicConfigTable":{` + strings.Join(members, ",") + `}}}`
	r, err := ParseRegistration([]byte(plain), 0, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]bool{}
	for _, topic := range r.Topics {
		got[topic.Name] = topic.Ordered
	}
	equal(t, got, want)

	compressed, err := ParseRegistration(r.compressed(true), 0, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	for _, topic := range compressed.Topics {
		equal(t, topic.Ordered, want[topic.Name])
	}
}
