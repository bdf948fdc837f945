package lookups

// What callers can make a node remember. No record is ever evicted for another: what does not fit is counted.
const (
	maxTopicsOfClient = 4096
	// maxUnroutedOfClient bounds those of a client's topics that it was last told have no route.
	maxUnroutedOfClient = 256
	// maxIdleOfHost is how many clients that have hung up a host may have, and still get a new one.
	maxIdleOfHost = 64
	// maxMissesOfHost bounds a host's runs of misses. Routine misses have as many again.
	maxMissesOfHost = 100
	// maxText bounds the bytes of a caller's own words, and of the name of a topic that has no route.
	maxText = 255
)

// quota shares a limit among hosts. A host may take any amount until the node is crowded, because one
// address may hide a whole network. What is left then goes to the hosts that have little.
type quota struct{ crowded, most, share int64 }

var (
	clientQuota = quota{crowded: 20_000, most: 40_000, share: 16}
	pollQuota   = quota{crowded: 750_000, most: 1_500_000, share: maxTopicsOfClient}
	missQuota   = quota{crowded: 50_000, most: 100_000, share: 4}
)

func (q quota) admits(ofNode, ofHost int64) bool {
	return ofNode < q.crowded || ofNode < q.most && ofHost < q.share
}
