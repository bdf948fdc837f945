package access

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func listInFile(t testing.TB, text string) ([]string, error) {
	path := filepath.Join(t.TempDir(), "list")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	l, err := parseList([]string{"127.0.0.9, file:" + path}, nil)
	return l.texts(), err
}

func TestAListFileReadsAsPeopleSaveIt(t *testing.T) {
	want := []string{"10.1.0.0/16", "127.0.0.9/32", "cert:Ops#1"}
	for name, text := range map[string]string{
		"clean":             "10.1.0.0/16\ncert:Ops#1\n",
		"Notepad":           "\ufeff10.1.0.0/16\r\ncert:Ops#1",
		"comments":          "# racks 1, 2\n\n10.1.0.0/16  # rack 1; 10.2.0.0/16\n\tcert:Ops#1\t#us\n",
		"a comment in GBK":  "# \xd4\xcb\xce\xac\n10.1.0.0/16\ncert:Ops#1\n",
		"a full-width line": "10.1.0.0/16，cert:Ops#1\u3000# 运维",
		"UTF-16":            "\xff\xfe" + strings.Join(strings.Split("10.1.0.0/16\r\ncert:Ops#1", ""), "\x00") + "\x00",
	} {
		if got, err := listInFile(t, text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, want)
		}
	}
}

func TestABadListFileNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"10.1.0.0/16\n\n10.1.*.*": `list: line 3, "10.1.*.*", is not a network`,
		"ops=a-secret":            `list: line 1, "ops=...", is not a network`,
		"file:other":              `list: line 1, "file:...", is not a network`,
		"cert:\xd4\xcb\xce\xac":   "list: line 1 is not UTF-8",
		"":                        "list: holds no entry",

		"127.1.0.0,255.255.0.0": "line 1 has the mask 255.255.0.0 as an address of its own: write the network as 127.1.0.0/16",
		"127.1.0.0\n0.0.0.255":  "line 2 has the mask 0.0.0.255 as an address of its own: write the network as 127.1.0.0/24",
		"127.1.0.0;255.225.0.0": "has the mask 255.225.0.0",
		"fd00::,ffff:ffff::":    "write the network as fd00::/32",
		"0.0.0.0":               "write 0.0.0.0/0",
		"::1\n; 10.0.0.5":       "line 2 begins with a semicolon",
		"cert:ops 10.0.0.5":     "put a comma between them",
		"cert:ops key:a":        "put a comma between them",
		"cert:ops\tAlice":       "has a column after cert:NAME",
		`cert:"ops"`:            "has quotes",
		"cert:CN=ops":           "give only the name after CN=",
	} {
		if _, err := listInFile(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestNetworksRefuseAMask(t *testing.T) {
	if _, err := ParseNetworks([]string{"10.3.0.0,255.255.255.0"}); err == nil || !strings.Contains(err.Error(), "10.3.0.0/24") {
		t.Errorf("got %v", err)
	}
}

func FuzzListFile(f *testing.F) {
	f.Add("10.1.0.0/16 # rack\r\ncert:ops;fd00::/8")
	f.Fuzz(func(t *testing.T, text string) {
		entries, err := listInFile(t, text)
		if err != nil {
			return
		}
		again, err := parseList(entries, nil)
		if err != nil || !slices.Equal(again.texts(), entries) {
			t.Errorf("%q reads back as %q and %v", entries, again.texts(), err)
		}
	})
}
