package query

import (
	"errors"
	"net/url"
	"reflect"
	"testing"
	"time"
)

func TestParamsCrossAQueryString(t *testing.T) {
	sent := Params{
		Filter: Filter{Since: "2026-12-25 10:00", Topic: " a,b&c", Kinds: []string{"perm", "kv.put"}, All: true},
		Page:   Page{Limit: 3},
		At:     "15m",
	}
	text, err := sent.Encode(shanghai)
	const want = "all=true&at=15m&kind=perm&kind=kv.put&limit=3&since=2026-12-25T10%3A00%2B08%3A00&topic=+a%2Cb%26c"
	if err != nil || text != want {
		t.Fatalf("got %s, %v", text, err)
	}
	var got Params
	values, _ := url.ParseQuery(text + "&stale=")
	for name := range values {
		if err := got.Set(name, values[name]); err != nil {
			t.Fatal(err)
		}
	}
	sent.Since = "2026-12-25T10:00+08:00"
	if !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, want %+v", got, sent)
	}
	if err := got.Set("limit", []string{"many"}); err == nil || err.Error() != `parameter limit cannot be "many"` {
		t.Errorf("got %v", err)
	}
}

// A server in UTC would take the time, and mean another moment.
func TestARepeatedHourIsNotSent(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	if text, err := (Params{At: "2026-10-25 02:30"}).Encode(shanghai.In(berlin)); !errors.Is(err, ErrInvalid) {
		t.Errorf("got %s, %v", text, err)
	}
}
