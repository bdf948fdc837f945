package openfiles

import "testing"

func TestSharesLeaveAReserve(t *testing.T) {
	for _, want := range []Shares{
		{Limit: 400, NameServer: 251, Feed: 25, HTTP: 12},
		{Limit: 1024, NameServer: 640, Feed: 64, HTTP: 32},
		{Limit: 18_176, NameServer: 16_384, Feed: 1024, HTTP: 256}, // the least at which no default is lowered
	} {
		if got := divide(want.Limit); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
