package peers

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Difference is one cause of disagreement. Package fleet documents its fields.
type Difference struct {
	Kind    string
	Summary string
	Effect  string
	Sides   []Side
	Groups  []string
	Topics  []string
}

// The two sides of a difference about whether something exists.
const (
	present = "present"
	missing = "missing"
)

// kind is a way in which nodes can disagree.
type kind struct {
	name     string
	ofGroups bool   // it is a difference even if it touches no topic
	summary  string // with {groups}, {is}, {missing} and {sides} to fill in
	effect   string
}

const splitConsumers = "Consumers of one group that ask different nodes divide different queue lists: " +
	"some queues are read twice and others stall."

var (
	brokerMissing = &kind{
		name:     "broker",
		ofGroups: true,
		summary:  "{groups} {is} missing on {missing}",
		effect:   "Producers that ask there send only to the other brokers, or fail if there is none. " + splitConsumers,
	}
	masterDiffers = &kind{
		name:     "master",
		ofGroups: true,
		summary:  "the master of {groups} differs ({sides})",
		effect:   "Producers send to the master that their node names, and skip the group if it names none.",
	}
	topicMissing = &kind{
		name:    "topic",
		summary: "there is no route on {missing}",
		effect:  "New producers and consumers that ask there find no route. Running ones keep the last route they saw.",
	}
	queuesMissing = &kind{
		name:    "queues",
		summary: "queues of {groups} are missing on {missing}",
		effect:  "Producers that ask there send only to the other queues. " + splitConsumers,
	}
	permDiffers = &kind{
		name:    "perm",
		summary: "permissions on {groups} differ ({sides})",
		effect: "Producers keep sending wherever their node shows a queue as writable, so a drain does not hold. " +
			"Consumers leave out queues that their node shows as not readable.",
	}
	countDiffers = &kind{
		name:    "queue-count",
		summary: "queue counts on {groups} differ ({sides})",
		effect:  "A sharding key maps to a different queue on each side, which breaks its order. " + splitConsumers,
	}
	mappingDiffers = &kind{
		name:    "static-mapping",
		summary: "static-topic mappings of {groups} differ ({sides})",
		effect:  "Clients look for the same logical queue on different brokers.",
	}
	orderedDiffers = &kind{
		name:    "ordered-config",
		summary: "ordered-topic config differs ({sides})",
		effect: "Brokers learn from it which topics are ordered. With orderMessageEnable, producers take their queue " +
			"list from it, so a sharding key maps to a different queue on each side.",
	}
	orderedServed = &kind{
		name:    "ordered-route",
		summary: "the same ordered-topic config is served differently ({sides})",
		effect: "orderMessageEnable differs. Producers build different queue lists, so a sharding key maps to a " +
			"different queue on each side.",
	}
	queueOrder = &kind{
		name:    "queue-order",
		summary: "the order of queues differs ({sides})",
		effect:  "Go producers pick a sharding key's broker by this order, so one key's messages go to different brokers.",
	}
	brokerOrder = &kind{
		name:    "broker-order",
		summary: "the order of brokers differs ({sides})",
		effect:  ".NET consumers divide queues by this order: some queues are read twice and others stall.",
	}
	actingDiffers = &kind{
		name:    "acting-master",
		summary: "routes show a different master for {groups} ({sides})",
		effect:  "supportActingMaster differs. Only clients that are shown a master can query offsets and lock queues there.",
	}
	slavesDiffer = &kind{
		name:     "slaves",
		ofGroups: true,
		summary:  "the slaves of {groups} differ ({sides})",
		effect:   "Consumers fall back only on the slaves that their node names. Producers are not affected.",
	}
	settingsDiffer = &kind{
		name:     "group",
		ofGroups: true,
		summary:  "settings of {groups} differ ({sides})",
		effect:   "Zone filtering, acting masters and mqadmin's commands for a whole cluster treat the group differently.",
	}
	flagDiffers = &kind{
		name:    "sys-flag",
		summary: "topicSysFlag on {groups} differs ({sides})",
		effect:  "The lists of unit topics differ. Sending and consuming are not affected.",
	}
	filtersDiffer = &kind{
		name:    "filter-servers",
		summary: "filter servers of {groups} differ ({sides})",
		effect:  "Consumers with a class filter pull through different filter servers, or find none.",
	}

	// kinds has the gravest first.
	kinds = []*kind{
		brokerMissing, masterDiffers, topicMissing, queuesMissing, permDiffers, countDiffers, mappingDiffers,
		orderedDiffers, orderedServed, queueOrder, brokerOrder, actingDiffers, slavesDiffer, settingsDiffer,
		flagDiffers, filtersDiffer,
	}
)

func (f *finding) describe(groups, topics []string) Difference {
	var lacking, says []string
	for _, side := range f.sides {
		says = append(says, side.Value+" on "+strings.Join(side.Nodes, ", "))
		if side.Value == missing {
			lacking = side.Nodes
		}
	}
	is := "are"
	if len(groups) == 1 {
		is = "is"
	}
	summary := strings.NewReplacer(
		"{groups}", firstFew(groups),
		"{is}", is,
		"{missing}", strings.Join(lacking, ", "),
		"{sides}", strings.Join(says, "; "),
	).Replace(f.kind.summary)
	summary += fmt.Sprintf(": %s %s", humanize.Comma(int64(len(topics))), english.PluralWord(len(topics), "topic", ""))
	return Difference{
		Kind:    f.kind.name,
		Summary: summary,
		Effect:  f.kind.effect,
		Sides:   f.sides,
		Groups:  groups,
		Topics:  topics,
	}
}

// firstFew names the first few of a list, and counts the rest.
func firstFew(names []string) string {
	const few = 4
	if len(names) <= few+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(names[:few], ", "), humanize.Comma(int64(len(names)-few)))
}
