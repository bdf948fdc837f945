// Package docs_test checks the manual and the READMEs.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/routelog/routelog/eventlog/event"
)

const root = ".."

func readPage(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var (
	codeBlock    = regexp.MustCompile("(?s)```.*?```")
	shellComment = regexp.MustCompile(`(?m) +#.*$`)
	codeSpan     = regexp.MustCompile("`[^`]+`")
	figure       = regexp.MustCompile(`\d+([.,]\d+)*`)
	link         = regexp.MustCompile(`\]\(([^)]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
)

// facts is what a translation must keep of one paragraph, list item or table row.
type facts struct{ Code, Figures, Links []string }

func factsOf(page string) (commands string, parts []facts) {
	commands = shellComment.ReplaceAllString(strings.Join(codeBlock.FindAllString(page, -1), "\n"), "")
	_, page, _ = strings.Cut(page, ".md)") // the link to the other language
	for _, part := range regexp.MustCompile(`\n[\n|-]`).Split(page, -1) {
		sorted := func(pattern *regexp.Regexp) []string {
			return slices.Sorted(slices.Values(pattern.FindAllString(part, -1)))
		}
		f := facts{Figures: sorted(figure), Links: sorted(link)}
		if !strings.HasPrefix(part, "```") {
			f.Code = sorted(codeSpan)
		}
		parts = append(parts, f)
	}
	return commands, parts
}

func TestTheReadmesHaveTheSameCommandsAndFigures(t *testing.T) {
	commands, parts := factsOf(readPage(t, "README.md"))
	chineseCommands, chineseParts := factsOf(readPage(t, "README.zh-CN.md"))
	if !strings.Contains(commands, "routelog serve") || len(parts) < 20 {
		t.Fatalf("found only %d parts, and these commands:\n%s", len(parts), commands)
	}
	if diff := cmp.Diff(commands, chineseCommands) + cmp.Diff(parts, chineseParts); diff != "" {
		t.Errorf("(-README.md +README.zh-CN.md):\n%s", diff)
	}
}

func TestEveryPageIsListedAndEveryLinkLeadsSomewhere(t *testing.T) {
	pages := []string{"README.md", "README.zh-CN.md"}
	manual, err := filepath.Glob(filepath.Join(root, "docs/*.md"))
	if err != nil || len(manual) == 0 {
		t.Fatalf("no manual: %v", err)
	}
	for _, path := range manual {
		page := "docs/" + filepath.Base(path)
		pages = append(pages, page)
		if !strings.Contains(readPage(t, "README.md"), "]("+page+") |") {
			t.Errorf("the README's table lacks %s", page)
		}
	}

	for _, page := range pages {
		text := codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(readPage(t, page), ""), "")
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			if !strings.HasPrefix(match[1], "https://") && !leadsSomewhere(page, match[1]) {
				t.Errorf("%s links to %s, which is not there", page, match[1])
			}
		}
	}
}

func leadsSomewhere(page, target string) bool {
	file, anchor, hasAnchor := strings.Cut(target, "#")
	path := filepath.Join(root, page)
	if file != "" {
		path = filepath.Join(filepath.Dir(path), file)
	}
	if !hasAnchor {
		_, err := os.Stat(path)
		return err == nil
	}
	text, _ := os.ReadFile(path) // a missing file has no heading
	return slices.ContainsFunc(heading.FindAllStringSubmatch(string(text), -1), func(match []string) bool {
		return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor
	})
}

func TestTheManualListsEveryKind(t *testing.T) {
	pages, err := filepath.Glob("*.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range event.Kinds() {
		lists := func(page string) bool { return strings.Contains(readPage(t, "docs/"+page), "`"+string(kind)+"`") }
		if !slices.ContainsFunc(pages, lists) {
			t.Errorf("no page lists %s", kind)
		}
	}
}
