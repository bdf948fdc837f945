package loan

// Forget drops what a peer has said. From now on it counts as a peer that has never answered.
func (l *Ledger) Forget(addr string) { delete(l.peers, addr) }
