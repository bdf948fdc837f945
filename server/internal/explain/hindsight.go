package explain

import (
	"cmp"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/monitor"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/server/internal/words"
)

// maxHindsight bounds, by weight, what is read past the moment. Healthy brokers are heard long before.
const maxHindsight = 200_000

// silentToTheEnd returns the event that removes each broker that is never heard from again. A broker
// that has just frozen looks healthy at the moment itself; only what follows gives it away.
func (x builder) silentToTheEnd(brokers []monitor.Broker) (map[event.Broker]*event.Event, error) {
	unheard := map[event.Broker]bool{}
	for _, b := range brokers {
		if words.Millis(b.SilentMillis) >= time.Second {
			unheard[b.Broker] = true
		}
	}
	ends := map[event.Broker]*event.Event{}
	work := 0
	for e, err := range x.Paced(x.Log.Events(x.Seq+1, x.Head.Position.Seq)) {
		work += query.Weigh(e)
		if err != nil || len(unheard) == 0 || work > maxHindsight {
			return ends, err
		}
		if e.Kind() == event.NodeStarted || e.Kind() == event.NodeRebased { // we were not listening
			return ends, nil
		}
		if b, ok := lifecycle.Heard(e); ok {
			delete(unheard, b)
		}
		for _, gone := range lifecycle.Departures(e) {
			if unheard[gone.Broker] && gone.Cause == lifecycle.Hung {
				ends[gone.Broker] = &e
			}
			delete(unheard, gone.Broker)
		}
	}
	return ends, nil
}

// comesLater reports when a topic without a route next has one.
func (x builder) comesLater(again bool) error {
	verb := "first appears"
	if again {
		verb = "comes back"
	}
	later := x.index.Narrow(x.Topic).Tagged(x.Seq+1, x.Head.Position.Seq, eventlog.TopicTag(x.Topic), eventlog.NodeTag)
	for e, err := range x.Paced(later) {
		if err != nil {
			return err
		}
		where := query.GivesRoute(e, x.Topic)
		if where == "" {
			continue
		}
		if rebased, ok := e.Data.(*event.Rebased); ok {
			where += ", when the tables are replaced whole: " + rebased.Detail
		}
		delay := max(0, e.Time.Sub(cmp.Or(x.AsOf, e.Time)))
		x.find(codeLater, false, &e, "It %s %s later, on %s.", verb, words.Lasting(delay), where)
		return nil
	}
	return nil
}
