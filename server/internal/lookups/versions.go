package lookups

import (
	"cmp"
	"fmt"
	"slices"
)

// VersionName writes the version of a request as people do, such as 5.5.0. RocketMQ numbers its releases from
// 4.0.0 to 5.9.9 in steps of two, each after its own snapshot. A number that it does not use is written as #N.
func VersionName(version int32) string {
	const (
		snapshot400 = 212
		release599  = 611
	)
	switch {
	case version <= 0 || version > release599:
		return fmt.Sprintf("#%d", version)
	case version < snapshot400:
		return "3.x"
	}
	digits := 400 + (version-snapshot400)/2
	name := fmt.Sprintf("%d.%d.%d", digits/100, digits/10%10, digits%10)
	if version%2 == 0 {
		return name + "-SNAPSHOT"
	}
	return name
}

// VersionCount is how many connected clients have one language and version. Callers choose both.
type VersionCount struct {
	Language, Version string
	Count             int
}

// Versions counts the connected clients that have polled lately, the commonest first. It reads only memory.
func (r *Recorder) Versions() []VersionCount {
	if r == nil {
		return nil
	}
	type release struct {
		language string
		version  int32
	}
	counts := map[release]int{}
	for _, c := range r.allClients() {
		c.mu.Lock()
		if c.connections > 0 && len(c.polls) > 0 {
			counts[release{language: c.key.Language, version: c.key.Version}]++
		}
		c.mu.Unlock()
	}

	var list []VersionCount
	for release, count := range counts {
		list = append(list, VersionCount{Language: release.language, Version: VersionName(release.version), Count: count})
	}
	slices.SortFunc(list, func(a, b VersionCount) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Language, b.Language), cmp.Compare(a.Version, b.Version))
	})
	return list
}
