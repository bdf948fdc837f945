package httpapi

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/history"
)

// request is an HTTP request with its query read.
type request struct {
	*http.Request
	at, from, to history.Position
	search       string
	filter       history.Filter // its Topic is also that of /route and /explain
	page         history.Page
	hash         event.Hash

	query url.Values // only the parameters that the path takes

	outbox *outbox
	leave  func() // gives the request's place to another
}

// parseRequest refuses a parameter that the path does not take: a misspelt filter must not pass for none.
func parseRequest(r *http.Request, known []string) (*request, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, badRequest("unreadable query: %v", err)
	}
	req := &request{Request: r, query: query}
	for name, values := range query {
		if !slices.Contains(known, name) {
			return nil, badRequest("%s has no parameter %q; it takes %s", r.URL.Path, name, cmp.Or(strings.Join(known, ", "), "none"))
		}
		if len(values) > 1 && name != "kind" {
			return nil, badRequest("parameter %s is given more than once", name)
		}
		for _, value := range values {
			if value != "" && req.set(name, value) != nil {
				return nil, badRequest("parameter %s cannot be %q", name, value)
			}
		}
	}
	return req, nil
}

// flag reads a parameter that is true or false, and false if it is left out.
func (r *request) flag(name string) (bool, error) {
	value := r.query.Get(name)
	on, err := strconv.ParseBool(cmp.Or(value, "false"))
	if err != nil {
		return false, badRequest("parameter %s cannot be %q", name, value)
	}
	return on, nil
}

func (r *request) set(name, value string) (err error) {
	switch name {
	case "at":
		r.at = history.Position(value)
	case "from":
		r.from = history.Position(value)
	case "to":
		r.to = history.Position(value)
	case "since":
		r.filter.Since = history.Position(value)
	case "until":
		r.filter.Until = history.Position(value)
	case "search":
		r.search = value
	case "topic":
		r.filter.Topic = value
	case "broker":
		r.filter.Broker = value
	case "caller":
		r.filter.Caller = value
	case "admin":
		r.filter.Admin, err = strconv.ParseBool(value)
	case "kind":
		r.filter.Kinds = append(r.filter.Kinds, value)
	case "all":
		r.filter.All, err = strconv.ParseBool(value)
	case "newest":
		r.filter.Newest, err = strconv.ParseBool(value)
	case "after":
		r.page.After = value
	case "limit":
		r.page.Limit, err = strconv.Atoi(value)
	case "hash":
		err = r.hash.UnmarshalText([]byte(value))
	}
	return err
}
