package health

import "slices"

// description is all that is said about a code, in findings and in docs/findings.md. A test writes that
// page from the catalog.
type description struct {
	Code       Code
	Heading    string     // begins a section of the page
	Severities []Severity // that it can have
	Meaning    string
	Cost       string
	Remedy     string
	Commands   []string     // with blanks from blankNames
	Cases      []remedyCase // if the remedy depends on the cause
}

// remedyCase is one cause of a finding, with its own remedy.
type remedyCase struct {
	Name   string
	Clause string // as the finding's text has it
	Remedy string
}

// caseOf returns a case of a code. It is empty if the catalog lacks the name, and the code's own remedy then applies.
func caseOf(code Code, name string) remedyCase {
	for _, c := range catalog[catalogIndex[code]].Cases {
		if c.Name == name {
			return c
		}
	}
	return remedyCase{}
}

// blankNames are the words of a command that a finding replaces.
var blankNames = []string{"ADDRESS", "CLUSTER", "DIR", "NAME", "TOPIC", "VALUE"}

var catalogIndex = indexCatalog()

func indexCatalog() map[Code]int {
	index := map[Code]int{}
	for i, entry := range catalog {
		index[entry.Code] = i
	}
	return index
}

// catalog lists every code, in the order in which findings of one severity are shown: causes come before
// their effects.
var catalog = slices.Concat(
	awayCodes, flappingCodes, refusedCodes, failoverCodes, setupCodes, topicCodes, clientCodes, fleetCodes, nodeCodes,
)
