package agents

import (
	"fmt"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lookups"
)

// noticeOfAll is for an agent that has moved here from another connection, or may have lost a notice.
var noticeOfAll = []byte("all\ngained\n")

// noticeWriter compares what connections hold with one version of the tables.
type noticeWriter struct {
	recorder *lookups.Recorder
	tables   *projections.State
	flaps    *flaps
}

// notice returns the body of a reply, or nil if there is nothing to tell.
func (w *noticeWriter) notice(record *lookups.Conn, gained bool) []byte {
	var body []byte
	for _, held := range record.TakeDoubted() {
		// A line break would make two names of one. No broker accepts such a topic.
		if !w.isOld(held) || strings.ContainsAny(held.Topic, "\r\n") {
			continue
		}
		word := "topic"
		if held.NeverRouted && w.isBeingCreated(held.Topic) {
			word = "new"
		}
		body = fmt.Appendf(body, "%s %s\n", word, held.Topic)
	}
	if len(body) > 0 && gained {
		body = append(body, "gained\n"...)
	}
	return body
}

func (w *noticeWriter) isOld(held lookups.Held) bool {
	present := w.recorder.RouteIn(w.tables, held)
	if present == held.Route || present == lookups.NoRoute { // a client that is told of no route keeps the old one
		return false
	}
	d, delayed := w.flaps.delays[held.Topic]
	return !delayed || held.Route != w.recorder.RouteIn(d.earlier, held)
}

// isBeingCreated reports whether some broker that creates topics on their first message still lacks this one.
// A producer sends a new topic by the template's route. If it took the topic's own route after its first message,
// no other broker would ever get the topic.
func (w *noticeWriter) isBeingCreated(topic string) bool {
	row := w.tables.Entries(topic)
	for template := range w.tables.Entries(projections.TemplateTopic).All() {
		if _, has := row.Find(template.Group); !has && template.Perm&event.PermWrite != 0 {
			return true
		}
	}
	return false
}
