package namesrv

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/magiconair/properties"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/drainwire"
	"github.com/routelog/routelog/server/internal/registry"
	"github.com/routelog/routelog/server/remoting"
)

const maxConfigBody = 64 << 10

func (s *session) deleteTopic(_ *remoting.Frame, f *fields) (write, error) {
	f.present("topic") // it may be empty: that is how mqadmin removes such a topic from brokers
	c := projections.DeleteTopic{Topic: f.optional("topic"), Cluster: f.optional("clusterName")}
	return write{admin: true, command: c}, nil
}

func (s *session) wipeWrite(_ *remoting.Frame, f *fields) (write, error) {
	group := f.name(drainwire.FieldBroker)
	count := countTopics(drainwire.FieldWiped, group)
	w := write{admin: true, command: projections.WipeWrite{Group: group}, reply: count}
	if isDrain, _ := f.flag(drainwire.FieldDrain); isDrain {
		force, _ := f.flag(drainwire.FieldForce)
		reason := f.Get(drainwire.FieldReason)
		w.command = projections.Drain{
			Group:  group,
			Reason: f.bounded(drainwire.FieldReason, reason, drainwire.MaxReason, "reason length"),
			By:     drainedBy(f),
			Force:  force,
			Now:    time.Now(),
		}
	}
	return w, nil
}

func (s *session) addWrite(_ *remoting.Frame, f *fields) (write, error) {
	group := f.name(drainwire.FieldBroker)
	count := countTopics(drainwire.FieldAdded, group)
	w := write{admin: true, command: projections.AddWrite{Group: group}, reply: count}
	if isUndrain, _ := f.flag(drainwire.FieldUndrain); isUndrain {
		w.command = projections.Undrain{Group: group, By: drainedBy(f)}
		w.reply = func(res registry.Result, reply *remoting.Frame) {
			count(res, reply)
			outcome := drainwire.Undrained
			if res.Event == nil {
				outcome = drainwire.NotDrained
			}
			reply.Fields.Set(drainwire.FieldOutcome, outcome)
		}
	}
	return w, nil
}

func drainedBy(f *fields) string {
	return f.bounded(drainwire.FieldBy, f.Get(drainwire.FieldBy), drainwire.MaxBy, "name length")
}

func countTopics(field, group string) func(registry.Result, *remoting.Frame) {
	return func(res registry.Result, reply *remoting.Frame) {
		if refused, ok := res.Event.(*event.Refused); ok {
			fail(reply, remoting.SystemError, refused.Reason)
			return
		}
		reply.Fields.Set(field, strconv.Itoa(res.State.Group(group).TopicCount()))
		if _, ok := res.Event.(*event.Drained); ok {
			reply.Fields.Set(drainwire.FieldOutcome, drainwire.Drained)
		}
	}
}

func (s *session) putKV(_ *remoting.Frame, f *fields) (write, error) {
	c := projections.PutKV{Namespace: f.name("namespace"), Key: f.name("key")}
	c.Value = f.bounded("value", f.present("value"), maxKVValue, "KV size")
	if held, _ := s.State().Value(c.Namespace, c.Key); held == c.Value {
		f.kept -= len(held) // the event of a repeat does not hold the whole value
	}
	return write{admin: true, command: c, size: len(c.Value)}, nil
}

func (s *session) deleteKV(_ *remoting.Frame, f *fields) (write, error) {
	return write{admin: true, command: projections.DeleteKV{Namespace: f.name("namespace"), Key: f.name("key")}}, nil
}

// updateConfig allows only the switches. Paths and addresses belong to whoever starts the process.
func (s *session) updateConfig(req *remoting.Frame, f *fields) (write, error) {
	if len(req.Body) > maxConfigBody {
		return write{}, fmt.Errorf("the body has %d bytes, over the config size limit of %d",
			len(req.Body), maxConfigBody)
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	props, err := loader.LoadBytes(req.Body)
	if err != nil {
		return write{}, fmt.Errorf("the body is not Java properties text: %w", err)
	}
	var c projections.UpdateConfig
	var probe event.Switches
	for _, key := range props.Keys() {
		value, _ := props.Get(key)
		if slices.Contains(s.Locked, key) {
			cause := fmt.Errorf("%s is on configBlackList; nothing was applied", key)
			return refusal(req, remoting.NoPermission, cause), nil
		}
		if errors.Is(probe.Set(key, value), event.ErrUnknownSwitch) {
			cause := fmt.Errorf("%.100q cannot be changed while running; nothing was applied", key)
			return refusal(req, remoting.NoPermission, cause), nil
		}
		c.Set = append(c.Set, event.Pair{Key: key, Value: strings.TrimSpace(value)})
		f.kept += len(key) + len(value)
	}
	return write{admin: true, command: c, size: len(req.Body)}, nil
}
