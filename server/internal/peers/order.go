package peers

import (
	"fmt"
	"slices"
)

// order compares the nodes that have the same groups as the fullest: order depends on who is there.
func (d *differ) order(topic string, routed []*view) {
	queues := func(v *view) []string { return v.routes[topic].queueOrder() }
	brokers := func(v *view) []string { return v.routes[topic].brokerOrder() }
	fullest := slices.MaxFunc(routed, func(a, b *view) int {
		return len(a.routes[topic].entries) - len(b.routes[topic].entries)
	})
	for k, order := range map[*kind]func(*view) []string{queueOrder: queues, brokerOrder: brokers} {
		want := order(fullest)
		var nodes []string
		var orders [][]string
		at := len(want)
		for _, v := range routed {
			got := order(v)
			if !slices.Equal(got, want) && !sameNames(got, want) {
				continue
			}
			nodes = append(nodes, v.node)
			orders = append(orders, got)
			for i := range at {
				if got[i] != want[i] {
					at = i
					break
				}
			}
		}
		if at == len(want) {
			continue
		}
		var s sides
		for i, node := range nodes {
			s = s.with(node, fmt.Sprintf("%s in place %d", orders[i][at], at+1))
		}
		d.touch(d.note(k, s), "")
	}
}

func sameNames(a, b []string) bool {
	return len(a) == len(b) && slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
