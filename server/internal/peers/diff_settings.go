package peers

import (
	"fmt"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
)

const (
	drained    = "drained"
	notDrained = "not drained"
	suspect    = "suspect"
	notSuspect = "not suspect"
)

// Switches that change nothing for a producer or a consumer of a running node.
var harmlessSwitches = []string{"enableAllTopicList", "enableTopicList", "needWaitForService", "waitSecondsForService"}

// switchBehind names the switch whose difference a kind shows in the routes.
var switchBehind = map[*kind]string{orderedServed: "orderMessageEnable", actingDiffers: "supportActingMaster"}

// switches must come after the topics, since a switch that shows in routes is reported with those.
func (d *differ) switches() {
	keys := union(d.views, func(v *view) map[string]string { return v.switches })
	for _, f := range d.byCause {
		delete(keys, switchBehind[f.kind])
	}
	for key := range keys {
		var s sides
		for _, v := range d.views {
			if value, told := v.switches[key]; told {
				s = s.with(v.node, key+"="+value)
			}
		}
		k := switchDiffers
		if slices.Contains(harmlessSwitches, key) {
			k = minorSwitchDiffers
		}
		if f := d.note(k, s); f != nil {
			f.keys[key] = d.at
		}
	}
}

func (d *differ) namespace(name string) {
	var told []*view
	for _, v := range d.views {
		if _, asked := v.kv[name]; asked || v.image != nil {
			told = append(told, v)
		}
	}
	for key := range union(told, func(v *view) map[string]string { return v.kv[name] }) {
		// Values are numbered and not shown, so that many keys that differ alike are one cause.
		var values []string
		var s sides
		for _, v := range told {
			value, has := v.kv[name][key]
			if !has {
				s = s.with(v.node, missing)
				continue
			}
			if !slices.Contains(values, value) {
				values = append(values, value)
			}
			s = s.with(v.node, fmt.Sprint("value ", slices.Index(values, value)+1))
		}
		for i := range s {
			if len(values) == 1 && s[i].Value != missing {
				s[i].Value = present
			}
		}
		if f := d.noteIn(name, kvDiffers, s); f != nil {
			f.keys[key] = d.at
		}
	}
}

// drain compares a drain that some node has. On Apache's NameServer a drain is a wipe, so there only the routes tell.
func (d *differ) drain(name string) {
	var s sides
	var all []string
	for _, v := range d.views {
		topics, writable := v.topicsOf(name)
		all = append(all, topics...)
		if v.drained[name] {
			s = s.with(v.node, drained)
		} else if v.image != nil || writable {
			s = s.with(v.node, notDrained)
		}
	}
	if f := d.note(drainDiffers, s); f != nil {
		f.groups[name] = d.at
		for _, topic := range all {
			f.topics[topic] = d.at
		}
		d.ofGroup[name] = append(d.ofGroup[name], f)
	}
}

// topicsOf returns the topics of a group, and whether it takes writes of any.
func (v *view) topicsOf(group string) (topics []string, writable bool) {
	if _, known := v.groups[group]; !known {
		return nil, false
	}
	for topic, r := range v.routes {
		for _, handle := range r.entries {
			if e := handle.Value(); e.group == group {
				topics = append(topics, topic)
				writable = writable || e.queues.Perm&event.PermWrite != 0
			}
		}
	}
	return topics, writable
}

// explainsWrites reports whether a drain or suspicion is why only some nodes show an entry as writable, and notes a
// suspicion if it is.
func (d *differ) explainsWrites(name string, holders []held) bool {
	if slices.ContainsFunc(d.ofGroup[name], func(f *disagreement) bool { return f.kind == drainDiffers }) {
		return true
	}
	var s sides
	since := d.at
	for _, h := range holders {
		suspicion, suspects := h.suspect[name]
		switch {
		case h.queues.Perm&event.PermWrite != 0:
			s = s.with(h.node, notSuspect)
		case !suspects:
			return false
		default:
			s = s.with(h.node, suspect)
			if suspicion.Since.Before(since) {
				since = suspicion.Since
			}
		}
	}
	f := d.note(suspicionDiffers, s)
	d.touch(f, name)
	if f.began.IsZero() || since.Before(f.began) {
		f.began = since
	}
	return true
}
