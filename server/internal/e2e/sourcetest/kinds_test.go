package sourcetest

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
)

const root = "../../../.."

// payloadTypes returns the name of each kind's payload type.
func payloadTypes(t *testing.T) []string {
	var names []string
	for _, kind := range event.Kinds() {
		var e event.Event
		if err := json.Unmarshal(fmt.Appendf(nil, `{"kind":%q,"data":{}}`, kind), &e); err != nil {
			t.Fatal(err)
		}
		names = append(names, reflect.TypeOf(e.Data).Elem().Name())
	}
	return names
}

// kindConstants returns the name of each kind's constant.
func kindConstants(t *testing.T) []string {
	file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, "eventlog/event/kind.go"), nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for node := range ast.Preorder(file) {
		spec, ok := node.(*ast.ValueSpec)
		if !ok || len(spec.Values) != 1 {
			continue
		}
		if literal, ok := spec.Values[0].(*ast.BasicLit); ok {
			text, _ := strconv.Unquote(literal.Value)
			if slices.Contains(event.Kinds(), event.Kind(text)) {
				names = append(names, spec.Names[0].Name)
			}
		}
	}
	if len(names) != len(event.Kinds()) {
		t.Fatalf("found the constants %v for the kinds %v", names, event.Kinds())
	}
	return names
}

// eventName returns the name that an expression takes from package event, or "".
func eventName(expr ast.Expr, insideEvent bool) string {
	switch e := expr.(type) {
	case *ast.StarExpr:
		return eventName(e.X, insideEvent)
	case *ast.SelectorExpr:
		if pkg, ok := e.X.(*ast.Ident); ok && pkg.Name == "event" {
			return e.Sel.Name
		}
	case *ast.Ident:
		if insideEvent {
			return e.Name
		}
	}
	return ""
}

// partialSwitches describes each switch of a file that has a case for some of the names and not for all.
func partialSwitches(files *token.FileSet, file *ast.File, names []string) (problems []string) {
	for node := range ast.Preorder(file) {
		body, ok := node.(*ast.BlockStmt)
		if !ok {
			continue
		}
		missing := slices.Clone(names)
		for _, statement := range body.List {
			clause, ok := statement.(*ast.CaseClause)
			if !ok {
				break
			}
			for _, expr := range clause.List {
				handled := eventName(expr, file.Name.Name == "event")
				missing = slices.DeleteFunc(missing, func(name string) bool { return name == handled })
			}
		}
		if len(missing) > 0 && len(missing) < len(names) {
			problems = append(problems, fmt.Sprintf("%s: no case for %s", files.Position(body.Pos()), strings.Join(missing, ", ")))
		}
	}
	return problems
}

// A new kind of event must be thought about in each place that tells kinds apart. A default does not count.
func TestEverySwitchOnEventsNamesEveryKind(t *testing.T) {
	types, constants := payloadTypes(t), kindConstants(t)
	files := token.NewFileSet()
	switchesOnAll := 0
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, names := range [][]string{types, constants} {
			for _, problem := range partialSwitches(files, file, names) {
				t.Error(problem)
			}
		}
		switchesOnAll += len(partialSwitches(files, file, append(slices.Clone(types), "Invented")))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if switchesOnAll < 5 {
		t.Errorf("a new kind would fail in only %d places", switchesOnAll)
	}
}

func TestTheManualListsEveryKind(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(root, "docs/architecture.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range event.Kinds() {
		if !strings.Contains(string(page), "`"+string(kind)+"`") {
			t.Errorf("architecture.md does not list %s", kind)
		}
	}
}
