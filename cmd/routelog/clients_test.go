package main

import (
	"testing"
	"time"

	"github.com/routelog/routelog/server/history"
)

func TestAClientThatHasHungUpIsNotPolling(t *testing.T) {
	for connections, want := range []string{"not known", "polling"} {
		if got := describeLastPoll(time.Now(), history.Client{Connections: connections}); got != want {
			t.Errorf("with %d connections, the last poll is %q, want %q", connections, got, want)
		}
	}
}
