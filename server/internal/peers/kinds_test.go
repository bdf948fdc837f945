package peers_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wiretest"
)

// changed registers a broker with its usual topics at a new version, after an edit.
func changed(b remoting.Broker, edit func(*remoting.Registration)) *remoting.Frame {
	body := servertest.Body(2, "orders", "refunds")
	edit(body)
	return b.Register(body)
}

func acting(b remoting.Broker) remoting.Broker {
	b.ActingMaster = true
	return b
}

func TestEachCauseIsOneDifference(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		both, second func(node)
		want         []string
	}{
		"a group is gone": {
			second: func(n node) { n.Must(masterB.Unregister()) },
			want:   []string{"broker: broker-b is missing on n2: 2 topics [orders refunds]"},
		},
		"a master is gone": {
			second: func(n node) { n.Must(masterA.Unregister()) },
			want:   []string{"master: the master of broker-a differs (127.0.1.1:10911 on n1; none on n2): 2 topics [orders refunds]"},
		},
		"a master is gone, and its group's write bit with it": {
			both: func(n node) {
				n.Register(acting(masterA), 1, "orders", "refunds")
				n.Register(acting(slaveA), 1, "orders", "refunds")
			},
			second: func(n node) { n.Must(masterA.Unregister()) },
			want:   []string{"master: the master of broker-a differs (127.0.1.1:10911 on n1; none on n2): 2 topics [orders refunds]"},
		},
		"a master has moved": {
			second: func(n node) { n.Register(servertest.Broker("broker-b", 0, 9), 1, "orders", "refunds") },
			want:   []string{"master: the master of broker-b differs (127.0.1.3:10911 on n1; 127.0.1.9:10911 on n2): 2 topics [orders refunds]"},
		},
		"a slave is gone": {
			second: func(n node) { n.Must(slaveA.Unregister()) },
			want:   []string{"slaves: the slaves of broker-a differ (1=127.0.1.2:10911 on n1; none on n2): 2 topics [orders refunds]"},
		},
		"a topic is deleted": {
			second: func(n node) { n.Must(remoting.NewRequest(remoting.DeleteTopic, "topic", "orders")) },
			want:   []string{"topic: there is no route on n2: 1 topic [orders]"},
		},
		"a topic lacks a group": {
			both:   func(n node) { n.Register(masterA, 2, "audit") },
			second: func(n node) { n.Register(masterB, 2, "audit") },
			want:   []string{"queues: queues of broker-b are missing on n1: 1 topic [audit]"},
		},
		"two groups are wiped": {
			both:   func(n node) { n.Must(changed(masterA, func(r *remoting.Registration) { r.Topics[0].Perm = 7 })) },
			second: func(n node) { n.wipe("broker-a"); n.wipe("broker-b") },
			want:   []string{"perm: permissions on broker-a, broker-b differ (writable on n1; not writable on n2): 2 topics [orders refunds]"},
		},
		"the inherit bit": {
			second: func(n node) { n.Must(changed(masterB, func(r *remoting.Registration) { r.Topics[0].Perm = 7 })) },
			want:   []string{"perm: permissions on broker-b differ (perm 6 on n1; perm 7 on n2): 1 topic [orders]"},
		},
		"more queues": {
			second: func(n node) { n.Must(changed(masterB, func(r *remoting.Registration) { r.Topics[1].Write = 8 })) },
			want:   []string{"queue-count: queue counts on broker-b differ (4 read, 4 write on n1; 4 read, 8 write on n2): 1 topic [refunds]"},
		},
		"a static topic": {
			second: func(n node) {
				n.Must(changed(masterB, func(r *remoting.Registration) {
					r.Mappings = []remoting.Mapping{{Topic: "orders", BName: "broker-b", Epoch: 7, TotalQueues: 2, CurrIDs: map[int32]int32{0: 1}}}
				}))
			},
			want: []string{"static-mapping: static-topic mappings of broker-b differ (none on n1; epoch 7, 2 queues, [0:1], scope __global__ on n2): 1 topic [orders]"},
		},
		"ordered config, served": {
			both:   func(n node) { n.configure("orderMessageEnable=true") },
			second: func(n node) { n.order("orders", "broker-a:4") },
			want:   []string{"ordered-config: ordered-topic config differs (none on n1; broker-a:4 on n2): 1 topic [orders]"},
		},
		"ordered config, served by one": {
			both:   func(n node) { n.order("orders", "broker-a:4") },
			second: func(n node) { n.configure("orderMessageEnable=true") },
			want:   []string{"ordered-route: the same ordered-topic config is served differently (missing on n1; present on n2): 1 topic [orders]"},
		},
		"an acting master, shown by one": {
			both: func(n node) {
				n.Register(acting(slaveA), 1, "orders", "refunds")
				n.Must(masterA.Unregister())
			},
			second: func(n node) { n.configure("supportActingMaster=true") },
			want:   []string{"acting-master: routes show a different master for broker-a (none on n1; 127.0.1.2:10911 on n2): 2 topics [orders refunds]"},
		},
		"a zone": {
			second: func(n node) {
				b := masterB
				b.Zone = "east"
				n.Register(b, 1, "orders", "refunds")
			},
			want: []string{"group: settings of broker-b differ (cluster prod on n1; cluster prod, zone east on n2): 2 topics [orders refunds]"},
		},
		"a unit topic": {
			second: func(n node) { n.Must(changed(masterB, func(r *remoting.Registration) { r.Topics[0].SysFlag = 1 })) },
			want:   []string{"sys-flag: topicSysFlag on broker-b differs (0 on n1; 1 on n2): 1 topic [orders]"},
		},
		"a filter server": {
			second: func(n node) {
				n.Must(changed(masterB, func(r *remoting.Registration) { r.FilterServers = []string{"127.0.1.3:4000"} }))
			},
			want: []string{"filter-servers: filter servers of broker-b differ (none on n1; 127.0.1.3:4000 on n2): 2 topics [orders refunds]"},
		},
		"three causes, the gravest first": {
			second: func(n node) { n.Must(slaveA.Unregister()); n.wipe("broker-a"); n.Must(masterB.Unregister()) },
			want: []string{
				"broker: broker-b is missing on n2: 2 topics [orders refunds]",
				"perm: permissions on broker-a differ (writable on n1; not writable on n2): 2 topics [orders refunds]",
				"slaves: the slaves of broker-a differ (1=127.0.1.2:10911 on n1; none on n2): 2 topics [orders refunds]",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n1, n2 := startPair(t)
			if c.both != nil {
				c.both(n1)
				c.both(n2)
			}
			wantAgreement(t, compare(t, patient, n1.Addr, n2.Addr))
			c.second(n2)
			wantDifferences(t, compare(t, patient, n1.Addr, n2.Addr), c.want...)
		})
	}
}

