//go:build apache && unix

package apachetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/server/remoting"
)

// step is one request on a connection, or the close of that connection.
type step struct {
	conn    int             // 0 is the clients'
	request *remoting.Frame // nil: close
	oneWay  bool
	broker  remoting.Broker        // the sender of a broker's request
	body    *remoting.Registration // of a well-formed registration
	broken  string                 // the field that was left out or mangled
}

func (s step) String() string {
	if s.request == nil {
		return fmt.Sprintf("connection %d: close", s.conn)
	}
	r := s.request
	text := fmt.Sprintf("connection %d: %d version=%d", s.conn, r.Code, r.Version)
	for word, set := range map[string]bool{" binary": r.Binary, " one-way": s.oneWay, " zlib": s.body != nil && s.broker.Compress} {
		if set {
			text += word
		}
	}
	for _, f := range r.Fields {
		text += " " + f.Key + "=" + f.Value
	}
	if b := s.body; b != nil {
		return fmt.Sprintf("%s dataVersion=%v topics=%v mappings=%v filterServers=%q", text, b.DataVersion, b.Topics, b.Mappings, b.FilterServers)
	}
	return fmt.Sprintf("%s %q", text, r.Body)
}

// actor is a made-up broker process.
type actor struct {
	remoting.Broker
	conns   []int // the last is the newest
	version remoting.DataVersion
	topics  map[string]remoting.TopicConfig
	mapping []remoting.Mapping
	filters []string
	renamed bool
}

// episode is a small world whose requests collide often. Its steps depend only on the seed, so a
// subset of them can be played again.
type episode struct {
	*rand.Rand
	groups, topics []string
	static         string // the topic that has mappings
	actors         []*actor
	conns          int
	writesKV       bool
	steps          []step
}

var (
	clusters   = []string{"DefaultCluster", "集群-2"}
	namespaces = []string{"ORDER_TOPIC_CONFIG", "apps"}
	zones      = []string{"", "east", "EAST", "west", "Zürich"}
	topicPool  = []string{"orders", "refunds", "TBW102", "%RETRY%g", "a|b", "订单", `q"<\>/`, "😀", "rmq_sys_SYNC_BROKER_MEMBER_broker-a"}
	groupPool  = []string{"broker-a", "broker-b", "broker-c", "broker-d", "broker-q", "broker-0", "mq-1.prod.local", "消息", "RaftNode00"}
)

const mostActors = 30

func pick[T any](e *episode, from ...T) T { return from[e.IntN(len(from))] }

func some[T any](e *episode, n int, from []T) (picked []T) {
	for _, i := range e.Perm(len(from))[:min(n, len(from))] {
		picked = append(picked, from[i])
	}
	return picked
}

func (e *episode) oneIn(n int) bool { return e.IntN(n) == 0 }

// generate returns an episode's steps. Apache's NameServer never forgets a static mapping, so each play
// needs a static topic that it has not seen.
func generate(seed uint64, addrs []string, static string) *episode {
	e := &episode{Rand: rand.New(rand.NewPCG(seed, 0)), static: static}
	e.groups, e.topics, e.writesKV = some(e, 1+e.IntN(4), groupPool), some(e, 2+e.IntN(5), topicPool), e.oneIn(2)
	actors, wide := len(e.groups)*(1+e.IntN(3))+1, e.oneIn(8)
	if wide { // around the sizes at which Java's hash tables grow
		e.groups = nil
		for i := range pick(e, 11, 12, 13, 14, 23, 24, 25) {
			e.groups = append(e.groups, fmt.Sprintf("broker-%c", 'a'+i))
		}
		actors = len(e.groups) + 2
	} else if e.oneIn(2) {
		e.topics = append(e.topics, static)
	}
	for i, addr := range some(e, actors, addrs) {
		e.cast(i, addr)
	}
	for _, a := range e.actors {
		if wide || e.oneIn(2) {
			e.register(a, e.topics)
		}
	}
	for length := len(e.steps) + 40 + e.IntN(160); len(e.steps) < length; {
		switch n := e.IntN(100); {
		case n < 36:
			e.brokerActs(pick(e, e.actors...))
		case n < 48:
			e.adminActs()
		case n < 99:
			e.clientAsks()
		default:
			e.callerErrs()
		}
	}
	return e
}

