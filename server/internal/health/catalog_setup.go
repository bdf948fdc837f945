package health

var setupCodes = []description{
	{
		Code:       Clash,
		Heading:    "Brokers that are set up wrong",
		Severities: []Severity{Critical, Warning, Info},
		Meaning:    "Brokers of two clusters use one brokerName. The later one is kept out.",
		Cost: "Nobody reaches a broker that is kept out. If both are routed, routes mix the topics and addresses of " +
			"two clusters, so messages can go to the wrong one.",
		Remedy:   "Give one cluster's brokers another brokerName, and restart them.",
		Commands: []string{"routelog events --last 10 --broker NAME"},
	},
	{
		Code:       IDContested,
		Severities: []Severity{Critical, Warning},
		Meaning: "Two addresses register with one brokerName and brokerId. A second master is kept out. Two slaves " +
			"keep replacing each other.",
		Cost: "Nobody reaches a master that is kept out. Consumers switch between two slaves, " +
			"and so can miss messages or read them twice.",
		Remedy: "Stop the broker that should not have this name, or give it another brokerName, or another brokerId " +
			"if it is meant as a slave. If a master that is kept out is the right one, " +
			"stop the other and then run routelog retire.",
		Commands: []string{"routelog events --last 10 --broker NAME"},
	},
	{
		Code:       AddressShared,
		Severities: []Severity{Critical},
		Meaning:    "Two broker names have one address, as when two containers have the same brokerIP1.",
		Cost: "Requests for both names reach one broker, so sends go astray or fail, and the other broker's " +
			"messages are not read.",
		Remedy:   "Give each broker its own brokerIP1 or listenPort, and restart it.",
		Commands: []string{"routelog events --last 10 --broker ADDRESS"},
	},
	{
		Code:       BadAddress,
		Severities: []Severity{Critical, Warning},
		Meaning: "A broker's address is not HOST:PORT, is 0.0.0.0 or multicast, or is loopback though the broker " +
			"registered from another address. It is critical for a master.",
		Cost: "Clients are given an address at which they cannot reach the broker.",
		Remedy: "Set brokerIP1 to an address that clients can reach, with no comment or space after it. " +
			"Then restart the broker.",
	},
	{
		Code:       NoOutsideAddress,
		Severities: []Severity{Warning},
		Meaning:    "The node has --outside-listen, and no --outside-address covers a broker's address.",
		Cost:       "Outside clients that cannot reach the inside address fail with \"connect to ... failed\".",
		Remedy: "Add --outside-address INSIDE=OUTSIDE for the broker on every node. " +
			"If outside clients can reach its address, give that address on both sides.",
	},
	{
		Code:       OutsideShared,
		Severities: []Severity{Critical},
		Meaning: "The outside port gives out one address for several brokers, as when a rule for a whole host meets " +
			"a rule for one port.",
		Cost: "Outside clients reach only one of those brokers. They send to the wrong one, " +
			"and never read the others.",
		Remedy: "Give each broker an outside address and port of its own with --outside-address, on every node.",
	},
	{
		Code:       BadHAAddress,
		Severities: []Severity{Warning},
		Meaning: "A master with slaves offers an haServerAddr that is malformed, is loopback though a slave is on " +
			"another host, or is also another master's.",
		Cost: "Slaves do not get the master's messages, so those are lost if the master's disk is.",
		Remedy: "Set brokerIP2 and haListenPort on the master to an address of its own that the slaves can reach. " +
			"Then restart it.",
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
		Cost: "The broker is not in the cluster, group or zone that was meant, so new topics and some clients pass " +
			"it by.",
		Remedy: "Correct the name in the broker's configuration, and restart the broker. A properties file keeps " +
			"everything up to the end of the line.",
	},
	{
		Code:       BadID,
		Severities: []Severity{Warning, Info},
		Meaning:    "A broker has a negative brokerId. It is info for the first 75 s, which an election may take.",
		Cost:       "No producer sends to the broker, and its topic table can overwrite the master's in routes.",
		Remedy: "Set brokerId to 0 for a master, and higher for a slave. In a DLedger or controller group, " +
			"check that the broker can reach the other members or the controller.",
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
		Meaning: "The brokers of a group differ in their zone or in enableSlaveActingMaster, " +
			"and overwrite each other's.",
		Cost: "The group's route changes with every registration. Clients in zone mode keep losing the group, and a " +
			"slave may not stand in for its master.",
		Remedy: "Give every broker of the group the same zone and the same enableSlaveActingMaster. " +
			"Restart those that you changed.",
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
}
