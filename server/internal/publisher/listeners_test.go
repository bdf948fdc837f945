package publisher_test

import (
	"fmt"
	"testing"

	"github.com/routelog/routelog/server/feed"
	. "github.com/routelog/routelog/server/internal/e2e/feedtest"
	"github.com/routelog/routelog/server/internal/publisher"
	"github.com/routelog/routelog/server/internal/servertest"
)

func TestEveryFormOfSubscriptionHearsItsRoute(t *testing.T) {
	t.Parallel()
	for _, others := range []int{0, 1100} {
		n := StartNode(t, publisher.Config{})
		crowd, _ := Connect(t, n.URL())
		for i := range others {
			_, err := crowd.SubscribeSync(fmt.Sprint("routelog.n1.route.other", i))
			servertest.Check(t, err)
		}
		servertest.Check(t, crowd.Flush())

		subjects := []string{"routelog.n1.route.a=2Eb", "*.*.*.a=2Eb", "routelog.*.route.*", "routelog.n1.route.>", ">"}
		for i, subject := range subjects {
			sub := Subscribe(t, n.URL(), subject)
			n.Register(fmt.Sprint("broker", i), "a.b", "z")
			_, first := Next[feed.Update](t, sub)
			servertest.Equal(t, first, "routelog.n1.route.a=2Eb")
			n.Settle()
			servertest.Check(t, sub.Unsubscribe())
		}
	}
}