func startPair(t *testing.T) (n1, n2 node) {
	n1, n2 = startNode(t), startNode(t)
	for _, b := range []remoting.Broker{masterA, slaveA, masterB} {
		n1.Register(b, 1, "orders", "refunds")
		n2.Register(b, 1, "orders", "refunds")
	}
	return n1, n2
}

// Two routelog nodes never differ in order. Apache's can, so a tap stands in for one.
func TestOrder(t *testing.T) {
	t.Parallel()
	n1, n2 := startPair(t)
	for want, edit := range map[string]func(*remoting.Route){
		"queue-order: the order of queues differs (broker-b in place 1 on n1; broker-a in place 1 on n2): 2 topics [orders refunds]":   func(r *remoting.Route) { slices.Reverse(r.QueueDatas) },
		"broker-order: the order of brokers differs (broker-b in place 1 on n1; broker-a in place 1 on n2): 2 topics [orders refunds]": func(r *remoting.Route) { slices.Reverse(r.BrokerDatas) },
	} {
		reordered := wiretest.Tap(t, likeApache(t, n2.Addr), func(req, reply *remoting.Frame) bool {
			route, err := remoting.ParseRoute(reply.Body)
			if req.Code == remoting.GetRoute && err == nil {
				edit(route)
				reply.Body, _ = json.Marshal(route)
			}
			return true
		})
		wantDifferences(t, compare(t, patient, n1.Addr, reordered), want)
	}
}

