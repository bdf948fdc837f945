//go:build apache && unix

package apachetest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// link is a connection to each server.
type link struct {
	apache, ours *caller
	order        int               // rises as links are opened
	renamed      []remoting.Broker // that it carried until another name took their address
}

func (l *link) both() []*caller { return []*caller{l.apache, l.ours} }

// duel sends the same requests to Apache's NameServer and to routelog.
type duel struct {
	t            *testing.T
	apache, ours string
	addrs        []string        // for made-up brokers: real listeners, because both servers send them notices
	marker       remoting.Broker // comes and goes, to show that earlier removals are done
	client       *link
	plays, opens int

	links  map[int]*link
	topics []string
	static string // the topic that may have mappings
	memory

	compared, audits, skipped int
	tally                     map[string]int
}

// neutralSwitches are the defaults, but with no wait, whose end would depend on timing.
func neutralSwitches() []event.Pair {
	switches := event.DefaultSwitches()
	switches.WaitSecondsForService = 0
	return switches.Pairs()
}

func newDuel(t *testing.T) *duel {
	// With one thread, Apache's NameServer handles a one-way request before the one that follows it.
	apache, ours := startApache(t, "defaultThreadPoolNums=1"), startRoutelog(t, "--sweep-after", "1h", "--no-nats", "--log-level", "warn")
	d := &duel{t: t, apache: apache.addr, ours: ours.addr, tally: map[string]int{}}
	for range mostActors {
		d.addrs = append(d.addrs, startTap(t, "").addr)
	}
	d.marker = remoting.Broker{Cluster: "marker", Name: "marker", Addr: startTap(t, "").addr}
	d.client = &link{apache: dial(t, d.apache), ours: dial(t, d.ours)}
	d.reset()
	return d
}

// play plays the steps of an episode that keep names, or all if it is nil. It returns those that it
// reached, and the first difference.
func (d *duel) play(seed uint64, keep []int) (played []step, err error) {
	defer d.reset()
	d.plays++
	e := generate(seed, d.addrs, fmt.Sprint("static-", d.plays))
	d.topics, d.static = e.topics, e.static
	for i, s := range e.steps {
		if keep == nil || slices.Contains(keep, i) {
			played = append(played, s)
			if err := d.step(s); err != nil {
				return played, err
			}
		}
	}
	for _, topic := range d.topics {
		for _, version := range []int32{remoting.Version452, remoting.Version550} {
			request := remoting.NewRequest(remoting.GetRoute, "topic", topic)
			request.Version = version
			if err := d.audit(request); err != nil {
				return played, err
			}
		}
	}
	return played, nil
}

// reset empties both servers. Only KV namespaces stay, on both alike.
func (d *duel) reset() {
	for _, c := range d.client.both() {
		var lines strings.Builder
		for _, pair := range neutralSwitches() {
			fmt.Fprintf(&lines, "%s=%s\n", pair.Key, pair.Value)
		}
		servertest.Check(d.t, c.configure(lines.String()).Err())
		for name, group := range c.clusterInfo().Brokers {
			for _, addr := range group.Addrs {
				for _, cluster := range clusters {
					c.Must(remoting.Broker{Cluster: cluster, Name: name, Addr: addr}.Unregister())
				}
			}
		}
		d.settle(c)
		for _, namespace := range namespaces {
			table, _ := c.KVList(d.t.Context(), namespace) // it may not exist yet
			for key := range table {
				c.ask(remoting.DeleteKV, "namespace", namespace, "key", key)
			}
		}
	}
	for id, l := range d.links {
		if id != 0 {
			l.apache.Close()
			l.ours.Close()
		}
	}
	d.links, d.memory = map[int]*link{0: d.client}, newMemory()
	d.refresh()
}

// settle returns once a server has applied every request 104 that it has answered.
func (d *duel) settle(c *caller) {
	if c == d.client.apache {
		d.visit(d.marker)
	}
}

// visit registers a broker with Apache's NameServer, and sees it out again.
func (d *duel) visit(b remoting.Broker) {
	c := d.client.apache
	c.Must(b.Register(new(remoting.Registration)))
	c.Must(b.Unregister())
	eventually(d.t, func() error { return c.gone(b.Name, b.Addr) })
}

