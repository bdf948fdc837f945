package feed

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/remoting"
)

// updates lists the topics of before whose routes differ in after, by name.
func updates(before, after *table, c *Change) []Update {
	type shape struct {
		before, after *row
		trueIDs       bool
	}
	var list []Update
	compare := comparison{before: before, after: after, same: map[groupView]bool{}}
	routes := router{table: after}
	alike := map[shape]Update{}
	for _, name := range slices.Sorted(maps.Keys(before.topics)) {
		old := before.topics[name]
		now := after.topics[name]
		kind := shape{before: old.row, after: now.row, trueIDs: strings.HasPrefix(name, projections.MemberPrefix)}
		u, ok := alike[kind]
		if !ok {
			u = Update{
				Header: c.Header,
				Change: Updated,
				Caller: c.Caller,
				Groups: compare.groups(old.row, now.row, kind.trueIDs),
				Route:  routes.route(now.row, kind.trueIDs),
			}
			u.Cause = c.CauseOf(u.Groups)
			if old.row == nil {
				u.Change = Created
			} else if now.row == nil {
				u.Change = Deleted
			}
			alike[kind] = u
		}
		if len(u.Groups) == 0 && (now.row == nil || reflect.DeepEqual(old.extras, now.extras)) {
			continue
		}
		u.Topic = name
		if u.Route != nil && now.extras != nil {
			u.Route = new(*u.Route)
			u.Route.OrderTopicConf = now.extras.OrderTopicConf
			u.Route.Mappings = now.extras.Mappings
		}
		list = append(list, u)
	}
	return list
}

type groupView struct {
	name     string
	promoted bool
}

type comparison struct {
	before, after *table
	same          map[groupView]bool
}

// groups names those that look different in two rows' routes, sorted.
func (c *comparison) groups(before, after *row, trueIDs bool) []string {
	names := []string{}
	a := before.all()
	b := after.all()
	for len(a)+len(b) > 0 {
		switch {
		case len(b) == 0 || len(a) > 0 && a[0].BrokerName < b[0].BrokerName:
			names = append(names, a[0].BrokerName)
			a = a[1:]
		case len(a) == 0 || b[0].BrokerName < a[0].BrokerName:
			names = append(names, b[0].BrokerName)
			b = b[1:]
		default:
			view := groupView{name: a[0].BrokerName, promoted: mayPromote(a[0], trueIDs)}
			if a[0] != b[0] || !c.sameBrokers(view) {
				names = append(names, a[0].BrokerName)
			}
			a = a[1:]
			b = b[1:]
		}
	}
	return names
}

func (c *comparison) sameBrokers(p groupView) bool {
	x := c.before.groups[p.name]
	y := c.after.groups[p.name]
	if x == y || x == nil || y == nil {
		return x == y
	}
	same, ok := c.same[p]
	if !ok {
		same = reflect.DeepEqual(x.shown(p.promoted), y.shown(p.promoted)) &&
			reflect.DeepEqual(x.FilterServers, y.FilterServers)
		c.same[p] = same
	}
	return same
}

func mayPromote(q remoting.QueueData, trueIDs bool) bool {
	return !trueIDs && q.Perm&event.PermWrite == 0
}

// shown returns the group as a route has it.
func (g *Group) shown(mayPromote bool) remoting.BrokerData {
	data := g.BrokerData
	if g.Acting && mayPromote {
		lowest := slices.Min(slices.Collect(maps.Keys(g.Addrs)))
		data.Addrs = maps.Clone(g.Addrs)
		delete(data.Addrs, lowest)
		data.Addrs[event.MasterID] = g.Addrs[lowest]
	}
	return data
}

// router builds the routes of one table. Most rows hold the same groups as the one before, so it keeps
// their order.
type router struct {
	table           *table
	last            []remoting.QueueData
	queues, brokers []int // indexes into last, in the order of a route's two lists
}

// route builds what the NameServer tells a client, in the same order, but for the Extras.
func (b *router) route(r *row, trueIDs bool) *remoting.Route {
	if r == nil {
		return nil
	}
	sameGroup := func(x, y remoting.QueueData) bool { return x.BrokerName == y.BrokerName }
	if !slices.EqualFunc(b.last, r.entries, sameGroup) {
		b.last = r.entries
		b.queues = r.order(false)
		b.brokers = r.order(true)
	}
	route := &remoting.Route{
		BrokerDatas:   make([]remoting.BrokerData, 0, len(r.entries)),
		QueueDatas:    make([]remoting.QueueData, 0, len(r.entries)),
		FilterServers: map[string][]string{},
	}
	for _, i := range b.queues {
		route.QueueDatas = append(route.QueueDatas, r.entries[i])
	}
	for _, i := range b.brokers {
		if g := b.table.groups[r.entries[i].BrokerName]; g != nil {
			route.BrokerDatas = append(route.BrokerDatas, g.shown(mayPromote(r.entries[i], trueIDs)))
			maps.Copy(route.FilterServers, g.FilterServers)
		}
	}
	return route
}

// order returns the indexes of the row's entries in the order of queueDatas, or of brokerDatas.
func (r *row) order(brokerDatas bool) []int {
	names := make([]string, len(r.entries))
	indexes := make([]int, len(r.entries))
	for i, q := range r.entries {
		names[i] = q.BrokerName
	}
	projections.SortNames(names, brokerDatas)
	for i, name := range names {
		indexes[i], _ = findGroup(r.entries, name)
	}
	return indexes
}
