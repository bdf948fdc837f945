package history_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/routelog/routelog/server/history"
)

func TestAnOlderNodesAnswerIsNoAllClear(t *testing.T) {
	old := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"seq": 3, "well": true, "findings": [], "omitted": []}`)
	}))
	defer old.Close()
	h := must(history.Dial(old.URL, history.DialOptions{Client: old.Client()}))(t)

	const want = "No problem found. Not checked: what an older release does not check."
	equal(t, "doctor", must(h.Diagnose(t.Context(), ""))(t).Headline, want)
	equal(t, "status", must(h.Status(t.Context()))(t).Headline, want)
}
