package load_test

import (
	"testing"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
	"github.com/routelog/routelog/server"
)

func TestAgentsLearnOfARackWithoutPolling(t *testing.T) {
	const clients, topics = 20, 5
	config := server.Config{Listen: "127.0.0.1:0", DataDir: t.TempDir(), NATS: server.NATSConfig{Off: true}}
	s, err := server.Start(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	c := registered(t, s.Info().Addr, load.Shape{Groups: 4, Topics: 40, Mix: load.Unlike})
	applications, err := c.Applications(t.Context(), clients, topics)
	must(t, err)
	agents, err := applications.Run(t.Context(), c, true)
	must(t, err)
	agents.Quiet.Store(true)

	got, err := agents.Fail(t.Context(), c.Rack(2))
	must(t, err)
	if got.Changed != clients*topics || len(got.Lookups) < got.Changed {
		t.Errorf("%d routes changed, and %d were looked up", got.Changed, len(got.Lookups))
	}
	if got.Told <= 0 || got.Told > got.LookedUp {
		t.Errorf("all were told after %v, and had their routes after %v", got.Told, got.LookedUp)
	}
}
