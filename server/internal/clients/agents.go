package clients

import "fmt"

// MayHaveAgent reports whether the caller is a Java client. No other can have the agent.
func (c Caller) MayHaveAgent() bool { return c.Language == "JAVA" }

// AgentCount returns how many of the client's open connections have the agent.
func (c Client) AgentCount() AgentCount {
	if !c.MayHaveAgent() {
		return AgentCount{}
	}
	return AgentCount{JavaConnections: c.Connections, Agents: c.Agents}
}

// AgentCount says how many of some connections have the agent.
type AgentCount struct {
	JavaConnections int `json:"javaConnections"`
	Agents          int `json:"agents"`
}

// Add counts more connections.
func (n *AgentCount) Add(other AgentCount) {
	n.JavaConnections += other.JavaConnections
	n.Agents += other.Agents
}

// Lacking reports whether a connection could have the agent, and has none.
func (n AgentCount) Lacking() bool { return n.Agents < n.JavaConnections }

// String returns "yes", "no", "2 of 3", or "-" if none could have it.
func (n AgentCount) String() string {
	switch {
	case n.JavaConnections == 0:
		return "-"
	case n.Agents == 0:
		return "no"
	case n.Lacking():
		return fmt.Sprintf("%d of %d", n.Agents, n.JavaConnections)
	}
	return "yes"
}
