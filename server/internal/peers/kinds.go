package peers

// The two sides of a difference about whether something exists.
const (
	present = "present"
	missing = "missing"
)

// subject is what a disagreement must touch to be a difference.
type subject int

const (
	ofTopics subject = iota
	ofGroups
	ofKeys // switches, or keys of the KV config
)

// kind is a way in which nodes can disagree. Several share a name if they differ only in what they cost.
type kind struct {
	name     string
	of       subject
	summary  string // with {groups}, {is}, {missing}, {sides}, {namespace} and {keys} to fill in
	effect   string
	harmless bool
	repair   string
	commands []string // with {nodes}, {namespace}, and one of {group}, {topic} and {key}
}

const (
	splitConsumers = "Consumers of one group that ask different nodes divide different queue lists: " +
		"some queues are read twice and others stall."
	permSummary = "permissions on {groups} differ ({sides})"

	reachEveryNode = "Let the broker reach every node: check its namesrvAddr, the network and --allow-brokers."
	registerAgain  = "The broker's next registration should repair it. If it does not, update the topic on the broker."
	replaceApache  = "Apache's order depends on which brokers came first and which have left. " +
		"Restart the Apache node, or replace it."
	setSwitch     = "Set one value on every node, and in each node's settings."
	switchCommand = "mqadmin updateNamesrvConfig -n {nodes} -k {key} -v VALUE"
)

