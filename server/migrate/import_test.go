package migrate

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/snapshots"
)

const sampleKV = `{"configTable":{"ORDER_TOPIC_CONFIG":{},"apps":{"订单":"a:4;b:4","quote":"\"<\\\n","blank":""}}}`

var sampleNamespaces = []event.Namespace{
	{Name: "ORDER_TOPIC_CONFIG"},
	{Name: "apps", Pairs: []event.Pair{{Key: "blank"}, {Key: "quote", Value: "\"<\\\n"}, {Key: "订单", Value: "a:4;b:4"}}},
}

var discard = slog.New(slog.DiscardHandler)

// imported runs an import that must succeed, and returns the tables and the position after it.
func imported(t *testing.T, dir, dataDir string) (*event.Tables, uint64) {
	t.Helper()
	if _, err := Import(dir, dataDir, discard); err != nil {
		t.Fatal(err)
	}
	store, err := snapshots.OpenReadOnly(dataDir)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	return store.Head().State.Tables(), store.Head().Position.Seq
}

func TestImportThenExportLosesNothing(t *testing.T) {
	dir := writeDir(t, map[string]string{kvFile: sampleKV, settingsFile: clean})
	dataDir := filepath.Join(t.TempDir(), "new")
	tables, seq := imported(t, dir, dataDir)
	if diff := cmp.Diff(sampleNamespaces, tables.Namespaces, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
	if s := tables.Switches; !s.OrderMessageEnable || s.EnableTopicList || s.WaitSecondsForService != 7 {
		t.Errorf("switches are %+v", s)
	}
	if _, again := imported(t, dir, dataDir); again != seq {
		t.Errorf("importing again moved the log from %d to %d", seq, again)
	}

	out := filepath.Join(t.TempDir(), "导出")
	if _, err := Export(tables, out); err != nil {
		t.Fatal(err)
	}
	if back, _ := imported(t, out, t.TempDir()); !cmp.Equal(tables, back) {
		t.Error(cmp.Diff(tables, back))
	}
}

func TestImportKeepsWhatTheFilesDoNotName(t *testing.T) {
	dataDir := t.TempDir()
	imported(t, writeDir(t, map[string]string{kvFile: `{"configTable":{"n":{"a":"1","b":"2"}}}`, settingsFile: "orderMessageEnable=true"}), dataDir)
	imported(t, writeDir(t, map[string]string{settingsFile: "supportActingMaster=true"}), dataDir)
	tables, _ := imported(t, writeDir(t, map[string]string{kvFile: `{"configTable":{"n":{"a":null,"b":3.0,"c":true},"gone":null}}`}), dataDir)
	want := []event.Namespace{{Name: "n", Pairs: []event.Pair{{Key: "a", Value: "1"}, {Key: "b", Value: "3.0"}, {Key: "c", Value: "true"}}}}
	if !cmp.Equal(want, tables.Namespaces) || !tables.Switches.OrderMessageEnable || !tables.Switches.SupportActingMaster {
		t.Errorf("got %+v and %+v", tables.Namespaces, tables.Switches)
	}
}

func TestKVSavedOnWindows(t *testing.T) {
	for _, text := range []string{"\ufeff" + sampleKV + "\r\n", encode(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), sampleKV)} {
		got, err := readFiles(writeDir(t, map[string]string{kvFile: text}))
		if err != nil || !cmp.Equal(sampleNamespaces, got.namespaces) {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
}

func TestImportFindsTheFilesThatApacheUses(t *testing.T) {
	const ordered = "orderMessageEnable=true\n"
	elsewhere := filepath.Join(writeDir(t, map[string]string{"kv": sampleKV}), "kv")
	tests := map[string]struct {
		files          map[string]string
		path           string
		keys, switches int
		note           string
	}{
		"namesrv.conf": {files: map[string]string{confFile: ordered, kvFile: sampleKV}, keys: 3, switches: 1},
		"both settings files": {
			files: map[string]string{settingsFile: "", confFile: ordered, kvFile: sampleKV}, keys: 3, note: "namesrv.conf was not read",
		},
		"a name that Notepad changed": {
			files: map[string]string{settingsFile + ".txt": ordered, kvFile: sampleKV, kvFile + ".bak": ""}, keys: 3, note: ".txt was not read",
		},
		"an absolute kvConfigPath": {files: map[string]string{settingsFile: "kvConfigPath=" + filepath.ToSlash(elsewhere)}, keys: 3},
		"a relative kvConfigPath":  {files: map[string]string{confFile: "kvConfigPath=a/kv.json", "a/kv.json": sampleKV}, keys: 3},
		"a copied directory":       {files: map[string]string{confFile: "kvConfigPath=gone/kv.json", kvFile: sampleKV}, keys: 3},
		"a kvConfigPath with no file": {
			files: map[string]string{confFile: `kvConfigPath=C:\users\mq\kv.json`}, note: `kvConfigPath=C:\users\mq\kv.json, and there is no file`,
		},
		"a settings file, beside a stale KV file": {
			files: map[string]string{"ns1": ordered + "kvConfigPath=kv.json", "kv.json": sampleKV, kvFile: `{"configTable":{}}`},
			path:  "ns1", keys: 3, switches: 1,
		},
		"a KV file": {files: map[string]string{kvFile + ".bak": sampleKV, confFile: ordered}, path: kvFile + ".bak", keys: 3},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			files, err := readFiles(filepath.Join(writeDir(t, test.files), test.path))
			if err != nil {
				t.Fatal(err)
			}
			got := files.summary
			notes := strings.Join(got.Notes, "\n")
			if got.Keys != test.keys || len(got.Switches) != test.switches || !strings.Contains(notes, test.note) || test.note == "" && notes != "" {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestBadFileImportsNothing(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"has no kvConfig.json, namesrv.properties or": {"other": ""},
		"which kvConfigPath names":                    {kvFile: sampleKV, "kv.json": `{"configTable":{}}`, confFile: "kvConfigPath=kv.json"},
		"namesrv.properties:1: listenPort":            {kvFile: sampleKV, settingsFile: "listenPort=x"},
		"kvConfig.json is empty":                      {kvFile: "\n", settingsFile: clean},
		"kvConfig.json:1:30: not JSON":                {kvFile: sampleKV[:30]},
		"kvConfig.json:2:14: not JSON":                {kvFile: "{\"configTable\":\r\n{\"n\":{\"订\":\"\",}}}"},
		"kvConfig.json:1:21: unexpected array":        {kvFile: `{"configTable":{"n":[]}}`},
		"kvConfig.json has no configTable":            {kvFile: `{"table":{"k":"v"}}`},
		`key "z" in namespace "n" must be a string`:   {kvFile: `{"configTable":{"n":{"a":"1","z":{}}}}`},
		"kvConfig.json:2: not UTF-8":                  {kvFile: "{\"configTable\":\n{\"\xb6\xa9\":{}}}"},
	} {
		dataDir := filepath.Join(t.TempDir(), "data")
		if _, err := Import(writeDir(t, files), dataDir, discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if _, err := os.Stat(dataDir); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: the data directory was created", want)
		}
	}
}

func TestImportOverTheKVLimitIsRefusedWhole(t *testing.T) {
	value := strings.Repeat("v", 1<<20)
	large := event.Namespace{Name: "n"}
	for i := range 64 {
		large.Pairs = append(large.Pairs, event.Pair{Key: strconv.Itoa(i), Value: value})
	}
	events, _, err := decide(projections.Restore(new(event.Tables)), &apacheFiles{namespaces: []event.Namespace{large}})
	if len(events) > 0 || err == nil || !strings.Contains(err.Error(), "size limit") {
		t.Errorf("got %d events and %v", len(events), err)
	}
}

func TestExportOverwritesNothing(t *testing.T) {
	for _, name := range []string{kvFile, settingsFile} {
		dir := writeDir(t, map[string]string{name: "mine"})
		if _, err := Export(new(event.Tables), dir); err == nil || !strings.Contains(err.Error(), name+" exists") {
			t.Errorf("exporting over %s gave %v", name, err)
		}
		left, _ := os.ReadDir(dir)
		if text, _ := os.ReadFile(filepath.Join(dir, name)); len(left) != 1 || string(text) != "mine" {
			t.Errorf("exporting over %s left %v, and %q in it", name, left, text)
		}
	}
}

func FuzzKV(f *testing.F) {
	f.Add(sampleKV)
	f.Add(`{"configTable":{"n":{"a":null,"b":1e3},"m":null}}`)
	f.Fuzz(func(t *testing.T, text string) {
		namespaces, err := parseKV("f", text)
		if err != nil {
			return
		}
		encoded, err := encodeKV(namespaces)
		if err != nil {
			t.Fatal(err)
		}
		if back, err := parseKV("f", string(encoded)); err != nil || !cmp.Equal(namespaces, back) {
			t.Errorf("%+v came back as %+v, %v", namespaces, back, err)
		}
	})
}
