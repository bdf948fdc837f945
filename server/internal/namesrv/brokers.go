package namesrv

import (
	"errors"
	"fmt"
	"net"
	"strconv"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/registry"
	"github.com/routelog/routelog/server/internal/routes"
	"github.com/routelog/routelog/server/remoting"
)

func (f *fields) holder() projections.Holder {
	return projections.Holder{Cluster: f.name("clusterName"), Addr: f.name("brokerAddr")}
}

func (f *fields) broker() event.Broker {
	h := f.holder()
	name := f.name("brokerName")
	f.present("brokerId")
	return event.Broker{Cluster: h.Cluster, Name: name, ID: f.number("brokerId", 64), Addr: h.Addr}
}

func (f *fields) heartbeat(code remoting.Code) projections.Heartbeat {
	return projections.Heartbeat{Holder: f.holder(), Name: f.optional("brokerName"), Code: int32(code)}
}

func (s *session) register(req *remoting.Frame, f *fields) (write, error) {
	c := projections.Register{Broker: f.broker(), Zone: f.optional("__ZONE_NAME"), StickyWipe: s.StickyWipe}
	c.ActingMaster, c.Modern = f.flag("enableActingMaster")
	haAddr := f.optional("haServerAddr")
	c.Lease = event.Lease{HAServerAddr: haAddr, TimeoutMillis: f.number("heartbeatTimeoutMillis", 64)}
	c.Lease.From, _, _ = net.SplitHostPort(s.conn.Remote())
	crc := f.number("bodyCrc32", 32)
	if f.err != nil {
		return write{}, f.err
	}
	size, err := s.readRegistration(&c, req.Body, int32(crc))
	if err != nil {
		return write{}, err
	}
	broker := c.Broker
	return write{command: c, size: size, reply: func(res registry.Result, reply *remoting.Frame) {
		s.registered(broker, res, reply)
	}}, nil
}

func (s *session) registered(b event.Broker, res registry.Result, reply *remoting.Frame) {
	reply.Fields = remoting.Fields{}
	refused, isRefused := res.Event.(*event.Refused)
	if isRefused && refused.Reason == projections.ReasonOneTopic {
		fail(reply, remoting.SystemError, "register broker failed")
		return
	}
	if isRefused && refused.Sitting != "" {
		fail(reply, remoting.SystemError, refused.Reason)
		return
	}
	// A broker that lost its id to a higher stateVersion is told that all is well, as Apache does.
	if !isRefused {
		s.conn.Trust()
		if master, ok := res.State.Group(b.Name).Member(event.MasterID); ok && b.ID != event.MasterID {
			reply.Fields = masterFields(res.State, b, master.Addr)
		}
	}
	pairs, ok := res.State.Namespace(projections.OrderNamespace)
	if ok && res.State.Switches().ReturnOrderTopicConfigToBroker {
		reply.Body = routes.AppendTable(nil, pairs)
	}
}

// masterFields tells a slave where to replicate from.
func masterFields(state *projections.State, slave event.Broker, addr string) remoting.Fields {
	fields := remoting.Fields{}
	if master, ok := state.BrokerNamed(slave.Cluster, addr, slave.Name); ok {
		if master.HAServerAddr != "" { // a master that came from a peer's routes has none yet
			fields.Set("haServerAddr", master.HAServerAddr)
		}
		fields.Set("masterAddr", addr)
	}
	return fields
}

func (s *session) unregister(_ *remoting.Frame, f *fields) (write, error) {
	return write{command: projections.Unregister{Broker: f.broker()}}, nil
}

func (s *session) heartbeat(req *remoting.Frame, f *fields) (write, error) {
	return write{command: f.heartbeat(req.Code)}, nil
}

func (s *session) queryDataVersion(req *remoting.Frame, f *fields) (write, error) {
	c := f.heartbeat(req.Code)
	f.number("brokerId", 64)
	theirs, err := remoting.ParseDataVersion(req.Body)
	return write{command: c, reply: func(res registry.Result, reply *remoting.Frame) {
		live, known := res.State.BrokerNamed(c.Cluster, c.Addr, c.Name)
		if !known {
			live, known = res.State.Broker(c.Cluster, c.Addr)
		}
		ours := remoting.DataVersion(live.DataVersion)
		reply.Fields.Set("changed", strconv.FormatBool(!known || res.MustRegister || ours != theirs))
		if known {
			reply.Body = ours.Append(nil)
		}
	}}, err
}

func (s *session) registerTopic(req *remoting.Frame, f *fields) (write, error) {
	c := projections.RegisterTopic{Topic: f.name("topic"), StickyWipe: s.StickyWipe}
	if len(req.Body) == 0 {
		return write{}, errors.New("the body is missing: want a route with queueDatas")
	}
	route, err := remoting.ParseRoute(req.Body)
	if err != nil {
		return write{}, err
	}
	for i, q := range route.QueueDatas {
		if q.BrokerName == "" {
			return write{}, fmt.Errorf("queueDatas[%d] has no brokerName", i)
		}
		c.Queues = append(c.Queues, projections.GroupQueues{
			Group: q.BrokerName, Queues: event.Queues{Read: q.Read, Write: q.Write, Perm: q.Perm, SysFlag: q.SysFlag},
		})
	}
	// Brokers expect success even if a name is unknown: their next registration carries the topic.
	return write{command: c, size: len(req.Body), reply: func(registry.Result, *remoting.Frame) {}}, nil
}