var (
	brokerMissing = &kind{
		name:    "broker",
		of:      ofGroups,
		summary: "{groups} {is} missing on {missing}",
		effect:  "Producers that ask there send only to the other brokers, or fail if there is none. " + splitConsumers,
		repair:  reachEveryNode,
	}
	masterDiffers = &kind{
		name:    "master",
		of:      ofGroups,
		summary: "the master of {groups} differs ({sides})",
		effect:  "Producers send to the master that their node names, and skip the group if it names none.",
		repair:  reachEveryNode + " Give each broker its own brokerName and brokerId.",
	}
	topicMissing = &kind{
		name:    "topic",
		summary: "there is no route on {missing}",
		effect: "New producers and consumers that ask there find no route. " +
			"Running ones keep the last route they saw.",
		repair: "If its brokers still have the topic, their next registration brings it back. " +
			"If 'routelog explain' shows that somebody deleted it, repeat that on the nodes that still have it.",
	}
	queuesMissing = &kind{
		name:    "queues",
		summary: "queues of {groups} are missing on {missing}",
		effect:  "Producers that ask there send only to the other queues. " + splitConsumers,
		repair: "If the broker no longer has the topic, restart the broker or the nodes that still route it there. " +
			"If it has the topic, update the topic on the broker.",
	}
	drainDiffers = &kind{
		name:    "drain",
		of:      ofGroups,
		summary: "{groups} {is} drained on only some nodes ({sides})",
		effect: "The drain does not hold: the other nodes send producers to the broker, " +
			"now or when it next registers.",
		repair:   "Drain the broker on every node, or undrain it on every node.",
		commands: []string{"routelog drain {group} --nodes {nodes}", "routelog undrain {group} --nodes {nodes}"},
	}
	suspicionDiffers = &kind{
		name:    "suspicion",
		summary: "only some nodes suspect the master of {groups} ({sides})",
		effect:  "Producers that ask the other nodes keep sending to it. Consumers are not affected.",
		repair: "If the broker hangs, restart it, and use --failover on with every node. " +
			"If it is well, check the network from the nodes that suspect it.",
	}
	writeDiffers = &kind{
		name:    "perm",
		summary: permSummary,
		effect:  "Producers keep sending wherever their node shows a queue as writable, so a wipe does not hold.",
		repair: "Wipe the write permission on every node, or give every node the permissions that the broker " +
			"reports.",
		commands: []string{"mqadmin wipeWritePerm -n {nodes} -b {group}", "routelog undrain {group} --nodes {nodes}"},
	}
	readDiffers = &kind{
		name:    "perm",
		summary: permSummary,
		effect:  "Clients leave out the queues that their node does not let them use. " + splitConsumers,
		repair: "addWritePerm makes every topic of a broker readable and writable. Update a topic on the broker, " +
			"so that it registers its own permissions again.",
	}
	countDiffers = &kind{
		name:    "queue-count",
		summary: "queue counts on {groups} differ ({sides})",
		effect:  "A sharding key maps to a different queue on each side, which breaks its order. " + splitConsumers,
		repair:  registerAgain,
	}
	mappingDiffers = &kind{
		name:    "static-mapping",
		summary: "static-topic mappings of {groups} differ ({sides})",
		effect:  "Clients look for the same logical queue on different brokers.",
		repair:  registerAgain,
	}
	orderedDiffers = &kind{
		name:    "ordered-config",
		summary: "ordered-topic config differs ({sides})",
		effect: "Brokers learn from it which topics are ordered. With orderMessageEnable, producers take their queue " +
			"list from it, so a sharding key maps to a different queue on each side.",
		repair:   "Write the right value to every node.",
		commands: []string{"mqadmin updateOrderConf -n {nodes} -m put -t {topic} -v VALUE"},
	}
	orderedServed = &kind{
		name:    "ordered-route",
		summary: "the same ordered-topic config is served differently ({sides})",
		effect: "orderMessageEnable differs. Producers build different queue lists, so a sharding key maps to a " +
			"different queue on each side.",
		repair:   setSwitch,
		commands: []string{"mqadmin updateNamesrvConfig -n {nodes} -k orderMessageEnable -v VALUE"},
	}
	queueOrder = &kind{
		name:    "queue-order",
		summary: "the order of queues differs ({sides})",
		effect: "Go producers pick a sharding key's broker by this order, so one key's messages go to different " +
			"brokers.",
		repair: replaceApache,
	}
	brokerOrder = &kind{
		name:    "broker-order",
		summary: "the order of brokers differs ({sides})",
		effect:  ".NET consumers divide queues by this order: some queues are read twice and others stall.",
		repair:  replaceApache,
	}
	actingDiffers = &kind{
		name:    "acting-master",
		summary: "routes show a different master for {groups} ({sides})",
		effect: "supportActingMaster differs. " +
			"Only clients that are shown a master can query offsets and lock queues there.",
		repair:   setSwitch,
		commands: []string{"mqadmin updateNamesrvConfig -n {nodes} -k supportActingMaster -v VALUE"},
	}
	slavesDiffer = &kind{
		name:    "slaves",
		of:      ofGroups,
		summary: "the slaves of {groups} differ ({sides})",
		effect:  "Consumers fall back only on the slaves that their node names. Producers are not affected.",
		repair:  reachEveryNode,
	}
	settingsDiffer = &kind{
		name:    "group",
		of:      ofGroups,
		summary: "settings of {groups} differ ({sides})",
		effect: "Zone filtering, acting masters and mqadmin's commands for a whole cluster treat the group " +
			"differently.",
		repair: "Give all brokers of the group the same cluster, zone and enableSlaveActingMaster.",
	}
	switchDiffers = &kind{
		name:    "switch",
		of:      ofKeys,
		summary: "a switch differs ({sides})",
		effect: "The nodes answer differently as soon as the switch applies, as when a master fails or a topic is " +
			"ordered or deleted.",
		repair:   setSwitch,
		commands: []string{switchCommand},
	}
	kvDiffers = &kind{
		name:     "kv",
		of:       ofKeys,
		summary:  "KV namespace {namespace} differs ({sides}): {keys}",
		effect:   "A program that reads these keys gets a different answer from each side.",
		repair:   "Write the right value to every node, or delete the key on every node.",
		commands: []string{"mqadmin updateKvConfig -n {nodes} -s {namespace} -k {key} -v VALUE"},
	}
	filtersDiffer = &kind{
		name:    "filter-servers",
		summary: "filter servers of {groups} differ ({sides})",
		effect:  "Consumers with a class filter pull through different filter servers, or find none.",
		repair:  registerAgain,
	}

	flagDiffers = &kind{
		name:     "sys-flag",
		summary:  "topicSysFlag on {groups} differs ({sides})",
		effect:   "The lists of unit topics differ. Sending and consuming are not affected.",
		harmless: true,
		repair:   registerAgain,
	}
	unusedPermDiffers = &kind{
		name:     "perm",
		summary:  permSummary,
		effect:   "No producer or consumer goes by these permissions. addWritePerm leaves such differences behind.",
		harmless: true,
		repair:   "None is needed. It ends when a topic of the broker next changes.",
	}
	minorSwitchDiffers = &kind{
		name:     "switch",
		of:       ofKeys,
		summary:  switchDiffers.summary,
		effect:   "It changes only topic lists, or how a node starts. Sending and consuming are not affected.",
		harmless: true,
		repair:   setSwitch,
		commands: []string{switchCommand},
	}
	newSuspicion = &kind{
		name: "suspicion",
		effect: "The suspicion is a few seconds old. " +
			"Each node probes by itself, so the others may follow in a moment.",
		harmless: true,
		repair:   "None is needed yet. Compare again in a few seconds.",
	}

	// kinds has the most serious first.
	kinds = []*kind{
		brokerMissing, masterDiffers, topicMissing, queuesMissing, drainDiffers, suspicionDiffers, writeDiffers,
		countDiffers, mappingDiffers, orderedDiffers, orderedServed, queueOrder, brokerOrder, actingDiffers,
		slavesDiffer, settingsDiffer, switchDiffers, kvDiffers, filtersDiffer, flagDiffers,
	}
)
