package health

import "slices"

var Catalog = catalog

// MayHave reports whether the catalog allows a code that severity.
func MayHave(code Code, severity Severity) bool {
	i, known := catalogIndex[code]
	return known && slices.Contains(catalog[i].Severities, severity)
}