func TestOtherSpellingIsNoDifference(t *testing.T) {
	t.Parallel()
	n1, n2 := startPair(t)
	bare := wiretest.Tap(t, likeApache(t, n2.Addr), func(_, reply *remoting.Frame) bool {
		reply.Body = bytes.ReplaceAll(reply.Body, []byte(`"0":`), []byte(` 0 :`))
		return true
	})
	wantAgreement(t, compare(t, patient, n1.Addr, bare))
}

func TestDifferenceExactlyWhenAnswersDiffer(t *testing.T) {
	t.Parallel()
	topics := []string{"orders", "refunds", "audit"}
	answers := func(n node) string {
		all := string(n.Must(remoting.NewRequest(remoting.GetClusterInfo)).Body)
		for _, topic := range topics {
			order := n.Ask(remoting.NewRequest(remoting.GetKV, "namespace", "ORDER_TOPIC_CONFIG", "key", topic))
			all += "\n" + n.Lookup(topic) + order.Fields.Get("value")
		}
		config := string(n.Must(remoting.NewRequest(remoting.GetConfig)).Body)
		switches, _, _ := strings.Cut(config, "listenPort")
		return all + switches
	}
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 0))
			n1, n2 := startNode(t), startNode(t)
			second := n2.Addr
			if seed%2 == 1 { // then routes are looked up
				second = likeApache(t, n2.Addr)
			}
			for step := range int64(40) {
				req := randomWrite(r, step, topics)
				for _, n := range []node{n1, n2} {
					n.Ask(req)
					a1, a2 := answers(n1), answers(n2)
					if report := compare(t, patient, n1.Addr, second); (len(report.Differences) == 0) != (a1 == a2) {
						t.Fatalf("step %d: found %q between\n%s\nand\n%s", step, lines(report), a1, a2)
					}
				}
			}
		})
	}
}

func randomWrite(r *rand.Rand, version int64, topics []string) *remoting.Frame {
	group, topic := r.IntN(2), topics[r.IntN(len(topics))]
	b := servertest.Broker(fmt.Sprint("broker-", group), r.Int64N(2), group*10+r.IntN(2))
	switch r.IntN(12) {
	case 0:
		return b.Unregister()
	case 1:
		return remoting.NewRequest(remoting.WipeWritePerm, "brokerName", b.Name)
	case 2:
		return remoting.NewRequest(remoting.DeleteTopic, "topic", topic)
	case 3:
		return remoting.NewRequest(remoting.PutKV, "namespace", "ORDER_TOPIC_CONFIG", "key", topic, "value", b.Name+":4")
	case 4:
		req := remoting.NewRequest(remoting.UpdateConfig)
		req.Body = fmt.Appendf(nil, "%s=%t", []string{"supportActingMaster", "orderMessageEnable"}[group], r.IntN(3) > 0)
		return req
	}
	b.ActingMaster = group == 1
	body := servertest.Body(version, topics[r.IntN(2):]...)
	switch r.IntN(8) {
	case 0:
		body.Topics[0].Read = 8
	case 1:
		body.Topics[0].Perm = r.Int32N(8)
	case 2:
		body.FilterServers = []string{"127.0.2.1:4000"}
	case 3:
		b.Zone = "east"
	case 4, 5:
		body.Mappings = []remoting.Mapping{{Topic: "audit", BName: b.Name, Scope: topic, Dirty: r.IntN(2) == 0, TotalQueues: 1}}
	}
	return b.Register(body)
}
