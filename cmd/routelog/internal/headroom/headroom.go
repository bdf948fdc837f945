// Package headroom sets how much garbage the process may gather between two collections.
//
// Go's default is as much as is live, stacks included. That collects every few large registrations on
// a small node, and doubles the cost of each connection on a crowded one. And Go knows nothing of the
// system's limit on the process, so garbage alone could end a node whose tables fit.
package headroom

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The headroom is the largest of these three.
const (
	leastBytes   = 16 << 20
	leastPercent = 10 // of what is live
	// A collection visits every topic, so with many topics collections must be further apart.
	bytesPerTopic = 1 << 10
)

// The runtime scales its smallest heap, 4 MiB, by the same percentage.
const mostPercent = 100 * leastBytes / (4 << 20)

// Keep adjusts the collector after each collection from now on, unless GOGC or GOMEMLIMIT says otherwise.
// topics counts the node's topics, and must not block.
func Keep(topics func() int) {
	if os.Getenv("GOGC") == "" {
		adjustAfterCollection(topics)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		stayUnderCeiling(struct{}{})
	}
}

// stayUnderCeiling has the collector work harder as the process nears the system's limit. It runs again after each
// collection.
func stayUnderCeiling(struct{}) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	most := ceiling(int64(samples[0].Value.Uint64()))
	if most == math.MaxInt64 {
		return
	}
	// The spare part is for a large allocation, gaps in the heap, and new threads.
	most -= min(most/3, leastBytes*2+most/8)
	// Below what is live, the collector would run without a break and gain nothing.
	debug.SetMemoryLimit(max(most, int64(samples[1].Value.Uint64())+leastBytes))
	runtime.AddCleanup(new(*byte), stayUnderCeiling, struct{}{})
}

// adjustAfterCollection leaves an object for the next collection to find. A pointer keeps it from sharing
// a tiny block.
func adjustAfterCollection(topics func() int) { runtime.AddCleanup(new(*byte), adjust, topics) }

func adjust(topics func() int) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"},
		{Name: "/gc/scan/globals:bytes"}}
	metrics.Read(samples)
	live := uint64(1)
	for _, s := range samples {
		live += s.Value.Uint64()
	}

	forTopics := min(uint64(topics())*bytesPerTopic, live) // never more than Go's default
	percent := 100 * max(leastBytes, forTopics) / live
	debug.SetGCPercent(int(min(max(percent, leastPercent), mostPercent)))
	adjustAfterCollection(topics)
}
