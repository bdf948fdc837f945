package publisher

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/remoting"
)

// fewGroups is how many groups are looked up in a row, rather than the row walked.
const fewGroups = 8

// diff is how the routes of two states differ. Topics share rows, so it compares each pair of rows once.
type diff struct {
	feed.Delta
	before, after *projections.State
	topics        []topicDiff

	candidates []string        // the groups that may differ
	regrouped  map[string]bool // those whose brokers do; true if a route may show a slave as master
	rows       map[[2]projections.Row]*rowDiff
	queues     map[string]int // indexes into Delta.Queues, by content
}

type topicDiff struct {
	name   string
	row    *rowDiff
	extras bool // they differ
}

type rowDiff struct {
	verb   feed.Verb
	size   int      // how many groups there are now
	groups []string // those that differ, sorted
	queues int      // index into Delta.Queues, or -1
	unsure bool     // whether the route differs depends on the topic's name
	fields []byte   // what route messages of this row have in common, once one is sent
}

// diffEvent returns what one event did to routes.
func diffEvent(before, after *projections.State, e event.Event) *diff {
	groups, topics := projections.Affected(before, after, e)
	d := newDiff(before, after, groups)
	d.topics = make([]topicDiff, 0, len(topics))
	for _, topic := range topics {
		d.addTopic(topic)
	}
	if !d.empty() {
		d.Causes = causes(e)
	}
	return d
}

// allRoutes returns the routes of some topics, or with none of all.
func allRoutes(s *projections.State, topics []string) *feed.Delta {
	var groups []string
	for g := range s.Groups() {
		groups = append(groups, g.Name)
	}
	d := newDiff(projections.Empty(), s, groups)
	for _, topic := range topics {
		d.addTopic(topic)
	}
	if len(topics) == 0 {
		for topic := range s.Topics("") {
			d.addTopic(topic)
		}
	}
	return new(d.Delta)
}

func newDiff(before, after *projections.State, groups []string) *diff {
	d := &diff{
		before: before, after: after, candidates: groups,
		regrouped: map[string]bool{}, rows: map[[2]projections.Row]*rowDiff{}, queues: map[string]int{},
	}
	for _, name := range groups {
		if old, now := groupOf(before, name), groupOf(after, name); !reflect.DeepEqual(old, now) {
			d.Groups, d.regrouped[name] = append(d.Groups, now), old.Acting || now.Acting
		}
	}
	return d
}

func (d *diff) empty() bool { return len(d.Groups)+len(d.Queues)+len(d.Extras) == 0 }

func (d *diff) addTopic(name string) {
	pair := [2]projections.Row{d.before.Entries(name), d.after.Entries(name)}
	r, ok := d.rows[pair]
	if !ok {
		r = d.compare(pair[0], pair[1])
		d.rows[pair] = r
	}
	if r.queues >= 0 {
		d.Queues[r.queues].Topics = append(d.Queues[r.queues].Topics, name)
	}
	old, now := extrasOf(d.before, name, pair[0]), extrasOf(d.after, name, pair[1])
	extras := old != now && !reflect.DeepEqual(old, now)
	if extras && now != nil {
		d.Extras = append(d.Extras, *now)
	} else if extras {
		d.Extras = append(d.Extras, feed.Extras{Topic: name})
	}
	if extras || len(r.groups) > 0 {
		d.topics = append(d.topics, topicDiff{name, r, extras})
	}
}

