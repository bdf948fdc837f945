package projections

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf16"
)

// Clients pick a sharding key's broker by its place in a route, and Apache's NameServer lists brokers
// as a Java hash table happens to hold them. We give the same order, so that no key moves.

// SortNames puts group names in the order of a route's queueDatas, or of its brokerDatas.
func SortNames(names []string, forBrokerDatas bool) {
	n := len(names)
	if forBrokerDatas {
		n++ // that table grows one name sooner
	}
	mask := slotMask(n)
	slices.SortFunc(names, func(a, b string) int { return compareNames(a, b, mask) })
}

// Slot returns a name's place in such a table, when it holds n names.
func Slot(name string, n int) uint32 { return spread(name) & slotMask(n) }

// slotMask gives the slots of a table that is at most three quarters full with n names.
func slotMask(n int) uint32 {
	if n <= 12 {
		return 15
	}
	return 1<<bits.Len(uint(4*n-1)/3) - 1
}

func compareNames(a, b string, mask uint32) int {
	if c := cmp.Compare(spread(a)&mask, spread(b)&mask); c != 0 {
		return c
	}
	return strings.Compare(a, b)
}

func spread(name string) uint32 {
	var h uint32
	for _, r := range name {
		if r > 0xFFFF {
			var high rune
			high, r = utf16.EncodeRune(r)
			h = 31*h + uint32(high)
		}
		h = 31*h + uint32(r)
	}
	return h ^ h>>16
}
