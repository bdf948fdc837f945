package query

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/routes"
	"github.com/routelog/routelog/server/internal/words"
	"github.com/routelog/routelog/server/usertext"
)

// MaxPageWeight bounds a page by the queue entries or topic names in it, whatever its limit.
const MaxPageWeight = 50_000

func (h *Source) State(ctx context.Context, at Position, page Page) (*State, error) {
	limit, err := page.Size()
	if err != nil {
		return nil, err
	}
	return AnswerAt(ctx, h, at, func(_ *Reader, v View) (*State, error) {
		return v.statePage(page.After, limit, MaxPageWeight), nil
	})
}

// WholeState returns the State that has every page.
func WholeState(tables *event.Tables, m Moment) *State {
	v := View{Moment: m, State: projections.Restore(tables)}
	return v.statePage("", math.MaxInt, math.MaxInt)
}

func (v View) statePage(from string, maxTopics, maxWeight int) *State {
	s := v.withoutTopics()
	weight := 0
	for name, row := range v.State.Topics(from) {
		if len(s.TopicQueueTable) == maxTopics || weight >= maxWeight {
			s.Next = name
			break
		}
		weight += row.Len()
		queues := make([]QueueData, 0, row.Len())
		for e := range row.All() {
			queues = append(queues, QueueData{
				BrokerName: e.Group,
				Queues:     words.Served(e),
				Wiped:      e.Wiped,
				Unnamed:    e.Unnamed,
				Withheld:   e.Withheld,
			})
		}
		s.TopicQueueTable[name] = queues
	}
	for m := range v.State.AllMappings() {
		if m.Topic >= from && (s.Next == "" || m.Topic < s.Next) {
			s.TopicQueueMappingInfoTable[m.Topic] = append(s.TopicQueueMappingInfoTable[m.Topic], m)
		}
	}
	return s
}

func (v View) withoutTopics() *State {
	s := &State{
		Moment:                     v.Moment,
		Digest:                     v.State.Digest(),
		Switches:                   v.State.Switches(),
		Suspicions:                 suspicionsOf(v.State),
		Drains:                     DrainsOf(v.State),
		TopicQueueTable:            map[string][]QueueData{},
		BrokerAddrTable:            map[string]BrokerData{},
		ClusterAddrTable:           v.State.Clusters(),
		BrokerLiveTable:            slices.AppendSeq([]event.Live{}, v.State.Brokers()),
		FilterServerTable:          map[string][]string{},
		TopicQueueMappingInfoTable: map[string][]event.Mapping{},
		KVConfigTable:              map[string]map[string]string{},
	}
	for g := range v.State.Groups() {
		shown := routes.BrokerData(g, false)
		s.BrokerAddrTable[g.Name] = BrokerData{
			BrokerName:         shown.Name,
			Cluster:            shown.Cluster,
			BrokerAddrs:        shown.Addrs,
			EnableActingMaster: shown.ActingMaster,
			ZoneName:           shown.Zone,
		}
	}
	for i, b := range s.BrokerLiveTable {
		s.BrokerLiveTable[i].LastSeen = b.LastSeen.UTC()
		if len(b.FilterServers) > 0 {
			s.FilterServerTable[b.Addr] = b.FilterServers
		}
	}
	for _, space := range v.State.Namespaces() {
		s.KVConfigTable[space.Name] = map[string]string{}
		for _, p := range space.Pairs {
			s.KVConfigTable[space.Name][p.Key] = p.Value
		}
	}
	return s
}

func (h *Source) Topics(ctx context.Context, at Position, search string, page Page) (*Topics, error) {
	limit, err := page.Size()
	if err != nil {
		return nil, err
	}
	return AnswerAt(ctx, h, at, func(_ *Reader, v View) (*Topics, error) {
		found := v.searchTopics(search, page.After, limit)
		if clean := usertext.Trim(search); found.Total == 0 && clean != search {
			found = v.searchTopics(clean, page.After, limit)
		}
		return found, nil
	})
}

// searchTopics returns a page of the names that contain search. The first page begins with the topic of
// that very name; the others follow by name.
func (v View) searchTopics(search, after string, limit int) *Topics {
	part := strings.ToLower(search)
	var names []string
	for name := range v.State.Topics("") {
		if strings.Contains(strings.ToLower(name), part) {
			names = append(names, name)
		}
	}
	found := &Topics{Moment: v.Moment, Topics: []Topic{}, Total: len(names)}

	exact := slices.Index(names, search)
	if exact < 0 {
		exact = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, search) })
	}
	if exact >= 0 {
		if after == "" {
			found.Topics = append(found.Topics, TopicOf(v.State, names[exact]))
		}
		names = slices.Delete(names, exact, exact+1)
	}

	start, _ := slices.BinarySearch(names, after)
	for _, name := range names[start:] {
		if len(found.Topics) == limit {
			found.Next = name
			break
		}
		found.Topics = append(found.Topics, TopicOf(v.State, name))
	}
	return found
}

func TopicOf(s *projections.State, name string) Topic {
	read, write := routes.TopicQueues(s, name)
	return Topic{Name: name, Groups: s.Entries(name).Len(), ReadQueues: read, WriteQueues: write}
}

func (h *Source) Tables(ctx context.Context, at Position) (tables *event.Tables, m Moment, err error) {
	tables, err = AnswerAt(ctx, h, at, func(_ *Reader, v View) (*event.Tables, error) {
		m = v.Moment
		return v.State.Tables(), nil
	})
	return tables, m, err
}

func DrainsOf(s *projections.State) []event.Drain {
	var drains []event.Drain
	for drain := range s.Drains() {
		drain.Since = drain.Since.UTC()
		drains = append(drains, drain)
	}
	return drains
}

func suspicionsOf(s *projections.State) []event.Suspicion {
	var suspicions []event.Suspicion
	for suspicion := range s.Suspicions() {
		suspicion.Since = suspicion.Since.UTC()
		suspicions = append(suspicions, suspicion)
	}
	return suspicions
}
