package servertest

// Reload does to the node what SIGHUP does to the command.
func (n *Node) Reload() error { return n.server.Reload() }
