//go:build apache && unix

package apachetest

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/routelog/routelog/server/remoting"
)

var (
	bareKey   = regexp.MustCompile(`([{,])(-?\d+):`)
	quotedKey = regexp.MustCompile(`([{,])"(-?\d+)":`)
	mapping   = regexp.MustCompile(`"([^"]+)":\{"bname":.*?"totalQueues":\d+\},?`)
)

// sameRoute undoes each listed difference that applies, and then wants the same bytes.
func (d *duel) sameRoute(request *remoting.Frame, theirs, ours []byte) bool {
	topic, fields := request.Fields.Get("topic"), request.Fields
	zoned := strings.EqualFold(fields.Get("__ZONE_MODE"), "true") && strings.TrimSpace(fields.Get("__ZONE_NAME")) != ""
	if zoned && (request.Version == 0 || request.Version >= remoting.Version494 || strings.EqualFold(fields.Get("acceptStandardJsonOnly"), "true")) {
		d.allow(zoneDialect)
		if bareKey.Match(ours) {
			return false
		}
		// With its bare keys go the orders of its hash tables.
		theirs, ours = sortKeys(theirs, allMaps), sortKeys(quotedKey.ReplaceAll(ours, []byte("$1$2:")), allMaps)
	}

	names := d.groupsOf(topic)
	outlived := false
	without := func(body []byte) []byte {
		body = mapping.ReplaceAllFunc(body, func(m []byte) []byte {
			group := string(mapping.FindSubmatch(m)[1])
			if !slices.Contains(names, group) {
				names = append(names, group)
			}
			if d.orphaned[place{topic, group}] {
				outlived = true
				return nil
			}
			return m
		})
		body = bytes.Replace(body, []byte("},}}"), []byte("}}}"), 1)
		return bytes.Replace(body, []byte(`,"topicQueueMappingByBroker":{}`), nil, 1)
	}
	if theirs, ours = without(theirs), without(ours); outlived {
		d.allow(staticMapping)
	}

	if bytes.Equal(theirs, ours) {
		return true
	}
	d.allow(routeOrder)
	if d.orderHasHistory(names) {
		return sameButForOrder(theirs, ours)
	}
	return d.idsShareASlot(names) && bareKey.Match(theirs) && bytes.Equal(sortKeys(theirs, addresses), sortKeys(ours, addresses))
}

// idsShareASlot reports whether Java's order of a group's addresses can depend on which came first.
func (d *duel) idsShareASlot(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		addrs, slots := d.info.Brokers[name].Addrs, map[int64]bool{}
		for id := range addrs {
			slots[max(id, 0)%16] = true
		}
		return len(slots) < len(addrs)
	})
}

// The maps of a route, by the pattern of their names.
const (
	addresses = "brokerAddrs|filterServerTable"
	allMaps   = addresses + "|currIdMap|topicQueueMappingByBroker"
)

// sortKeys sorts the entries of the maps with those names, and changes no other byte of a route.
func sortKeys(route []byte, names string) []byte {
	route = bytes.Clone(route)
	// Inner maps come later in the text, so going backwards sorts them before they move.
	for _, at := range slices.Backward(regexp.MustCompile(`"(`+names+`)":\{`).FindAllIndex(route, -1)) {
		var entries [][]byte
		for i, from, depth := at[1], at[1], 0; depth >= 0; i++ {
			switch route[i] { // no name in these maps has a bracket or a comma
			case '{', '[':
				depth++
			case '}', ']':
				depth--
			}
			if depth < 0 || depth == 0 && route[i] == ',' {
				entries, from = append(entries, route[from:i]), i+1
			}
		}
		slices.SortFunc(entries, bytes.Compare)
		copy(route[at[1]:], bytes.Join(entries, []byte(",")))
	}
	return route
}

// orderHasHistory reports whether Java's order of these groups can depend on more than their names: two
// of them share a slot of its hash table, or the table may have grown for names that have gone.
func (d *duel) orderHasHistory(names []string) bool {
	size := func(names int) (slots uint32) {
		for slots = 16; names > int(slots)*3/4; {
			slots *= 2
		}
		return slots
	}
	taken := map[uint32]bool{}
	for _, name := range names {
		var h uint32
		for _, unit := range utf16.Encode([]rune(name)) {
			h = 31*h + uint32(unit)
		}
		taken[(h^h>>16)%size(len(names))] = true
	}
	return len(taken) < len(names) || size(d.mostGroups) > size(len(names))
}
