package peers

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/health"
)

const (
	// Each node suspects a master by its own probes, so nodes differ for a few seconds whenever one fails.
	youngSuspicion = 15 * time.Second
	// A repair has commands for this many groups, topics or keys.
	mostCommands = 3
)

// subjects is what a disagreement has touched for long enough.
type subjects struct{ groups, topics, keys []string }

func (c comparison) describe(f *disagreement, about subjects) health.Difference {
	var lacking, says []string
	for _, side := range f.sides {
		says = append(says, side.Value+" on "+strings.Join(side.Nodes, ", "))
		if side.Value == missing {
			lacking = side.Nodes
		}
	}
	summary := strings.NewReplacer(
		"{groups}", firstFew(about.groups),
		"{is}", english.PluralWord(len(about.groups), "is", "are"),
		"{missing}", strings.Join(lacking, ", "),
		"{sides}", strings.Join(says, "; "),
		"{namespace}", f.namespace,
		"{keys}", english.PluralWord(len(about.keys), "key", "")+" "+firstFew(about.keys),
	).Replace(f.kind.summary)
	if count := len(about.topics); f.kind.of != ofKeys {
		summary += fmt.Sprintf(": %s %s", humanize.Comma(int64(count)), english.PluralWord(count, "topic", ""))
	}

	cost := c.costOf(f, about)
	return health.Difference{
		Kind:     f.kind.name,
		Summary:  summary,
		Effect:   cost.effect,
		Harmless: cost.harmless,
		Repair:   c.repair(cost, f.namespace, about),
		Sides:    f.sides,
		Groups:   about.groups,
		Topics:   about.topics,
	}
}

// costOf returns the kind that says what a disagreement costs. That may be less than the disagreement's own kind
// usually does.
func (c comparison) costOf(f *disagreement, about subjects) *kind {
	switch {
	case f.kind == suspicionDiffers && c.at.Sub(f.began) < youngSuspicion:
		return newSuspicion
	case f.kind.name == writeDiffers.name && !slices.ContainsFunc(about.topics, c.clientsUse):
		return unusedPermDiffers
	}
	return f.kind
}

// clientsUse reports whether producers or consumers may go by a topic's route.
func (c comparison) clientsUse(topic string) bool {
	if projections.ClientsAskFor(topic) || strings.HasSuffix(topic, projections.ReplySuffix) {
		return true
	}
	return !c.brokerNames[topic] && !projections.OwnTopic(topic, &event.Group{})
}

// repair returns a line of sentences, and a line for each command.
func (c comparison) repair(k *kind, namespace string, about subjects) string {
	lines := []string{k.repair}
	for _, command := range k.commands {
		names := []string{""}
		switch {
		case strings.Contains(command, "{group}"):
			names = about.groups
		case strings.Contains(command, "{topic}"):
			names = about.topics
		case strings.Contains(command, "{key}"):
			names = about.keys
		}
		for _, name := range names[:min(len(names), mostCommands)] {
			lines = append(lines, strings.NewReplacer(
				"{group}", shellWord(name),
				"{topic}", shellWord(name),
				"{key}", shellWord(name),
				"{namespace}", shellWord(namespace),
				"{nodes}", shellWord(strings.Join(c.fleet, ";")),
			).Replace(command))
		}
	}
	return strings.Join(lines, "\n")
}

// shellWord quotes a name that a caller chose, and keeps it on one line.
func shellWord(name string) string { return shellescape.Quote(shellescape.StripUnsafe(name)) }

// firstFew names the first few of a list, and counts the rest.
func firstFew(names []string) string {
	const few = 4
	if len(names) <= few+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(names[:few], ", "), humanize.Comma(int64(len(names)-few)))
}

// clip shortens text that a peer chose.
func clip(text string) string { return fmt.Sprintf("%.300s", text) }
