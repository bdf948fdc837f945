package fleet

import (
	"github.com/routelog/routelog/server/internal/drainwire"
	"github.com/routelog/routelog/server/internal/nodeaddr"
)

// Limits and values of a drain.
const (
	MaxReason   = drainwire.MaxReason
	MaxBy       = drainwire.MaxBy
	MaxTopics   = drainwire.MaxTopics
	StockPoll   = drainwire.StockPoll
	FixedRoute  = drainwire.FixedRoute
	BehindProxy = drainwire.BehindProxy
)

// The nodes behind a name.
type (
	Target = nodeaddr.Node
	Finder = nodeaddr.Finder
)

// NameServerID tells NameServers apart.
var NameServerID = nodeaddr.NameServerID
