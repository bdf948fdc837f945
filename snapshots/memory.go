package snapshots

import "runtime/metrics"

// FitsPastTables reports whether the tables of an earlier position, and the garbage of building them, would fit under
// the process's memory limit beside what is live. Whatever a start does must ask first, or a node could hold tables
// with which it cannot start.
func FitsPastTables() bool {
	const copies = 4
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/gomemlimit:bytes"}}
	metrics.Read(samples)
	return copies*samples[0].Value.Uint64() < samples[1].Value.Uint64()
}
