package health

import (
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/probe"
)

const drainCommand = `routelog drain NAME --nodes "$NAMESRV_ADDR"`

const caseCompressed = "compressed"

var failoverCodes = []description{
	{
		Code:       SendsFailing,
		Heading:    "Probes, failover and drains",
		Severities: []Severity{Critical, Warning},
		Meaning: "A master answers, but its sends have failed for --suspect-after. " +
			"It is only a warning while the group is drained or wiped.",
		Cost:     "Each send to this broker fails or times out. Only sends without a key may be tried on another.",
		Remedy:   "Correct the cause that the text names. The finding ends by itself.",
		Commands: []string{drainCommand},
		Cases: []remedyCase{
			{
				Name:   string(event.FaultStore),
				Clause: "refuses sends",
				Remedy: "Free space on the broker's disk until under 85% is used, or make the disk larger. " +
					"If it is not full, read the broker's store.log.",
			},
			{
				Name:   string(event.FaultFlush),
				Clause: "cannot flush messages to its disk in time",
				Remedy: "Check the broker's disk, and what else writes to it.",
			},
			{
				Name:   string(event.FaultSlave),
				Clause: "gets no confirmation of messages from its slave",
				Remedy: "Start or repair the slave, and check the network between the two.",
			},
		},
	},
	{
		Code:       DiskFilling,
		Severities: []Severity{Warning},
		Meaning: "A master's disk is at least 80% full, or within 10 points of a lower limit that the broker has. " +
			"The node reads it once a minute.",
		Cost:   "Above 85%, a broker deletes messages early, read or not. Above its limit, it refuses sends.",
		Remedy: "Free space on the broker's disk, make the disk larger, or lower the broker's fileReservedTime.",
	},
	{
		Code:       SuspectWritable,
		Severities: []Severity{Critical},
		Meaning: "A master is suspect, and some of its topics stay writable: they have no other broker, may be " +
			"ordered, or are exempt.",
		Cost: "While the broker hangs, those sends fail or wait. For an ordered topic, " +
			"that is each key that maps to this broker.",
		Remedy: "Repair or restart the broker. Create a topic that has no other broker on a second broker. " +
			"If sharding keys may move, drain the broker.",
		Commands: []string{drainCommand},
	},
	{
		Code:       Suspect,
		Severities: []Severity{Warning},
		Meaning:    "A master that answered probes has given no good answer for --suspect-after.",
		Cost: "Producers skip the group after their next poll, or at once if they have the agent. " +
			"Consumers cannot read its messages while it hangs.",
		Remedy: "Check the broker's process, its disk and its network. Suspicion ends by itself when the broker " +
			"answers again. To keep the broker out of writes until you have checked it, drain it.",
		Commands: []string{drainCommand},
	},
	{
		Code:       ProbesFailing,
		Severities: []Severity{Warning},
		Meaning: "More than half of a cluster's masters fail their probes, and no peer confirms it. No route " +
			"changes.",
		Cost: "This node takes no master of the cluster out of writes, even one that really hangs.",
		Remedy: "Check the network and the firewall from this node to the brokers' ports. If the brokers enforce " +
			"TLS, give --probe-tls. With --peers, the nodes find out by themselves whether the brokers are at fault.",
	},
	{
		Code:       Unprobed,
		Severities: []Severity{Warning, Info},
		Meaning:    "Probes do not cover a master. The text says why. It is a warning only with --failover on.",
		Cost:       "If this master hangs or its disk fills, this node does not see it, and sends producers to it.",
		Remedy:     "Correct the cause that the text names.",
		Cases: []remedyCase{
			{
				Name:   string(probe.Forbidden),
				Clause: "this node may not dial its address",
				Remedy: "If the address is right, add its network to --probe-networks. " +
					"Otherwise correct the broker's brokerIP1.",
			},
			{
				Name:   string(probe.Denied),
				Clause: "its ACL refuses the probes",
				Remedy: "Give this node an account that the broker knows, with --probe-access-key and " +
					"ROUTELOG_PROBE_SECRET_KEY.",
			},
			{
				Name:   string(probe.HangsUp),
				Clause: "it hangs up on every probe",
				Remedy: "If the broker enforces TLS, give --probe-tls or --probe-tls-ca. If it has TLS disabled, " +
					"leave those flags out.",
			},
			{
				Name:   string(probe.NeverAnswered),
				Clause: "it has not answered any probe well",
				Remedy: "Check that the broker runs, and that the network lets this node connect to the broker's port.",
			},
			{
				Name:   string(probe.Unregistered),
				Clause: "it has not registered here, so this node does not know which host it may dial",
				Remedy: "Check that the broker runs, and that its namesrvAddr names this node.",
			},
			{
				Name:   string(probe.Borrowed),
				Clause: "this node knows it only from a peer, and no peer probes it",
				Remedy: "Give no node --failover off, or let the broker reach this node. " +
					"Probes begin when it registers here.",
			},
			{
				Name:   string(probe.NoSends),
				Clause: "it takes no real sends from this node",
				Remedy: "Keep the topic that is named after the broker writable (brokerTopicEnable=true). " +
					"With ACL, give --probe-access-key an account that may publish to it.",
			},
			{
				Name:   string(probe.NoDisk),
				Clause: "it refuses to tell its disk use",
				Remedy: "With ACL 2.0, give --probe-access-key an account that may run mqadmin brokerStatus.",
			},
			{
				Name:   caseCompressed,
				Clause: "its registrations are compressed, so they do not say which topics are ordered",
				Remedy: "Set compressedRegister=false on the broker.",
			},
			{
				Name:   string(probe.TooMany),
				Clause: "this node probes as many masters as it can",
				Remedy: "Raise this node's limit on open files, and restart the node.",
			},
		},
	},
	{
		Code:       Drained,
		Severities: []Severity{Info},
		Meaning:    "An operator drained a group.",
		Cost:       "Producers skip the group. Consumers still read it.",
		Remedy:     "When the work on the broker is done, end the drain.",
		Commands:   []string{undrainCommand},
	},
	{
		Code:       Wiped,
		Severities: []Severity{Info},
		Meaning: "An operator wiped a group's write permission with mqadmin. Unlike a drain, " +
			"a wipe can end by itself.",
		Cost:     "Producers skip the group. Consumers still read it.",
		Remedy:   "When the work on the broker is done, give the permission back.",
		Commands: []string{addWritePermCommand},
	},
	{
		Code:       WipeLifted,
		Severities: []Severity{Info},
		Meaning: "A registration undid a wipe in the last 10 min, as after a restart of the master or a change " +
			"of a topic.",
		Cost:     "The broker takes messages again, though nobody gave the permission back.",
		Remedy:   "Nothing, if the work on the broker is done. Otherwise drain it: no registration undoes a drain.",
		Commands: []string{drainCommand},
	},
}
