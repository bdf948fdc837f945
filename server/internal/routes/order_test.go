package routes

import (
	"regexp"
	"strings"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// keysOf returns the keys of the first map with that name in topic T's route.
func keysOf(s *projections.State, name string, o Options) string {
	body, _ := Append(nil, s, "T", o)
	_, rest, _ := strings.Cut(string(body), `"`+name+`":`)
	inside, _, _ := strings.Cut(rest, "}")
	var keys []string
	for _, m := range regexp.MustCompile(`[{,](?:"([^"]+)"|(-?\d+)):`).FindAllStringSubmatch(inside, -1) {
		keys = append(keys, m[1]+m[2])
	}
	return strings.Join(keys, " ")
}

// The orders here are those of Apache's NameServer 5.5.0 on Java 17.
func TestOrderOfBrokerIDs(t *testing.T) {
	for _, c := range []struct {
		ids                   []int64
		promote               bool
		standard, bare, zoned string
	}{
		{[]int64{3, 0}, false, "0 3", "0 3", "0 3"},
		{[]int64{2, 5}, false, "2 5", "5 2", "2 5"},
		{[]int64{10, 17, 0}, false, "0 10 17", "0 17 10", "0 17 10"},
		{[]int64{1, 4}, true, "0 4", "4 0", "0 4"},
		{[]int64{1, 2}, true, "0 2", "0 2", "0 2"},
	} {
		s := projections.Empty()
		if c.promote {
			s = do(s, projections.UpdateConfig{Set: []event.Pair{{Key: "supportActingMaster", Value: "true"}}})
		}
		for _, id := range c.ids {
			r := registration(1, id, "T", "U")
			r.Zone = "east"
			s = do(s, r)
		}
		for o, want := range map[Options]string{{}: c.standard, {BareKeys: true}: c.bare, {BareKeys: true, Zone: "east"}: c.zoned} {
			if got := keysOf(s, "brokerAddrs", o); got != want {
				t.Errorf("ids %v with %+v: got %s, want %s", c.ids, o, got, want)
			}
		}
	}
}

func TestOrderOfFilterServersAndStaticQueues(t *testing.T) {
	s := projections.Empty()
	// The two addresses share a slot, and broker-b comes first in a route.
	for name, addr := range map[string]string{"broker-a": "127.0.0.1:34763", "broker-b": "127.0.0.1:40399"} {
		r := registration(0, 0, "T", "U")
		r.Broker.Name, r.Broker.Addr, r.Lease.FilterServers = name, addr, []string{"127.0.0.9:1"}
		r.Mappings = []event.Mapping{{Topic: "T", BName: name, Queues: []event.QueuePair{{Logical: 2}, {Logical: 10}, {Logical: 17}}}}
		s = do(s, r)
	}
	for name, want := range map[string][2]string{
		"filterServerTable": {"127.0.0.1:34763 127.0.0.1:40399", "127.0.0.1:40399 127.0.0.1:34763"},
		"currIdMap":         {"2 10 17", "17 2 10"},
	} {
		if got := [2]string{keysOf(s, name, Options{}), keysOf(s, name, Options{BareKeys: true})}; got != want {
			t.Errorf("%s in standard JSON and with bare keys: got %q, want %q", name, got, want)
		}
	}
}
