package health

// description is all that is said about a code, in findings and in docs/findings.md. A test writes that
// page from the catalog.
type description struct {
	Code       Code
	Heading    string     // begins a section of the page
	Severities []Severity // that it can have
	Meaning    string
	Cost       string
	Remedy     string
	Commands   []string // with blanks from blankNames
}

// blankNames are the words of a command that a finding replaces.
var blankNames = []string{"ADDRESS", "CLUSTER", "DIR", "KEY", "NAME", "QUEUES", "TIME", "TOPIC", "VALUE"}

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
var catalog = []description{
	{
		Code:       NoBrokers,
		Heading:    "Brokers that are away",
		Severities: []Severity{Critical},
		Meaning:    "The node has no broker. The text names brokers that are being refused, and why.",
		Cost:       "No topic has a route, so new clients of this node can neither send nor consume.",
		Remedy: "Start the brokers, and check that their namesrvAddr names this node. A broker registers within 30 s. If " +
			"TLS or a limit stops a broker before it can register, the process log says so.",
		Commands: []string{"routelog events --last 10 --kind request.refused"},
	},
	{
		Code:       BrokerLost,
		Severities: []Severity{Warning, Info},
		Meaning: "A broker went without unregistering, and has not returned. It is info for 75 s if the broker lost an " +
			"election, or was last heard too long ago to be recovered at the node's start.",
		Cost:     "Its messages cannot be read unless another broker of its group has them.",
		Remedy:   "Start the broker again. If it is gone for good, say so with this command.",
		Commands: []string{`mqadmin updateKvConfig -n "$NAMESRV_ADDR" -s ROUTELOG_RETIRED -k KEY -v TIME`},
	},
	{
		Code:       TopicUnrouted,
		Severities: []Severity{Critical, Info},
		Meaning:    "A topic lost its last route, and a lost broker had it. It is info while that loss is info.",
		Cost:       "Producers cannot send to the topic, and consumers cannot read it.",
		Remedy:     "Start the lost broker again, or create the topic on another broker.",
		Commands:   []string{"routelog explain TOPIC"},
	},
	{
		Code:       TopicUnwritable,
		Severities: []Severity{Critical, Warning, Info},
		Meaning: "A topic lost its last writable queue. It is critical after the loss of a master, and info after a wipe or " +
			"a clean stop. It is a warning if the node does not know why the master is missing.",
		Cost:     "Every send to the topic fails.",
		Remedy:   "Start the master or give back its write permission, or create the topic on another master.",
		Commands: []string{"routelog explain TOPIC"},
	},
	{
		Code:       Masterless,
		Severities: []Severity{Warning, Info},
		Meaning:    "A group has only slaves. It is info if the master unregistered.",
		Cost:       "Producers skip the group. Ordered consumers cannot lock its queues.",
		Remedy: "Start the master, which is the broker with brokerId=0. In a DLedger or controller group, find out why no " +
			"master is elected.",
		Commands: []string{"routelog events --last 10 --broker NAME"},
	},
	{
		Code:       Silent,
		Severities: []Severity{Warning},
		Meaning: "A routed broker has been silent for half of its lease, or for 5 min. Time in which this node was stopped " +
			"or paused does not count.",
		Cost: "If the broker is frozen or cut off, sends to it fail until its lease ends.",
		Remedy: "Check the broker's process and its network. To keep producers away from its group meanwhile, wipe the " +
			"write permission.",
		Commands: []string{`mqadmin wipeWritePerm -n "$NAMESRV_ADDR" -b NAME`},
	},
	{
		Code:       Flapping,
		Severities: []Severity{Warning},
		Meaning:    "A broker has expired three times in 10 min, and has not been given a longer lease since.",
		Cost:       "Each time, routes change twice and consumers rebalance.",
		Remedy: "Look for pauses of the broker or its network. Make the lease (brokerNotActiveTimeoutMillis, or this " +
			"node's --broker-timeout) several times as long as the time between heartbeats.",
		Commands: []string{"routelog events --last 10 --broker NAME"},
	},
	{
		Code:       Refused,
		Severities: []Severity{Warning, Info},
		Meaning: "A broker's registration was refused in the last 75 s, and none was accepted since. It is info at first if " +
			"the registration had only one topic, because a healthy broker's whole table follows.",
		Cost: "The broker's topics are missing from this node's routes, or will be when its lease ends.",
		Remedy: "Correct what the reason names. If it is an access list, add the broker to --allow-brokers. If it is " +
			"stateVersion, this broker is a former master and must rejoin as a slave.",
		Commands: []string{"routelog events --last 10 --kind request.refused"},
	},
	{
		Code:       BrokerStopped,
		Severities: []Severity{Info},
		Meaning:    "A broker unregistered, and has not returned.",
		Cost:       "Its messages cannot be read unless another broker of its group has them.",
		Remedy:     "Nothing, if the stop was planned. Otherwise start the broker again.",
	},
	{
		Code:       Wiped,
		Severities: []Severity{Info},
		Meaning:    "An operator wiped a group's write permission.",
		Cost:       "Producers skip the group. Consumers still read it.",
		Remedy:     "When the work on the broker is done, give the permission back.",
		Commands:   []string{`mqadmin addWritePerm -n "$NAMESRV_ADDR" -b NAME`},
	},
	{
		Code:       Recovered,
		Severities: []Severity{Info},
		Meaning:    "A broker came from the event log or from a peer, and has not been heard from yet.",
		Cost:       "If the broker died while this node was down, clients are sent to it until its lease ends.",
		Remedy:     "Wait. A live broker is heard within 30 s.",
	},
	{
		Code:       Clash,
		Heading:    "Brokers that are set up wrong",
		Severities: []Severity{Critical, Info},
		Meaning: "Brokers of two clusters use one brokerName. It is info if only one still does, and the cluster list shows " +
			"both.",
		Cost:     "Routes mix the topics and addresses of two clusters, so messages can go to the wrong one.",
		Remedy:   "Give one cluster's brokers another brokerName, and restart them.",
		Commands: []string{"routelog events --last 10 --broker NAME"},
	},
	{
		Code:       IDContested,
		Severities: []Severity{Critical},
		Meaning:    "Two addresses register with one brokerName and brokerId, and have replaced each other twice.",
		Cost:       "Clients switch between two stores, so consumers miss messages or read them twice.",
		Remedy: "Give one of the two brokers another brokerName, or another brokerId if it is meant as a slave. Then " +
			"restart it.",
		Commands: []string{"routelog events --last 10 --broker NAME"},
	},
	{
		Code:       AddressShared,
		Severities: []Severity{Critical},
		Meaning:    "Two broker names have one address, as when two containers have the same brokerIP1.",
		Cost: "Requests for both names reach one broker, so sends go astray or fail, and the other broker's messages are " +
			"not read.",
		Remedy:   "Give each broker its own brokerIP1 or listenPort, and restart it.",
		Commands: []string{"routelog events --last 10 --broker ADDRESS"},
	},
	{
		Code:       BadAddress,
		Severities: []Severity{Critical, Warning},
		Meaning: "A broker's address is not HOST:PORT, is 0.0.0.0 or multicast, or is loopback though the broker registered " +
			"from another address. It is critical for a master.",
		Cost: "Clients are given an address at which they cannot reach the broker.",
		Remedy: "Set brokerIP1 to an address that clients can reach, with no comment or space after it. Then restart the " +
			"broker.",
	},
	{
		Code:       BadHAAddress,
		Severities: []Severity{Warning},
		Meaning: "A master with slaves offers an haServerAddr that is malformed, is loopback though a slave is on another " +
			"host, or is also another master's.",
		Cost: "Slaves do not get the master's messages, so those are lost if the master's disk is.",
		Remedy: "Set brokerIP2 and haListenPort on the master to an address of its own that the slaves can reach. Then " +
			"restart it.",
	},
	{
		Code:       BadFilterServer,
		Severities: []Severity{Warning},
		Meaning:    "A filter server's address is malformed.",
		Cost:       "Consumers with a class filter cannot pull from the broker.",
		Remedy:     "Correct the filter server's address, or stop the filter server.",
	},
	{
		Code:       BadName,
		Severities: []Severity{Warning},
		Meaning: "A cluster, broker or zone name holds white space at either end, an invisible character, a comment, " +
			"quotation marks or an unreplaced variable. Or two clusters' names differ only in case.",
		Cost: "The broker is not in the cluster, group or zone that was meant, so new topics and some clients pass it by.",
		Remedy: "Correct the name in the broker's configuration, and restart the broker. A properties file keeps " +
			"everything up to the end of the line.",
	},
	{
		Code:       BadID,
		Severities: []Severity{Warning, Info},
		Meaning:    "A broker has a negative brokerId. It is info for the first 75 s, which an election may take.",
		Cost:       "No producer sends to the broker, and its topic table can overwrite the master's in routes.",
		Remedy: "Set brokerId to 0 for a master, and higher for a slave. In a DLedger or controller group, check that the " +
			"broker can reach the other members or the controller.",
		Commands: []string{"routelog events --last 10 --broker NAME"},
	},
	{
		Code:       LongLease,
		Severities: []Severity{Warning},
		Meaning:    "A broker asks for a lease of over an hour, and longer than --broker-timeout.",
		Cost:       "If the broker freezes, clients are sent to it for all that time.",
		Remedy:     "Lower brokerNotActiveTimeoutMillis on the broker, and restart it. The usual value is 10000.",
	},
	{
		Code:       GroupDisagrees,
		Severities: []Severity{Warning},
		Meaning:    "The brokers of a group differ in their zone or in enableSlaveActingMaster, and overwrite each other's.",
		Cost: "The group's route changes with every registration. Clients in zone mode keep losing the group, and a " +
			"slave may not stand in for its master.",
		Remedy: "Give every broker of the group the same zone and the same enableSlaveActingMaster. Restart those that you " +
			"changed.",
		Commands: []string{"routelog events --last 10 --broker NAME"},
	},
	{
		Code:       ActingMasterOff,
		Severities: []Severity{Warning},
		Meaning:    "A group with slaves has enableSlaveActingMaster, and the node does not have supportActingMaster.",
		Cost:       "While the master is away, no slave takes its place in routes, so ordered consumers stop.",
		Remedy:     "Switch supportActingMaster on, on every NameServer.",
		Commands:   []string{`mqadmin updateNamesrvConfig -n "$NAMESRV_ADDR" -k supportActingMaster -v true`},
	},
	{
		Code:       BadOrderConfig,
		Heading:    "Topics",
		Severities: []Severity{Critical, Info},
		Meaning: "A topic's ORDER_TOPIC_CONFIG is malformed, or names a broker or queues that the route cannot serve. It is " +
			"info while orderMessageEnable is false, and for 15 min after a named master unregistered.",
		Cost: "Java producers take their queues from this value and not from the route, so sends fail or are not consumed.",
		Remedy: "Start the missing broker, or correct the value. A change of the queues moves sharding keys. This command " +
			"names the queues that the route has now.",
		Commands: []string{`mqadmin updateOrderConf -n "$NAMESRV_ADDR" -m put -t TOPIC -v VALUE`},
	},
	{
		Code:       BadStaticTopic,
		Severities: []Severity{Critical, Warning, Info},
		Meaning: "A static topic's mappings contradict each other or the route, which is a warning. Or a logical queue has " +
			"no broker, which is critical, or info for 15 min after a group unregistered.",
		Cost: "Clients cannot reach some logical queues, or look for them on the wrong broker.",
		Remedy: "Start any missing broker. If a remapping was broken off, run it again with the mapping file that it saved " +
			"(-mf).",
		Commands: []string{"routelog route TOPIC --json"},
	},
	{
		Code:       Unnamed,
		Severities: []Severity{Warning, Info},
		Meaning: "A group's registrations have stopped naming a topic that is still routed to it. This happens when " +
			"deleteTopic succeeds on the brokers and is refused here.",
		Cost: "Sends to that group fail, unless the broker creates the topic again by itself.",
		Remedy: "If no broker of the cluster has the topic any more, delete it here too, as a caller that --allow-admin allows. If " +
			"other groups still have it, create it on this group again, or wait for the sweep after the broker's " +
			"next restart.",
		Commands: []string{
			`mqadmin deleteTopic -n "$NAMESRV_ADDR" -c CLUSTER -t TOPIC`,
			`mqadmin updateTopic -n "$NAMESRV_ADDR" -b ADDRESS -t TOPIC -r QUEUES -w QUEUES -p 6`,
		},
	},
	{
		Code:       UnreadQueues,
		Severities: []Severity{Warning, Info},
		Meaning:    "A topic has more write queues than read queues on a group, or is write-only there.",
		Cost:       "Sends succeed, and no consumer sees those messages.",
		Remedy: "Make every write queue readable, on each group that the text counts. If the broker's brokerPermission is " +
			"2, set it to 6. For an ordered topic, add -o true to the command.",
		Commands: []string{`mqadmin updateTopic -n "$NAMESRV_ADDR" -b ADDRESS -t TOPIC -r QUEUES -w QUEUES -p 6`},
	},
	{
		Code:       BadQueues,
		Severities: []Severity{Warning, Info},
		Meaning:    "A topic has no queue on a group, a negative number of queues or over 65,536, or a perm outside 0 to 15.",
		Cost:       "Clients find no usable queue there, or run out of memory.",
		Remedy:     "Set the queues and the perm again.",
		Commands:   []string{`mqadmin updateTopic -n "$NAMESRV_ADDR" -b ADDRESS -t TOPIC -r QUEUES -w QUEUES -p 6`},
	},
	{
		Code:       BadTopicName,
		Severities: []Severity{Warning},
		Meaning:    "A topic's name has a character that Java clients refuse, or over 127 characters.",
		Cost:       "Java clients refuse to send to the topic.",
		Remedy:     "Move its users to a topic with a valid name, and then delete it.",
	},
	{
		Code:       Perm,
		Severities: []Severity{Info},
		Meaning:    "A broker itself has a topic without the write permission, or without write queues.",
		Cost:       "Producers skip that group. If every group is like this, sends fail.",
		Remedy: "Nothing, if that is intended. Otherwise make the topic writable, and check that the broker's " +
			"brokerPermission is 6.",
		Commands: []string{`mqadmin updateTopic -n "$NAMESRV_ADDR" -b ADDRESS -t TOPIC -r QUEUES -w QUEUES -p 6`},
	},
	{
		Code:       NotRecording,
		Heading:    "The node",
		Severities: []Severity{Critical, Warning},
		Meaning:    "Events do not reach the disk. It is a warning for a past moment of which the event log has no record.",
		Cost:       "Routes still follow the brokers. Admin writes are refused, and history may have a gap.",
		Remedy:     "Free space on the data directory's disk, or repair the disk. The node then records again by itself.",
	},
	{
		Code:       NodeDown,
		Severities: []Severity{Warning, Info},
		Meaning: "At that moment the node had crashed, or had been stopped. A clean stop is info. Only a past moment or a " +
			"data directory has this finding.",
		Cost:   "Clients had to ask another NameServer.",
		Remedy: "Ask another node what clients were told at that time.",
	},
	{
		Code:       NotReady,
		Severities: []Severity{Info},
		Meaning:    "The node has just started, and needWaitForService is set.",
		Cost:       "Lookups fail until the wait is over.",
		Remedy:     "Wait, or switch needWaitForService off: this node recovers its routes when it starts.",
		Commands:   []string{`mqadmin updateNamesrvConfig -n "$NAMESRV_ADDR" -k needWaitForService -v false`},
	},
	{
		Code:       PeerDiffers,
		Severities: []Severity{Warning},
		Meaning:    "Another NameServer has given other routes for two comparisons in a row.",
		Cost:       "Clients of the two NameServers may use different queues.",
		Remedy: "Check that every broker's namesrvAddr names every node, and repeat an admin command on the node that " +
			"missed it.",
	},
	{
		Code:       PeerUnreachable,
		Severities: []Severity{Warning},
		Meaning:    "A NameServer in --peers could not be read.",
		Cost:       "This node cannot tell whether the two agree.",
		Remedy:     "Start the peer, or check the network and the --peers flags. Take a retired peer out of --peers.",
	},
	{
		Code:       FeedBehind,
		Severities: []Severity{Warning},
		Meaning:    "The feed cannot publish, or is over 10,000 events behind.",
		Cost:       "Subscribers are not told of route changes in time. Lookups are not affected.",
		Remedy:     "Check NATS and the process log. The feed catches up by itself.",
	},
	{
		Code:       DamagedFile,
		Severities: []Severity{Warning},
		Meaning:    "A file that the event log still uses is damaged.",
		Cost:       "Part of history cannot be read. Routes are not affected.",
		Remedy:     "Leave the file where it is: retention will trim it. Check the disk, and see how much can be read.",
		Commands:   []string{"routelog verify"},
	},
	{
		Code:       DamagedLog,
		Severities: []Severity{Warning},
		Meaning:    "The event log was damaged at a start. The node moved it aside and began a new one.",
		Cost:       "This node's history begins at that start. The earlier history is only in that directory.",
		Remedy: "Check the disk. Read the earlier history with this command. To clear the finding, move the directory out " +
			"of the data directory, to where you keep backups.",
		Commands: []string{"routelog events --data-dir DIR"},
	},
	{
		Code:       DamagedCopy,
		Severities: []Severity{Warning},
		Meaning:    "A damaged snapshot or NATS store was moved aside and replaced.",
		Cost:       "No history is lost, but the disk may be failing.",
		Remedy:     "Check the disk. The node does not need the copy, so you may remove it.",
		Commands:   []string{"rm -r -- DIR"},
	},
	{
		Code:       MaintenanceFailing,
		Severities: []Severity{Warning},
		Meaning:    "Snapshots or retention fail.",
		Cost:       "The data directory keeps growing, and the next start is slower.",
		Remedy: "Correct what the error names, such as a full disk or an --archive-dir that cannot be written. The node " +
			"tries again by itself.",
	},
	{
		Code:       HistoryUnread,
		Severities: []Severity{Warning},
		Meaning:    "The node could not read back its recent events, or there were too many.",
		Cost:       "A broker that was lost before that time is not reported.",
		Remedy: "Compare 'routelog brokers' with the brokers that should be there. If the text gives an error, check the " +
			"event log, and restart the node when the disk is well.",
		Commands: []string{"routelog verify"},
	},
	{
		Code:       ClockJumped,
		Severities: []Severity{Warning, Info},
		Meaning: "The wall clock jumped by 5 s or more. It is a warning for an hour or until a restart, and then info while " +
			"an earlier event's time is still ahead of the clock.",
		Cost:   "Times in history may be wrong around the jump. Routes and leases are not affected.",
		Remedy: "Check the host's time service. To look at that stretch of history, give event numbers and not times.",
	},
}
