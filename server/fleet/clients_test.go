package fleet

import (
	"context"
	"testing"
	"time"

	"github.com/routelog/routelog/server/history"
)

// oneClient is a node that knows one client.
type oneClient struct {
	history.History
	client history.Client
}

func (h oneClient) Clients(_ context.Context, query history.ClientQuery) (*history.Clients, error) {
	if query.Stale && h.client.StaleSince.IsZero() {
		return new(history.Clients), nil
	}
	return &history.Clients{Clients: []history.Client{h.client}}, nil
}

func TestAGoClientThatAnotherNodeRefreshedIsNotStale(t *testing.T) {
	changed := time.Unix(1000, 0)
	for _, c := range []struct {
		language  string
		otherPoll time.Duration // after the change
		stale     int
	}{
		{language: "GO", otherPoll: time.Second, stale: 0},
		{language: "GO", otherPoll: -time.Second, stale: 1},
		{language: "JAVA", otherPoll: time.Second, stale: 1}, // that is another process on the host
	} {
		caller := history.Caller{Host: "127.0.0.1", Language: c.language}
		nodes := Fleet{
			{Name: "1", History: oneClient{client: history.Client{Caller: caller, Connections: 1, StaleSince: changed}}},
			{Name: "2", History: oneClient{client: history.Client{Caller: caller, Connections: 1, LastPoll: changed.Add(c.otherPoll)}}},
		}
		got, err := nodes.Clients(t.Context(), history.ClientQuery{Stale: true})
		if err != nil || len(got.Clients) != c.stale {
			t.Errorf("%+v: the stale clients are %+v, %v", c, got, err)
		}
	}
}
