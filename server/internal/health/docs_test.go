package health_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/internal/health"
)

func TestTheManualListsTheCatalog(t *testing.T) {
	const page = "../../../docs/findings.md"
	const marker = "<!-- The rest is written from the catalog: go test ./server/internal/health -rewrite -->\n"
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	introduction, _, _ := strings.Cut(string(text), marker)

	var list strings.Builder
	for _, entry := range health.Catalog {
		if entry.Heading != "" {
			fmt.Fprintf(&list, "\n## %s\n\n| Code | Severity | Meaning |\n|---|---|---|\n", entry.Heading)
		}
		var severities []string
		for _, severity := range entry.Severities {
			severities = append(severities, string(severity))
		}
		fmt.Fprintf(&list, "| `%s` | %s | %s |\n", entry.Code, strings.Join(severities, ", "), entry.Meaning)
	}
	wantFile(t, page, introduction+marker+list.String())
}
