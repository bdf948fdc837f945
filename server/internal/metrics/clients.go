package metrics

import (
	"slices"
	"strings"

	"github.com/routelog/routelog/server/internal/lookups"
)

// MaxClientKinds is how many pairs of language and version get a series of their own.
const MaxClientKinds = 100

// Callers choose their language and version. Only real ones become labels, so that none can keep making new series.
var clientLanguages = []string{"JAVA", "GO", "CPP", "DOTNET", "PYTHON", "NODE_JS", "RUST", "PHP", "RUBY", "ERLANG",
	"HTTP", "OMS"}

// clients takes the commonest first.
func (s scrape) clients(versions []lookups.VersionCount) {
	type kind struct{ language, version string }
	rest := kind{language: "OTHER", version: "other"}
	counts := map[kind]int{rest: 0}
	for _, v := range versions {
		k := kind{language: v.Language, version: v.Version}
		if !slices.Contains(clientLanguages, k.language) {
			k.language = rest.language
		}
		if strings.HasPrefix(k.version, "#") { // the number of no release
			k.version = rest.version
		}
		if _, known := counts[k]; !known && len(counts) > MaxClientKinds {
			k = rest
		}
		counts[k] += v.Count
	}
	for k, count := range counts {
		s.gauge("routelog_clients", "Connected clients that poll this node, by the language and version that they give.",
			float64(count), label{"language", k.language}, label{"version", k.version})
	}
}
