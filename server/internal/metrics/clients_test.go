package metrics

import (
	"fmt"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/internal/lookups"
)

func TestCallersCannotMakeUpLabels(t *testing.T) {
	versions := []lookups.VersionCount{{Language: "JAVA", Version: "5.5.0", Count: 7}}
	for i := range int32(1000) {
		versions = append(versions,
			lookups.VersionCount{Language: fmt.Sprint("\xff", i), Version: "5.5.0", Count: 1},
			lookups.VersionCount{Language: "JAVA", Version: lookups.VersionName(1000 + i), Count: 1})
	}
	for i := range int32(150) {
		versions = append(versions, lookups.VersionCount{Language: "GO", Version: lookups.VersionName(300 + i), Count: 1})
	}
	text := collect(t, func(s scrape) { s.clients(versions) })
	if n := strings.Count(text, "\nroutelog_clients{"); n != MaxClientKinds+1 {
		t.Errorf("there are %d series", n)
	}
	for _, want := range []string{
		`{language="JAVA",version="5.5.0"} 7`,
		`{language="JAVA",version="other"} 1000`,
		`{language="OTHER",version="5.5.0"} 1000`,
		`{language="OTHER",version="other"} 53`,
	} {
		if !strings.Contains(text, want+"\n") {
			t.Errorf("there is no %s", want)
		}
	}
}