func (d *duel) step(s step) error {
	if s.request == nil {
		return d.close(s.conn)
	}
	l := d.links[s.conn]
	if l == nil {
		d.opens++
		l = &link{apache: dial(d.t, d.apache), ours: dial(d.t, d.ours), order: d.opens}
		d.links[s.conn] = l
		for _, c := range l.both() {
			c.clusterInfo() // so that connections are accepted in the order that they were opened
		}
	}
	if why := d.wouldDiverge(s, l); why != "" {
		d.skip(why)
		return nil
	}

	theirs, ours := d.exchange(l.apache, d.prepare(s), s.oneWay), d.exchange(l.ours, s.request, s.oneWay)
	if !s.oneWay {
		d.compared++
		d.count(s.request, theirs)
		if err := d.compare(s, theirs, ours); err != nil {
			return err
		}
	}
	switch s.request.Code {
	case remoting.UnregisterBroker:
		d.settle(d.client.apache)
	case remoting.RegisterBroker:
	default:
		d.remember(s, l)
		return nil
	}
	d.remember(s, l)
	return d.auditBrokers()
}

// exchange returns the reply. For a one-way request it returns nil, once the server has applied it.
func (d *duel) exchange(c *caller, request *remoting.Frame, oneWay bool) *remoting.Frame {
	if !oneWay {
		return c.Ask(request)
	}
	servertest.Check(d.t, c.Send(d.t.Context(), request))
	c.ask(remoting.WipeWritePerm, "brokerName", "nobody")
	return nil
}

func (d *duel) close(id int) error {
	l := d.links[id]
	if l == nil {
		return nil
	}
	carried, agreed := d.carriedBy(l)
	if !agreed {
		d.skip(binding)
		return nil
	}
	d.prepareClose(carried)
	d.tally["close"]++
	delete(d.links, id)
	for i, c := range l.both() {
		c.Close()
		for _, b := range carried {
			if err := servertest.Poll(20*time.Second, func() error { return d.client.both()[i].gone(b.Name, b.Addr) }); err != nil {
				return fmt.Errorf("after the close, on %s: %w", []string{"Apache", "routelog"}[i], err)
			}
		}
	}
	// Ours would ask a disconnected master before it gave the place to another, but not one that has unregistered.
	for _, b := range carried {
		if b.ID == event.MasterID {
			d.use(namesake)
			d.client.ours.Must(b.Unregister())
		}
	}
	return d.auditBrokers()
}

func (d *duel) skip(why difference) {
	d.skipped++
	d.tally["skipped: "+string(why)]++
}

func (d *duel) auditBrokers() error {
	d.refresh()
	return d.audit(remoting.NewRequest(remoting.GetClusterInfo))
}

func (d *duel) audit(request *remoting.Frame) error {
	d.audits++
	s := step{request: request}
	if err := d.compare(s, d.client.apache.Ask(request), d.client.ours.Ask(request)); err != nil {
		return fmt.Errorf("then %v\n%w", s, err)
	}
	return nil
}

// count notes what kinds of reply have been compared.
func (d *duel) count(request, reply *remoting.Frame) {
	d.tally[fmt.Sprintf("%d answered %d", request.Code, reply.Code)]++
	note := func(what string, seen bool) {
		if seen {
			d.tally[what]++
		}
	}
	note("103 naming a master", reply.Fields.Get("masterAddr") != "")
	switch body := string(reply.Body); request.Code {
	case remoting.GetRoute:
		for _, field := range []string{"zoneName", "orderTopicConf", "topicQueueMappingByBroker"} {
			note("route with "+field, strings.Contains(body, field))
		}
		note("route with a filter server", strings.Contains(body, `"filterServerTable":{"`))
	case remoting.GetConfig:
		switches := switchesIn(reply.Body)
		for _, key := range slices.Sorted(maps.Keys(switches)) {
			d.tally["319 with "+key+"="+switches[key]]++
		}
	}
}
