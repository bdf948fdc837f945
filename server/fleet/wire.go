package fleet

import (
	"github.com/routelog/routelog/server/internal/drainwire"
)

// Limits and values of a drain.
const (
	MaxTopics   = drainwire.MaxTopics
	StockPoll   = drainwire.StockPoll
	FixedRoute  = drainwire.FixedRoute
	BehindProxy = drainwire.BehindProxy
)
