//go:build apache && unix

package apachetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/routelog/routelog/server/remoting"
)

func (d *duel) allow(why difference) { d.tally["allowed: "+string(why)]++ }

// compare returns an error unless two replies are the same, or differ only as the list allows.
func (d *duel) compare(s step, theirs, ours *remoting.Frame) error {
	mismatch := func(what string) error {
		show := func(f *remoting.Frame) string {
			return fmt.Sprintf("%d %q %v %s", f.Code, f.Remark, f.Fields, f.Body)
		}
		return fmt.Errorf("%s differs\n  Apache:   %s\n  routelog: %s", what, show(theirs), show(ours))
	}
	switch {
	case theirs.Code != ours.Code:
		return mismatch("the code")
	case theirs.Language != ours.Language || theirs.Version != ours.Version || theirs.Flag != ours.Flag:
		return mismatch("language, version or flag")
	case ours.Binary != s.request.Binary:
		return mismatch("the serialization")
	case !d.sameRemark(s, theirs, ours):
		return mismatch("the remark")
	case !d.sameFields(s, theirs, ours):
		return mismatch("a field")
	case !bytes.Equal(theirs.Body, ours.Body) && !d.sameBody(s.request, theirs.Body, ours.Body):
		return mismatch("the body")
	}
	if s.request.Code == remoting.GetRoute && theirs.Code == remoting.Success && bytes.Equal(theirs.Body, ours.Body) {
		d.tally["identical route"]++
		if bytes.Count(ours.Body, []byte(`"perm"`)) >= 12 {
			d.tally["identical route of 12 groups or more"]++
		}
	}
	if theirs.Binary != ours.Binary {
		d.allow(binaryHeader)
	}
	return nil
}

func (d *duel) sameRemark(s step, theirs, ours *remoting.Frame) bool {
	switch {
	case theirs.Remark == ours.Remark:
		return true
	case s.broken != "":
		d.allow(badField)
		return strings.Contains(ours.Remark, s.broken)
	}
	d.allow(wording)
	switch theirs.Code {
	case remoting.Success:
		return s.request.Code == remoting.GetMemberGroup && ours.Remark == ""
	case remoting.NoTopic: // Apache's goes on with a link to its FAQ
		return strings.HasPrefix(theirs.Remark, ours.Remark+"\n")
	case remoting.NotSupported, remoting.NoPermission, remoting.NotFound:
		return ours.Remark != ""
	}
	return false
}

func (d *duel) sameFields(s step, theirs, ours *remoting.Frame) bool {
	asMap := func(fields remoting.Fields) map[string]string {
		m := map[string]string{}
		for _, f := range fields {
			m[f.Key] = f.Value
		}
		return m
	}
	a, b := asMap(theirs.Fields), asMap(ours.Fields)
	if a["changed"] == "false" && b["changed"] == "false" {
		d.tally["322 unchanged"]++
	} else if a["changed"] == "false" && b["changed"] == "true" && d.awaitsConfirmation(s) {
		d.allow(sweep)
		a["changed"] = "true"
	}
	return maps.Equal(a, b)
}

// awaitsConfirmation reports whether the sender of a 322 has yet to register on this connection, or its
// group has had a topic or a mapping that it has not named since.
func (d *duel) awaitsConfirmation(s step) bool {
	seen, l := d.seen[s.broker.Addr], d.links[s.conn]
	for c, confirmed := range d.confirmed {
		if c.group == seen.broker.Name && !confirmed {
			return true
		}
	}
	return seen.registered != l || seen.spoke != l
}

// sameBody is for bodies whose bytes differ.
func (d *duel) sameBody(request *remoting.Frame, theirs, ours []byte) bool {
	switch request.Code {
	case remoting.GetRoute:
		return d.sameRoute(request, theirs, ours)
	case remoting.GetConfig:
		d.allow(configKeys)
		return maps.Equal(switchesIn(theirs), switchesIn(ours))
	case remoting.GetSystemTopics: // each names a live broker of its own choice
		addr := regexp.MustCompile(`"brokerAddr":"(.*?)"`)
		if m := addr.FindSubmatch(ours); m == nil || d.seen[string(m[1])] == nil {
			return false
		}
		theirs = addr.ReplaceAllLiteral(theirs, addr.Find(ours))
	case remoting.GetUnitTopics, remoting.GetUnitSubTopics, remoting.GetUnitSubOnly: // these go by a topic's first entry
		a, errA := remoting.ParseTopicList(theirs)
		b, errB := remoting.ParseTopicList(ours)
		odd := slices.DeleteFunc(slices.Concat(a, b), func(topic string) bool { return slices.Contains(a, topic) == slices.Contains(b, topic) })
		if errA == nil && errB == nil && len(odd) > 0 {
			d.allow(routeOrder)
			return !slices.ContainsFunc(odd, func(topic string) bool { return !d.orderHasHistory(d.groupsOf(topic)) })
		}
	}
	d.allow(setOrder)
	return sameButForOrder(theirs, ours)
}

// sameButForOrder compares two bodies with every object and list sorted. A bare key and a quoted one
// still differ.
func sameButForOrder(a, b []byte) bool {
	var sorted func(raw json.RawMessage) string
	sorted = func(raw json.RawMessage) string {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		var parts []string
		if json.Unmarshal(raw, &object) != nil && json.Unmarshal(raw, &list) != nil || string(raw) == "null" {
			return string(raw)
		}
		for key, value := range object {
			parts = append(parts, fmt.Sprintf("%q:%s", key, sorted(value)))
		}
		for _, item := range list {
			parts = append(parts, sorted(item))
		}
		slices.Sort(parts)
		return fmt.Sprintf("%c%s)", raw[0], strings.Join(parts, ","))
	}
	mark := []byte(`$1"bare $2":`)
	return len(a) == len(b) && sorted(bareKey.ReplaceAll(a, mark)) == sorted(bareKey.ReplaceAll(b, mark))
}

// switchesIn returns the switches of a reply to 319.
func switchesIn(body []byte) map[string]string {
	switches := map[string]string{}
	for line := range strings.Lines(string(body)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		for _, pair := range neutralSwitches() {
			if pair.Key == key {
				switches[key] = strings.ToLower(value)
			}
		}
	}
	return switches
}
