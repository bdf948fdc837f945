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
			fmt.Fprintf(&list, "\n## %s\n", entry.Heading)
		}
		var severities []string
		for _, severity := range entry.Severities {
			severities = append(severities, string(severity))
		}
		fmt.Fprintf(&list, "\n### `%s`\n\n%s\n\n", entry.Code, entry.Meaning)
		fmt.Fprintf(&list, "- Severity: %s.\n- Cost: %s\n- Remedy: %s\n", strings.Join(severities, " or "), entry.Cost, entry.Remedy)
		for _, command := range entry.Commands {
			fmt.Fprintf(&list, "  `%s`\n", command)
		}
		if len(entry.Cases) > 0 {
			fmt.Fprint(&list, "\n| Cause | Remedy |\n|---|---|\n")
		}
		for _, c := range entry.Cases {
			fmt.Fprintf(&list, "| %s | %s |\n", c.Clause, c.Remedy)
		}
	}
	wantFile(t, page, introduction+marker+list.String())
}
