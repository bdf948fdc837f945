package server_test

import (
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	st "github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// The node does not read the topics of a body that it knows. No answer may show that.
func TestARepeatedBodyStillRestoresItsTopics(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	broker, admin := n.Dial(), n.Dial()
	for _, undo := range []*remoting.Frame{
		remoting.NewRequest(remoting.DeleteTopic, "topic", "T"),
		masterA.Unregister(),
	} {
		for range 3 {
			broker.Register(masterA, 1, "T", "U")
		}
		admin.Must(undo)
		broker.Register(masterA, 1, "T", "U")
		admin.WantRoute("T", "a q4 p6 0=127.0.1.1")
	}

	broker.Register(masterA, 1, "T", "V")
	admin.WantRoute("V", "a q4 p6 0=127.0.1.1")
	for _, e := range logged[*event.Registered](&n.Endpoint) {
		st.Equal(t, e.Named, 2)
	}
}
