package usertext_test

import (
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
	for raw, want := range map[string]string{
		"\ufeffa\r\nb\rc\x1a":  "a\nb\nc",
		"\xff\xfea\x00\n\x00":  "a\n",
		"\xfe\xff\x00a\x00\n":  "a\n",
		"# \xd6\xd0\xce\xc4\n": "# \xd6\xd0\xce\xc4\n", // GBK
	} {
		if got, err := usertext.Text([]byte(raw)); got != want || err != nil {
			t.Errorf("%q gives %q, %v; want %q", raw, got, err, want)
		}
	}
	if got, err := usertext.Text([]byte("a\x00\n\x00")); err == nil {
		t.Errorf("UTF-16 without a mark gives %q", got)
	}
}