func (d *diff) compare(before, after projections.Row) *rowDiff {
	r := &rowDiff{verb: feed.Updated, size: after.Len(), groups: []string{}, queues: -1}
	if before.Len() == 0 {
		r.verb = feed.Created
	} else if after.Len() == 0 {
		r.verb = feed.Deleted
	}
	var q feed.Queues
	for _, name := range d.namesIn(before, after) {
		old, had := before.Find(name)
		now, has := after.Find(name)
		acting, regrouped := d.regrouped[name]
		switch {
		case had && !has:
			q.Removed = append(q.Removed, name)
		case has && (!had || queueData(old) != queueData(now)):
			q.Set = append(q.Set, queueData(now))
		case has && regrouped:
			r.unsure = r.unsure || acting
		default:
			continue
		}
		r.groups = append(r.groups, name)
	}
	if len(q.Set)+len(q.Removed) > 0 {
		key := fmt.Sprintf("%#v%q", q.Set, q.Removed)
		if _, ok := d.queues[key]; !ok {
			d.queues[key], d.Queues = len(d.Queues), append(d.Queues, q)
		}
		r.queues, r.unsure = d.queues[key], false
	}
	return r
}

// namesIn returns, sorted, at least the groups that may differ between two rows.
func (d *diff) namesIn(rows ...projections.Row) []string {
	if len(d.candidates) <= fewGroups {
		return d.candidates
	}
	var names []string
	for _, row := range rows {
		for e := range row.All() {
			names = append(names, e.Group)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func queueData(e event.Entry) remoting.QueueData {
	return remoting.QueueData{BrokerName: e.Group, Perm: e.Perm, Read: e.Reported.Read, Write: e.Reported.Write, SysFlag: e.Reported.SysFlag}
}

func groupOf(s *projections.State, name string) feed.Group {
	view := feed.Group{BrokerData: remoting.BrokerData{Name: name, Addrs: map[int64]string{}}}
	g := s.Group(name)
	if g == nil {
		return view
	}
	view.Cluster, view.Zone, view.ActingMaster = g.Cluster, g.Zone, g.ActingMaster
	view.Acting, view.FilterServers = s.Promotes("", g, 0), map[string][]string{}
	for _, m := range g.Members {
		view.Addrs[m.ID] = m.Addr
		if servers := s.FilterServers(g, m.Addr); len(servers) > 0 {
			view.FilterServers[m.Addr] = servers
		}
	}
	return view
}

// extrasOf returns nil if the topic has no route, or none of these fields in it.
func extrasOf(s *projections.State, topic string, row projections.Row) *feed.Extras {
	if row.Len() == 0 {
		return nil
	}
	conf, _ := s.OrderConf(topic)
	mappings := s.Mappings(topic)
	if conf == "" && len(mappings) == 0 {
		return nil
	}
	x := &feed.Extras{Topic: topic, OrderTopicConf: conf, Mappings: map[string]remoting.Mapping{}}
	for _, m := range mappings {
		ids := make(map[int32]int32, len(m.Queues))
		for _, q := range m.Queues {
			ids[q.Logical] = q.Physical
		}
		x.Mappings[m.BName] = remoting.Mapping{
			BName: m.BName, CurrIDs: ids, Dirty: m.Dirty, Epoch: m.Epoch, Scope: m.Scope, Topic: m.InfoTopic, TotalQueues: m.TotalQueues,
		}
	}
	return x
}

// causes names the brokers that an event is about.
func causes(e event.Event) (list []feed.Cause) {
	add := func(b event.Broker) { list = append(list, feed.Cause{Kind: e.Kind(), Broker: b.Name, Addr: b.Addr}) }
	switch d := e.Data.(type) {
	case *event.Registered:
		add(d.Broker)
	case *event.Unregistered:
		add(d.Broker)
	case *event.Expired:
		add(d.Broker)
	case *event.Retracted:
		add(d.Broker)
	case *event.Closed:
		for _, r := range d.Removed {
			add(r.Broker)
		}
	case *event.WriteWiped:
		add(event.Broker{Name: d.Group})
	case *event.WriteAdded:
		add(event.Broker{Name: d.Group})
	case *event.TopicAdded:
		if len(d.Groups) == 1 { // as when a broker registers one new topic
			add(event.Broker{Name: d.Groups[0]})
		}
	}
	return list
}
