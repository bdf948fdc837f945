package main

import (
	"testing"
	"time"

	"github.com/routelog/routelog/server/history"
)

func TestAPeerAgreesOnlyOnceThatIsKnown(t *testing.T) {
	read := time.Now()
	harmless := history.Difference{Harmless: true}
	costly := history.Difference{}
	for _, c := range []struct {
		peer history.Peer
		want string
	}{
		{peer: history.Peer{}, want: "checking"},
		{peer: history.Peer{Checked: read, Checking: true}, want: "checking"},
		{peer: history.Peer{Checked: read, Checking: true, Differences: []history.Difference{harmless}}, want: "checking"},
		{peer: history.Peer{Checked: read, Checking: true, Differences: []history.Difference{harmless, costly}}, want: "differs"},
		{peer: history.Peer{Checked: read, Differences: []history.Difference{harmless}}, want: "differs harmlessly"},
		{peer: history.Peer{Checked: read, Error: "timed out", Differences: []history.Difference{costly}}, want: "is unreachable, and differed"},
		{peer: history.Peer{Checked: read}, want: "agrees"},
	} {
		if _, got := peerStanding(c.peer); got != c.want {
			t.Errorf("%+v is shown as %q, want %q", c.peer, got, c.want)
		}
	}
}
