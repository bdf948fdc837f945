package fleet

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/server/internal/words"
)

// Reach says which nodes an answer is from.
type Reach struct {
	Headline string         `json:"headline"` // it names each node that did not answer, and says why
	Whole    bool           `json:"whole"`    // every node answered, and none has a peer that was left out
	Nodes    []MemberReport `json:"nodes"`
}

// reports is for a Remote. An answer whose own Nodes hide these in JSON needs its own method.
func (r Reach) reports() []MemberReport { return r.Nodes }

// MemberReport says whether a node is part of an answer.
type MemberReport struct {
	Node   string `json:"node"`
	Server string `json:"server"`
	Error  string `json:"error,omitempty"`
}

func (m *Member) report() MemberReport {
	report := MemberReport{Node: m.Name, Server: m.Server}
	if m.Err != nil {
		report.Error = m.Err.Error()
	}
	return report
}

// Reports says which members have answered so far.
func (f Fleet) Reports() []MemberReport {
	var reports []MemberReport
	for _, m := range f {
		reports = append(reports, m.report())
	}
	return reports
}

// Reach sums up Reports. Call it after the last question of an answer.
func (f Fleet) Reach() Reach {
	var answered []string
	for _, m := range f {
		if m.answers() {
			answered = append(answered, m.Name)
		}
	}
	reach := Reach{Whole: f.Complete() && !f.lacksPeers(), Nodes: f.Reports()}
	names := strings.Join(answered, ", ")
	if reach.Whole {
		reach.Headline = fmt.Sprintf("From %s: %s.", words.Count(len(f), "node"), names)
		return reach
	}
	reach.Headline = "Not the whole fleet: this is only from " + names + "." + f.whyMissing()
	if f.lacksPeers() {
		reach.Headline += " Their --peers names more nodes than were asked."
	}
	return reach
}

// whyMissing has a sentence for each member that dropped out. Each begins with a space.
func (f Fleet) whyMissing() string {
	var text strings.Builder
	for _, m := range f {
		if !m.answers() {
			text.WriteString(" " + m.whyMissing())
		}
	}
	return text.String()
}

func (m *Member) whyMissing() string { return fmt.Sprintf("%s did not answer: %v.", m.Name, m.Err) }

// lacksPeers reports whether a member told Introduce of more nodes than were asked. It can only count, since a node
// knows its peers by another port than the one that is asked here.
func (f Fleet) lacksPeers() bool {
	asked := map[string]bool{}
	mostPeers := 0
	peersAsked := 0
	for _, m := range f {
		if m.status == nil || m.status.Live == nil {
			asked[m.Name] = true
			continue
		}
		asked[m.status.Node+" "+m.status.Log.String()] = true // one node may have been named twice
		mostPeers = max(mostPeers, m.status.Live.OtherNodes())
		if m.WithPeers {
			peersAsked = m.status.Live.OtherNodes()
		}
	}
	return mostPeers > max(peersAsked, len(asked)-1)
}

// eventNumber matches a position that is a sequence number. Ten digits or more are a time.
var eventNumber = regexp.MustCompile(`^(\d{1,9}|\d{1,3}(,\d{3}){1,2})$`)

// CheckPositions refuses an event's number, for a question that more than one node may answer.
func CheckPositions(positions ...history.Position) error {
	for _, at := range positions {
		if eventNumber.MatchString(query.PlainText(string(at))) {
			return query.Invalid("%s is an event's number, which means another moment on each node; "+
				"give a time or an age, or ask one node", at)
		}
	}
	return nil
}
