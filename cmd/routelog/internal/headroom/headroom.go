// Package headroom sets how much garbage the process may gather between two collections.
//
// Go's default is as much as is live, stacks included. That collects every few large registrations on
// a small node, and doubles the cost of each connection on a crowded one.
package headroom

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The headroom is this many bytes, or this share of what is live if that is more.
const (
	leastBytes   = 16 << 20
	leastPercent = 10
	// The runtime scales its smallest heap, 4 MiB, by the same percentage.
	mostPercent = 100 * leastBytes / (4 << 20)
)

// Keep adjusts the collector after each collection from now on, unless GOGC is set.
func Keep() {
	if os.Getenv("GOGC") == "" {
		arm()
	}
}

// arm leaves an object for the next collection to find. A pointer keeps it from sharing a tiny block.
func arm() { runtime.AddCleanup(new(*byte), adjust, struct{}{}) }

func adjust(struct{}) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(samples)
	live := uint64(1)
	for _, s := range samples {
		live += s.Value.Uint64()
	}
	debug.SetGCPercent(int(min(max(100*leastBytes/live, leastPercent), mostPercent)))
	arm()
}
