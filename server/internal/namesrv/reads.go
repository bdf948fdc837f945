package namesrv

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/drainwire"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/routes"
	"github.com/routelog/routelog/server/remoting"
)

// Clients and tools match on the start of this remark.
const noRoute = "No topic route info in name server for the topic: "

// Bits of topicSysFlag.
const (
	flagUnit    = 1
	flagUnitSub = 2
)

const maxPooledBody = 1 << 20

// scratch is the memory of one reply, which the connection copies.
type scratch struct {
	reply remoting.Frame
	body  []byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (s *session) read(req *remoting.Frame, start time.Duration) {
	b := scratches.Get().(*scratch)
	b.reply = req.Reply(remoting.Success)
	b.reply.Body = b.body[:0]
	f := fields{Fields: req.Fields}
	s.answer(s.State(), req, &f, &b.reply, start)
	if f.err != nil {
		b.reply = req.Reply(remoting.SystemError)
		b.reply.Remark = f.err.Error()
	}
	s.respond(req, &b.reply, start)
	if cap(b.reply.Body) > cap(b.body) && cap(b.reply.Body) <= maxPooledBody {
		b.body = b.reply.Body
	}
	b.reply = remoting.Frame{}
	scratches.Put(b)
}

func (s *session) answer(
	state *projections.State, req *remoting.Frame, f *fields, reply *remoting.Frame, start time.Duration,
) {
	switch req.Code {
	case remoting.GetRoute:
		s.route(state, req, f, reply, start)
	case drainwire.Ask:
		s.askAboutDrain(state, req, f, reply)
	case remoting.GetClusterInfo:
		reply.Body = s.Outside.AppendClusterInfo(reply.Body, state)
	case remoting.GetMemberGroup:
		reply.Body = routes.AppendMemberGroup(reply.Body, state, f.present("clusterName"), f.present("brokerName"))
	case remoting.GetKV:
		space := f.present("namespace")
		key := f.present("key")
		if value, ok := state.Value(space, key); ok {
			reply.Fields = remoting.Fields{{Key: "value", Value: value}}
		} else {
			fail(reply, remoting.NotFound, fmt.Sprintf("namespace %.200q has no key %.200q", space, key))
		}
	case remoting.GetKVList:
		space := f.present("namespace")
		if pairs, ok := state.Namespace(space); ok {
			reply.Body = routes.AppendTable(reply.Body, pairs)
		} else {
			fail(reply, remoting.NotFound, fmt.Sprintf("there is no namespace %.200q", space))
		}
	case remoting.GetConfig:
		switches := state.Switches()
		for _, p := range append(switches.Pairs(), s.Settings...) {
			reply.Body = fmt.Appendf(reply.Body, "%s=%s\n", p.Key, p.Value)
		}
	case remoting.GetSystemTopics:
		reply.Body = appendSystemTopics(reply.Body, state)
	case remoting.GetAllTopics, remoting.GetClusterTopics, remoting.GetUnitTopics, remoting.GetUnitSubTopics,
		remoting.GetUnitSubOnly:
		if topics, enabled := topicList(state, req.Code, f); enabled {
			reply.Body = routes.AppendTopicList(reply.Body, topics, "")
		} else {
			fail(reply, remoting.SystemError, "disable")
		}
	default:
		fail(reply, remoting.NotSupported, fmt.Sprintf("request code %d is not supported", req.Code))
	}
}

func (s *session) route(
	state *projections.State, req *remoting.Frame, f *fields, reply *remoting.Frame, start time.Duration,
) {
	topic := f.present("topic")
	if sw := state.Switches(); sw.NeedWaitForService && s.Registry != nil &&
		s.uptime() < time.Duration(sw.WaitSecondsForService)*time.Second {
		fail(reply, remoting.SystemError, "name server not ready")
		return
	}
	options := routes.Options{
		BareKeys: req.Version < remoting.Version494 && !isTrue(f.Get("acceptStandardJsonOnly")),
		Outside:  s.Outside,
	}
	if zone := f.Get("__ZONE_NAME"); strings.TrimSpace(zone) != "" && isTrue(f.Get("__ZONE_MODE")) {
		options.Zone = zone
	}
	options.QuoteEpoch = !options.BareKeys && options.Zone == ""
	var found bool
	if reply.Body, found = s.routes.Append(reply.Body, state, topic, options); !found {
		fail(reply, remoting.NoTopic, noRoute+topic[:min(len(topic), remoting.MaxName)])
	}
	if s.Lookups != nil && f.err == nil {
		answer := lookups.Answer{Topic: topic, Options: options, State: state, Body: reply.Body}
		s.recordOf(req, options, start).Told(answer, s.started.Add(start))
		if s.agent != nil {
			s.agent.LookedUp(s.record, topic, state)
		}
	}
}

func appendSystemTopics(dst []byte, state *projections.State) []byte {
	var names []string
	var addr string
	for g := range state.Groups() {
		names = append(append(names, g.Name), g.Clusters...)
		if addr == "" {
			addr = g.Members[0].Addr
		}
	}
	slices.Sort(names)
	return routes.AppendTopicList(dst, slices.Compact(names), addr)
}

func topicList(state *projections.State, code remoting.Code, f *fields) (topics []string, enabled bool) {
	switches := state.Switches()
	var mask, want int32
	switch {
	case code == remoting.GetAllTopics:
		if !switches.EnableAllTopicList {
			return nil, false
		}
	case !switches.EnableTopicList:
		return nil, false
	case code == remoting.GetClusterTopics:
		return clusterTopics(state, f.present("cluster")), true
	case code == remoting.GetUnitTopics:
		mask = flagUnit
		want = flagUnit
	case code == remoting.GetUnitSubTopics:
		mask = flagUnitSub
		want = flagUnitSub
	default:
		mask = flagUnit | flagUnitSub
		want = flagUnitSub
	}
	for name, row := range state.Topics("") {
		if row.At(0).Reported.SysFlag&mask == want {
			topics = append(topics, name)
		}
	}
	return topics, true
}

func clusterTopics(state *projections.State, cluster string) []string {
	members := map[string]bool{}
	for _, name := range state.Clusters()[cluster] {
		members[name] = true
	}
	var topics []string
	for name, row := range state.Topics("") {
		for e := range row.All() {
			if members[e.Group] {
				topics = append(topics, name)
				break
			}
		}
	}
	return topics
}
