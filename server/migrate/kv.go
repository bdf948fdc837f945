package migrate

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/usertext"
)

// kvConfig is the shape of kvConfig.json: namespace, key, value.
type kvConfig[V string | json.RawMessage] struct {
	Table map[string]map[string]V `json:"configTable"`
}

const kvShape = `{"configTable":{"NAMESPACE":{"key":"value"}}}`

func loadKV(path string) ([]event.Namespace, error) {
	text, err := usertext.ReadText(path)
	if err != nil {
		return nil, err
	}
	return parseKV(path, text)
}

// parseKV returns the namespaces of a kvConfig.json, with them and their keys sorted.
func parseKV(path, text string) ([]event.Namespace, error) {
	// Unlike a comment in a properties file, these bytes are data: a wrong guess would change a key.
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) {
			return nil, fmt.Errorf("%s:%d: not UTF-8; convert the file, for example with 'iconv -f GBK -t UTF-8'", path, i+1)
		}
	}
	at := func(offset int64) string {
		before := text[:offset]
		column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
		return fmt.Sprintf("%s:%d:%d", path, strings.Count(before, "\n")+1, column)
	}
	var file kvConfig[json.RawMessage]
	var syntax *json.SyntaxError
	var mistyped *json.UnmarshalTypeError
	err := json.Unmarshal([]byte(text), &file)
	switch {
	case usertext.Trim(text) == "":
		return nil, fmt.Errorf("%s is empty; Apache's NameServer keeps the version before it in %[1]s.bak", path)
	case errors.As(err, &syntax):
		return nil, fmt.Errorf("%s: not JSON: %w", at(syntax.Offset), err)
	case errors.As(err, &mistyped):
		return nil, fmt.Errorf("%s: unexpected %s; want %s", at(mistyped.Offset), mistyped.Value, kvShape)
	case err != nil || file.Table == nil:
		return nil, fmt.Errorf("%s has no configTable; want %s", path, kvShape)
	}

	var namespaces []event.Namespace
	for _, name := range slices.Sorted(maps.Keys(file.Table)) {
		table := file.Table[name]
		if table == nil {
			continue
		}
		namespace := event.Namespace{Name: name}
		for _, key := range slices.Sorted(maps.Keys(table)) {
			// As Apache's NameServer does, take null as absent, and a number or a boolean as its text.
			value := string(table[key])
			switch value[0] {
			case 'n':
				continue
			case '{', '[':
				return nil, fmt.Errorf("%s: the value of key %q in namespace %q must be a string", path, key, name)
			case '"':
				if err := json.Unmarshal(table[key], &value); err != nil {
					return nil, fmt.Errorf("%s: %w", path, err)
				}
			}
			namespace.Pairs = append(namespace.Pairs, event.Pair{Key: key, Value: value})
		}
		namespaces = append(namespaces, namespace)
	}
	return namespaces, nil
}

func encodeKV(namespaces []event.Namespace) ([]byte, error) {
	file := kvConfig[string]{Table: map[string]map[string]string{}}
	for _, namespace := range namespaces {
		table := map[string]string{}
		for _, pair := range namespace.Pairs {
			table[pair.Key] = pair.Value
		}
		file.Table[namespace.Name] = table
	}
	b, err := json.MarshalIndent(file, "", "\t")
	return append(b, '\n'), err
}
