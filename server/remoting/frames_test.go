package remoting

import (
	"bytes"
	"compress/zlib"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// captured returns the names of the real frames that match a pattern.
func captured(t testing.TB, pattern string) []string {
	t.Helper()
	paths, _ := filepath.Glob("testdata/frames/" + pattern + ".bin")
	if len(paths) == 0 {
		t.Fatalf("no frame matches %s", pattern)
	}
	for i, path := range paths {
		paths[i] = strings.TrimSuffix(filepath.Base(path), ".bin")
	}
	return paths
}

func load(t testing.TB, name string) (*Frame, []byte) {
	t.Helper()
	raw, err := os.ReadFile("testdata/frames/" + name + ".bin")
	if err != nil {
		t.Fatal(err)
	}
	f, err := ReadFrame(bytes.NewReader(raw), DefaultMaxFrame)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return f, raw
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestRealFramesAreWrittenBackByteForByte(t *testing.T) {
	for _, name := range captured(t, "*") {
		f, raw := load(t, name)
		if bytes.Contains(raw, []byte(`"code": `)) {
			continue // typed, with spaces
		}
		if got := f.Append(nil); !bytes.Equal(got, raw) {
			t.Errorf("%s:\n got %q\nwant %q", name, got, raw)
		}
	}
}

func TestReplyIsApaches(t *testing.T) {
	req, _ := load(t, "104-unregister.request")
	_, want := load(t, "104-unregister.reply")
	reply := req.Reply(Success)
	equal(t, string(reply.Append(nil)), string(want))

	req, _ = load(t, "103-binary-reply.request")
	_, want = load(t, "103-binary-reply.reply")
	reply = req.Reply(Success)
	reply.Version = Version497
	equal(t, reply.Append(nil), want)
}

func TestRealRegistrationsAreWrittenBackAsTheBrokerWroteThem(t *testing.T) {
	inflated := func(body []byte) string {
		if Compressed(body) {
			body = must(io.ReadAll(must(zlib.NewReader(bytes.NewReader(body)))))
		}
		return string(body)
	}
	for _, name := range captured(t, "103-*.request") {
		t.Run(name, func(t *testing.T) {
			f, _ := load(t, name)
			want := inflated(f.Body)
			broker := Broker{Version: f.Version, Compress: Compressed(f.Body)}
			r := must(ParseRegistration(f.Body, int32(must(strconv.Atoi(f.Fields.Get("bodyCrc32")))), DefaultMaxFrame))
			clear(f.Body) // nothing may point into it
			again := broker.Register(r)
			equal(t, inflated(again.Body), want)
			equal(t, again.Fields.Get("compressed"), f.Fields.Get("compressed"))
		})
	}
}

func TestRealRoutesReadInBothDialects(t *testing.T) {
	quote := strings.NewReplacer(`{0:`, `{"0":`, `,1:`, `,"1":`)
	for _, name := range append(captured(t, "105-*.reply"), "217-register-topic.request") {
		f, _ := load(t, name)
		if f.Code == NoTopic || name == "105-escaped.reply" {
			continue
		}
		want := quote.Replace(string(f.Body))
		route := must(ParseRoute(f.Body))
		clear(f.Body)
		equal(t, string(must(json.Marshal(route))), want)
	}
	f, _ := load(t, "105-escaped.reply")
	equal(t, must(ParseRoute(f.Body)).QueueDatas, []QueueData{{BrokerName: "仓库/a", Perm: 6, Read: 4, Write: 4}})
}

func TestOtherRealBodies(t *testing.T) {
	body := func(name string) []byte { f, _ := load(t, name); return f.Body }
	equal(t, must(ParseClusterInfo(body("106-cluster-info.reply"))), &ClusterInfo{
		Brokers: map[string]BrokerData{"broker-a": {
			Addrs: map[int64]string{0: "127.0.0.1:22210", 1: "127.0.0.1:22220"}, Name: "broker-a", Cluster: "DefaultCluster",
		}},
		Clusters: map[string][]string{"DefaultCluster": {"broker-a"}},
	})
	equal(t, must(ParseTopicList(body("206-topic-list.reply")))[12:], []string{"orders", "RMQ_SYS_ROCKSDB_TRANS_OP_HALF_TOPIC", "broker-a"})
	equal(t, must(ParseKVTable(body("103-order-table.reply"))), map[string]string{"orders": "broker-a:8"})
	version := must(ParseDataVersion(body("322-changed.request")))
	equal(t, version, DataVersion{Counter: 1, Timestamp: 1798172755443})
	equal(t, version.Append(nil), body("322-changed.request"))
}

func TestRealSignature(t *testing.T) {
	f, _ := load(t, "100-signed.request")
	equal(t, f.SignedWith("example-secret"), true)
	equal(t, f.SignedWith("another-secret"), false)
	want := f.Fields.Get("Signature")
	f.Sign("example-user", "example-secret")
	equal(t, f.Fields.Get("Signature"), want)
}
