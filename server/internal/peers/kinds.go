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
	brokerMissing = &kind{"broker", true, "{groups} {is} missing on {missing}",
		"Producers that ask there send only to the other brokers, or fail if there is none. " + splitConsumers}
	masterDiffers = &kind{"master", true, "the master of {groups} differs ({sides})",
		"Producers send to the master that their node names, and skip the group if it names none."}
	topicMissing = &kind{"topic", false, "there is no route on {missing}",
		"New producers and consumers that ask there find no route. Running ones keep the last route they saw."}
	queuesMissing = &kind{"queues", false, "queues of {groups} are missing on {missing}",
		"Producers that ask there send only to the other queues. " + splitConsumers}
	permDiffers = &kind{"perm", false, "permissions on {groups} differ ({sides})",
		"Producers keep sending wherever their node shows a queue as writable, so a drain does not hold. " +
			"Consumers leave out queues that their node shows as not readable."}
	countDiffers = &kind{"queue-count", false, "queue counts on {groups} differ ({sides})",
		"A sharding key maps to a different queue on each side, which breaks its order. " + splitConsumers}
	mappingDiffers = &kind{"static-mapping", false, "static-topic mappings of {groups} differ ({sides})",
		"Clients look for the same logical queue on different brokers."}
	orderedDiffers = &kind{"ordered-config", false, "ordered-topic config differs ({sides})",
		"Brokers learn from it which topics are ordered. With orderMessageEnable, producers take their queue " +
			"list from it, so a sharding key maps to a different queue on each side."}
	orderedServed = &kind{"ordered-route", false, "the same ordered-topic config is served differently ({sides})",
		"orderMessageEnable differs. Producers build different queue lists, so a sharding key maps to a " +
			"different queue on each side."}
	queueOrder = &kind{"queue-order", false, "the order of queues differs ({sides})",
		"Go producers pick a sharding key's broker by this order, so one key's messages go to different brokers."}
	brokerOrder = &kind{"broker-order", false, "the order of brokers differs ({sides})",
		".NET consumers divide queues by this order: some queues are read twice and others stall."}
	actingDiffers = &kind{"acting-master", false, "routes show a different master for {groups} ({sides})",
		"supportActingMaster differs. Only clients that are shown a master can query offsets and lock queues there."}
	slavesDiffer = &kind{"slaves", true, "the slaves of {groups} differ ({sides})",
		"Consumers fall back only on the slaves that their node names. Producers are not affected."}
	settingsDiffer = &kind{"group", true, "settings of {groups} differ ({sides})",
		"Zone filtering, acting masters and mqadmin's commands for a whole cluster treat the group differently."}
	flagDiffers = &kind{"sys-flag", false, "topicSysFlag on {groups} differs ({sides})",
		"The lists of unit topics differ. Sending and consuming are not affected."}
	filtersDiffer = &kind{"filter-servers", false, "filter servers of {groups} differ ({sides})",
		"Consumers with a class filter pull through different filter servers, or find none."}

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
	summary := strings.NewReplacer("{groups}", some(groups), "{is}", is,
		"{missing}", strings.Join(lacking, ", "), "{sides}", strings.Join(says, "; ")).Replace(f.kind.summary)
	summary += fmt.Sprintf(": %s %s", humanize.Comma(int64(len(topics))), english.PluralWord(len(topics), "topic", ""))
	return Difference{f.kind.name, summary, f.kind.effect, f.sides, groups, topics}
}

// some names the first few of a list, and counts the rest.
func some(names []string) string {
	const few = 4
	if len(names) <= few+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(names[:few], ", "), humanize.Comma(int64(len(names)-few)))
}
