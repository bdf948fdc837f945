package namesrv

import (
	"errors"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/access"
	"github.com/routelog/routelog/server/internal/registry"
	"github.com/routelog/routelog/server/remoting"
)

const (
	// What a queued write holds beyond its body.
	writeOverhead = 1 << 10
	maxReason     = 500
)

var errReplay = errors.New("this is a read-only replay of a past moment")

// write is a request turned into a command.
type write struct {
	command projections.Command
	admin   bool
	size    int // the bytes that it holds while it waits
	// reply completes the answer. If it is nil, a refusal gets code 1 and anything else a bare success.
	// It runs in the registry's writer.
	reply func(registry.Result, *remoting.Frame)
}

// A parser reports a bad field through f, and a bad body by its error.
type parser func(s *session, req *remoting.Frame, f *fields) (write, error)

func writeParser(code remoting.Code) parser {
	switch code {
	case remoting.RegisterBroker:
		return (*session).register
	case remoting.UnregisterBroker:
		return (*session).unregister
	case remoting.QueryDataVersion:
		return (*session).queryDataVersion
	case remoting.BrokerHeartbeat:
		return (*session).heartbeat
	case remoting.RegisterTopic:
		return (*session).registerTopic
	case remoting.DeleteTopic:
		return (*session).deleteTopic
	case remoting.WipeWritePerm:
		return (*session).wipeWrite
	case remoting.AddWritePerm:
		return (*session).addWrite
	case remoting.PutKV:
		return (*session).putKV
	case remoting.DeleteKV:
		return (*session).deleteKV
	case remoting.UpdateConfig:
		return (*session).updateConfig
	}
	return nil
}

func (s *session) parseWrite(parse parser, req *remoting.Frame) write {
	f := fields{Fields: req.Fields}
	w, err := parse(s, req, &f)
	if f.err != nil {
		err = f.err
	}
	if err != nil {
		return refusal(req, remoting.SystemError, err)
	}
	if w.admin {
		return s.limitAdmin(req, w, f.kept)
	}
	return w
}

// refusal is the write that records why a request was turned down, and whom it was about.
func refusal(req *remoting.Frame, code remoting.Code, cause error) write {
	f := fields{Fields: req.Fields}
	reason := cause.Error()
	refused := projections.Refuse{
		Code:   int32(req.Code),
		Reason: strings.ToValidUTF8(reason[:min(len(reason), maxReason)], ""),
		Topic:  f.optional("topic"),
		Broker: event.Broker{
			Cluster: f.optional("clusterName"),
			Name:    f.optional("brokerName"),
			ID:      f.number("brokerId", 64),
			Addr:    f.optional("brokerAddr"),
		},
	}
	reply := func(_ registry.Result, reply *remoting.Frame) { fail(reply, code, refused.Reason) }
	return write{command: refused, reply: reply}
}

// submit queues a write. The connection goes on reading, so lookups behind it do not wait for the disk.
func (s *session) submit(req *remoting.Frame, identity access.Identity, start time.Duration, w write) {
	reply := req.Reply(remoting.Success)
	if s.Registry == nil {
		w.reply(registry.Result{}, &reply)
		s.respond(req, &reply, start)
		return
	}

	s.setCaller(req, identity)
	pending := &pendingWrite{
		session:  s,
		code:     req.Code,
		start:    start,
		reply:    reply,
		complete: w.reply,
		send:     s.conn.Defer(w.size + writeOverhead),
	}
	s.Registry.Submit(registry.Request{
		Command: w.command,
		Caller:  s.caller,
		Conn:    s.registryConn(),
		Code:    int32(req.Code),
		Admin:   w.admin,
		OneWay:  req.OneWay(),
		Applied: pending.applied,
		Done:    pending.done,
	})
}

// pendingWrite is a write that the registry has yet to answer. Its methods run in the registry's writer.
type pendingWrite struct {
	session  *session
	code     remoting.Code
	start    time.Duration
	reply    remoting.Frame
	complete func(registry.Result, *remoting.Frame) // see write.reply
	send     func(*remoting.Frame)
}

func (p *pendingWrite) applied(res registry.Result) {
	// A broker that we recovered at our start may send only heartbeats for a long time.
	if _, known := res.Event.(*event.Heartbeat); known {
		p.session.conn.Trust()
	}
	if p.complete != nil {
		p.complete(res, &p.reply)
	} else if refused, ok := res.Event.(*event.Refused); ok {
		fail(&p.reply, remoting.SystemError, refused.Reason)
	}
	// Brokers are told that all is well after some refusals, but never after one for a limit.
	if reason := projections.OverLimit(res.Event); reason != "" {
		fail(&p.reply, remoting.SystemError, reason)
	}
}

func (p *pendingWrite) done(res registry.Result) {
	if res.Err != nil {
		p.reply.Fields = nil
		fail(&p.reply, remoting.SystemError, "not applied: "+res.Err.Error())
	}
	p.session.Observe(p.code, p.reply.Code, p.session.uptime()-p.start)
	p.send(&p.reply)
}

func (s *session) setCaller(req *remoting.Frame, identity access.Identity) {
	const (
		maxLanguage = 16
		maxIdentity = 256
	)
	caller := event.Caller{
		Addr:     s.conn.Remote(),
		Language: req.Language[:min(len(req.Language), maxLanguage)],
		Version:  req.Version,
		Identity: identity.Name[:min(len(identity.Name), maxIdentity)],
		Verified: identity.Verified,
	}
	if caller != s.caller {
		caller.Language = strings.Clone(strings.ToValidUTF8(caller.Language, ""))
		caller.Identity = strings.Clone(strings.ToValidUTF8(caller.Identity, ""))
		s.caller = caller
	}
}
