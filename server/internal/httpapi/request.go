package httpapi

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/routelog/routelog/server/internal/query"
)

// request is an HTTP request with its query read.
type request struct {
	*http.Request
	query.Params

	outbox *outbox
	leave  func() // gives the request's place to another
}

// parseRequest refuses a parameter that the path does not take: a misspelt filter must not pass for none.
func parseRequest(r *http.Request, known []string) (*request, error) {
	given, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, badRequest("unreadable query: %v", err)
	}
	req := &request{Request: r}
	for name, values := range given {
		if !slices.Contains(known, name) {
			return nil, badRequest("%s has no parameter %q; it takes %s",
				r.URL.Path, name, cmp.Or(strings.Join(known, ", "), "none"))
		}
		if len(values) > 1 && name != "kind" {
			return nil, badRequest("parameter %s is given more than once", name)
		}
		if err := req.Set(name, values); err != nil {
			return nil, err
		}
	}
	return req, nil
}
