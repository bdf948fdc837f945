// Package openfiles divides the process's limit on open files among the parts of a node. A part that
// keeps to its share cannot stop the recording, or lock callers out of another port.
package openfiles

import "math"

// The most that each part gets, however high the limit is.
const (
	maxReserve = 256
	maxFeed    = 1024
	maxHTTP    = 256
	maxProbes  = 20_000
)

// httpPorts counts --http and --metrics-listen.
const httpPorts = 2

// Shares says how many connections each port may hold at once. What is left of the limit is reserved
// for the data directory, the listeners and the connections that the node opens itself.
type Shares struct {
	Limit      int // the whole limit; math.MaxInt32 where there is none
	NameServer int // brokers and clients
	Feed       int // subscribers of the embedded NATS server
	HTTP       int // on each HTTP port
}

// Probes is how many of the NameServer port's connections go to probes instead, if failover is on.
func (s Shares) Probes() int { return min(s.NameServer/4, maxProbes) }

// Current divides the limit that the process has now.
func Current() Shares { return divide(int(min(limit(), math.MaxInt32))) }

func divide(limit int) Shares {
	reserve := min(limit/4, maxReserve)
	feed := min(limit/16, maxFeed)
	http := min(limit/32, maxHTTP)
	return Shares{
		Limit:      limit,
		NameServer: limit - reserve - feed - httpPorts*http,
		Feed:       feed,
		HTTP:       http,
	}
}
