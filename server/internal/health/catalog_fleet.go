package health

var fleetCodes = []description{
	{
		Code:       Borrowed,
		Heading:    "The fleet",
		Severities: []Severity{Warning, Info},
		Meaning: "A broker does not reach some nodes, which borrow it from a peer. It is info for 75 s after the " +
			"broker joins or the node starts, because the broker's next registration may still come.",
		Cost: "Routes are right for now. If the nodes that hear the broker stop, the other nodes lose it too.",
		Remedy: "Check that the broker's namesrvAddr names every node, that the network lets it connect to each, " +
			"and that each node's --allow-brokers admits it.",
	},
	{
		Code:       PeerDiffers,
		Severities: []Severity{Warning, Info},
		Meaning:    "A peer keeps giving other routes, or has other settings. It is info if clients are not affected.",
		Cost:       "Clients of the two NameServers may use different queues.",
		Remedy: "Check that every broker's namesrvAddr names every node, and repeat an admin command on the node " +
			"that missed it.",
	},
	{
		Code:       PeerUnreachable,
		Severities: []Severity{Warning},
		Meaning:    "A NameServer in --peers could not be read, or --peers means no node but this one.",
		Cost:       "This node cannot tell whether the two agree.",
		Remedy:     "Start the peer, or check the network and the --peers flags. Take a retired peer out of --peers.",
	},
	{
		Code:       PeerCannotLend,
		Severities: []Severity{Warning, Info},
		Meaning:    "This node cannot borrow from a peer. It is info if the peer is Apache's NameServer.",
		Cost:       "A broker that reaches only that peer is missing from this node's routes.",
		Remedy: "If the peer does not answer, check its process and the network. If it refuses, let its " +
			"--allow-brokers admit this node. If it runs another program or version, replace it with this version.",
	},
	{
		Code:       PublicRefused,
		Severities: []Severity{Warning, Info},
		Meaning:    "In the last 75 s, a caller at a public address was refused. It is a warning if it was a broker.",
		Cost: "A broker of yours leaves the routes when its lease ends. " +
			"A command of yours changed nothing on this node.",
		Remedy: "If the caller is yours, restart each node with the flag that the finding gives. If it is not, " +
			"close the port to it with a firewall.",
		Commands: []string{"routelog events --last 10 --kind request.refused"},
	},
}
