package server_test

import (
	"testing"

	st "github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// A Java client polls every 30 s, so it is not heard at once after a restart.
func TestARestartDoesNotForgetWhoAsksForALostTopic(t *testing.T) {
	s := openShop(t)
	s.Dial().Must(remoting.NewRequest(remoting.DeleteTopic, "topic", "refunds"))
	s.app.Lookup("refunds")
	s.awaitAlarms(1, "critical topic_unrouted refunds")

	s.Restart()
	st.Equal(t, diagnose(t, s.History(), "").Well, false)
	s.awaitAlarms(1, "critical topic_unrouted refunds")
}
