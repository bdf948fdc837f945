package console

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
)

func ask(method, target string, header http.Header) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, target, nil)
	r.Header = header
	Handler().ServeHTTP(w, r)
	return w
}

// TestPageReachesEveryFileAndNothingElse follows each link and import from /, as a browser would.
func TestPageReachesEveryFileAndNothingElse(t *testing.T) {
	references := regexp.MustCompile(`(?m)(?:src|href)="([^"#]+)"|^import .* from '(.+)';$|url\((.+?)\)`)
	reached := map[string]bool{"/index.html": true}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		w := ask(http.MethodGet, queue[0], nil)
		if w.Code != http.StatusOK || w.Header().Get("Content-Type") == "" || w.Header().Get("Content-Security-Policy") != policy {
			t.Errorf("%s: got %d with %v", queue[0], w.Code, w.Header())
		}
		for _, m := range references.FindAllStringSubmatch(w.Body.String(), -1) {
			if next := path.Join(path.Dir(queue[0]), m[1]+m[2]+m[3]); !reached[next] {
				reached[next], queue = true, append(queue, next)
			}
		}
	}
	err := fs.WalkDir(assets, "assets", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !reached[strings.TrimPrefix(name, "assets")] {
			t.Errorf("nothing loads %s", name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnswers(t *testing.T) {
	tag := ask(http.MethodGet, "/main.js", nil).Header().Get("ETag")
	for _, c := range []struct {
		method, target, tag string
		want                int
	}{
		{http.MethodHead, "/", "", http.StatusOK},
		{http.MethodGet, "/main.js", tag, http.StatusNotModified},
		{http.MethodGet, "/dom.js", tag, http.StatusOK},
		{http.MethodGet, "/views", "", http.StatusNotFound},
		{http.MethodGet, "/../console.go", "", http.StatusNotFound},
		{http.MethodPost, "/", "", http.StatusMethodNotAllowed},
	} {
		if got := ask(c.method, c.target, http.Header{"If-None-Match": {c.tag}}).Code; got != c.want {
			t.Errorf("%s %s: got %d, want %d", c.method, c.target, got, c.want)
		}
	}
}

func TestFilterOffersEveryKindOfEvent(t *testing.T) {
	list := regexp.MustCompile(`const kinds = \[[^\]]*\]`).FindString(ask(http.MethodGet, "/views/events.js", nil).Body.String())
	for _, kind := range event.Kinds() {
		if !strings.Contains(list, "'"+string(kind)+"'") {
			t.Errorf("views/events.js does not offer %s", kind)
		}
	}
}