func (e *episode) cast(i int, addr string) {
	a := &actor{topics: map[string]remoting.TopicConfig{}, filters: []string{}, version: remoting.DataVersion{Timestamp: int64(1e12 + e.IntN(2))}}
	group := i % len(e.groups)
	a.Broker = remoting.Broker{
		Cluster: clusters[group/2%2], Name: e.groups[group], ID: int64(i / len(e.groups)), Addr: addr, HAAddr: fmt.Sprint("127.0.1.", i, ":10912"),
		Version: pick[int32](e, 317, 407, 409, 413, 479, 513, 513, 513), Zone: zones[group%len(zones)], Compress: e.oneIn(6),
		Timeout: pick(e, 0, time.Hour),
	}
	if e.oneIn(15) {
		a.Cluster = pick(e, clusters...) // a name that two clusters share
	}
	a.ActingMaster = a.modern() && !e.oneIn(3)
	for _, topic := range e.topics {
		e.reconfigure(a, topic)
	}
	e.reconnect(a)
	if i > 0 && e.oneIn(10) {
		a.conns = slices.Clone(e.actors[i-1].conns) // as in a broker container
	}
	e.actors = append(e.actors, a)
}

func (a *actor) modern() bool { return a.Version >= remoting.Version500 }

func (e *episode) reconnect(a *actor) {
	e.conns++
	a.conns = append(a.conns, e.conns)
}

func (e *episode) queues(topic string) remoting.TopicConfig {
	return remoting.TopicConfig{
		Name: topic, Read: pick[int32](e, 0, 1, 4, 8), Write: pick[int32](e, 0, 4, 8, 1024),
		Perm: pick[int32](e, 6, 6, 6, 7, 4, 2, 0, 14), SysFlag: pick[int32](e, 0, 0, 1, 2, 3),
	}
}

func (e *episode) reconfigure(a *actor, topic string) {
	a.topics[topic] = e.queues(topic)
	if topic == e.static && a.modern() {
		ids := map[int32]int32{}
		for range e.IntN(5) {
			ids[e.Int32N(40)] = e.Int32N(8)
		}
		epoch := pick[int64](e, 1e12, 1e12, 1<<53-2, -1<<53-1) + e.Int64N(4) // also on each side of what a float64 holds
		a.mapping = []remoting.Mapping{{Topic: topic, CurrIDs: ids, Dirty: e.oneIn(4), Epoch: epoch, Scope: pick(e, "__global__", "s"), TotalQueues: 40}}
	}
}

func (e *episode) add(s step) {
	if s.request != nil {
		// Apache's NameServer takes an empty field of a binary header as null.
		value, put := s.request.Fields.Lookup("value")
		s.request.Binary = e.oneIn(8) && (!put || value != "")
	}
	e.steps = append(e.steps, s)
}

func (e *episode) configBody() []byte {
	var lines []string
	for _, pair := range some(e, 1+e.IntN(3), neutralSwitches()) {
		value := pick(e, "true", "true", "false", "TRUE")
		if pair.Key == "waitSecondsForService" {
			value = pick(e, "0", "0", "1000000") // never a wait that could end during the test
		}
		lines = append(lines, pair.Key+pick(e, "=", " = ", ":")+value+"\n")
	}
	if e.oneIn(10) {
		lines = append(lines, pick(e, "kvConfigPath", "configStorePath", "rocketmqHome", "configBlackList")+"=x\n")
	}
	return []byte(strings.Join(lines, ""))
}
