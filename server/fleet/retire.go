package fleet

import (
	"context"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/remoting"
)

// Retired is the outcome of a Retire that a node took.
const Retired Outcome = "retired"

// Retire tells every node that it can that the brokers of a name which have gone will not return.
func Retire(ctx context.Context, o Order) *OrderReport {
	nodes := o.nodes()
	defer closeAll(nodes)

	// Each node lost the broker at a slightly different time, and this time is after them all.
	until := time.Now().UTC().Add(time.Second).Format(time.RFC3339Nano)
	put := remoting.NewRequest(remoting.PutKV, "namespace", projections.RetiredNamespace, "key", o.Broker, "value", until)
	eachUnsettled(nodes, func(n *node) {
		if _, err := n.do(ctx, put); err != nil {
			n.settleError(err)
			return
		}
		n.settle(Retired, "")
	})
	return o.report(nodes)
}
