package usertext_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/routelog/routelog/server/usertext"
)

func TestLists(t *testing.T) {
	lists := []string{"\ufeffa, b c；d\r\n", " ,", "e，f\u200b;\x1a"}
	if got, want := usertext.Split(lists...), []string{"a", "b c", "d", "e", "f"}; !slices.Equal(got, want) {
		t.Errorf("Split gives %q, want %q", got, want)
	}
	if got, want := usertext.Fields(lists...), []string{"a", "b", "c", "d", "e", "f"}; !slices.Equal(got, want) {
		t.Errorf("Fields gives %q, want %q", got, want)
	}
}

func TestText(t *testing.T) {
	read := func(raw string) (string, error) {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(raw), 0o600); err != nil {
			t.Fatal(err)
		}
		return usertext.ReadText(path)
	}
	for raw, want := range map[string]string{
		"\ufeffa\r\nb\rc\x1a":  "a\nb\nc",
		"\xff\xfea\x00\n\x00":  "a\n",
		"\xfe\xff\x00a\x00\n":  "a\n",
		"# \xd6\xd0\xce\xc4\n": "# \xd6\xd0\xce\xc4\n", // GBK
	} {
		if got, err := read(raw); got != want || err != nil {
			t.Errorf("%q gives %q, %v; want %q", raw, got, err, want)
		}
	}
	if got, err := read("a\x00\n\x00"); err == nil {
		t.Errorf("UTF-16 without a mark gives %q", got)
	}
}
