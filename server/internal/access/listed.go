package access

import (
	"maps"
	"slices"
)

// Listed returns the entries in force as text, and the names of the access keys. Each list is sorted, and is
// nil if it is not set. No secret is among them.
func (p *Policy) Listed() (clientList, brokerList, adminList, keyNames []string) {
	r := p.inForce.Load()
	return r.lists[clients].texts(), r.lists[brokers].texts(), r.lists[admin].texts(), slices.Sorted(maps.Keys(r.secrets))
}

func (l *list) texts() []string {
	if l == nil {
		return nil
	}
	var texts []string
	for _, network := range l.networks {
		texts = append(texts, network.String())
	}
	if l.private {
		texts = append(texts, entryPrivate)
	}
	for _, name := range l.certs {
		texts = append(texts, "cert:"+name)
	}
	for _, name := range l.keys {
		texts = append(texts, "key:"+name)
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}
