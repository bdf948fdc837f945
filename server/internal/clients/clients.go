package clients

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/server/internal/words"
	"github.com/routelog/routelog/server/usertext"
)

const (
	listedTopics = 20
	listedGroups = 100
)

func (h *Record) Clients(ctx context.Context, q ClientQuery) (*Clients, error) {
	return query.Answer(ctx, h.events, func(r *query.Reader) (*Clients, error) {
		c := h.For(r)
		m, err := c.Resolve(q.At)
		if err != nil {
			return nil, err
		}
		meant := q
		if q.Topic != "" {
			meant.Topic, err = c.RequiredTopic(q.Topic)
			if err != nil {
				return nil, err
			}
		}
		clients, err := c.clientsAt(m, c.IsNow(q.At), meant)
		return clients, c.ExplainTrim(q.At, err)
	})
}

// Askers returns who asks for a topic at a moment, whether or not it has a route.
func (c *Reader) Askers(m query.Moment, present bool, topic string, limit int) (*Clients, error) {
	return c.clientsAt(m, present, ClientQuery{Topic: topic, Limit: limit})
}

// clientCount gathers an answer about clients.
type clientCount struct {
	*Reader
	query  ClientQuery
	moment query.Moment
	isLive bool // the question is about the present of a running server
	at     lookups.Millis

	ofBroker map[string]bool // the topics of query.Broker
	rows     map[Caller]*clientRow
	rowOf    map[*lookups.Client]*clientRow
}

type clientRow struct {
	Client
	addr        netip.Addr
	selected    bool
	first, last lookups.Millis
	lastUnknown bool
	staleSince  lookups.Millis
	lastTopic   string
}

func (c *Reader) clientsAt(m query.Moment, present bool, q ClientQuery) (*Clients, error) {
	s := &clientCount{
		Reader: c,
		query:  q,
		moment: m,
		isLive: present && c.Live != nil,
		at:     lookups.MillisOf(m.AsOf),
		rows:   map[Caller]*clientRow{},
		rowOf:  map[*lookups.Client]*clientRow{},
	}
	if err := s.findBrokerTopics(); err != nil {
		return nil, err
	}
	reading, err := s.read()
	if err != nil {
		return nil, err
	}
	if err := s.count(reading); err != nil {
		return nil, err
	}

	answer := &Clients{
		Moment:    m,
		Node:      c.Store.Node(),
		Partial:   partialAnswer,
		Tools:     s.tools(reading),
		LeftOut:   c.LeftOutOf(reading),
		Uncovered: c.ClientGaps(reading.Gaps),
	}
	answer.Clients, answer.Listing, err = List(s.list(), q)
	return answer, err
}

func (s *clientCount) read() (*lookups.Reading, error) {
	wanted := func(topic string) bool { return s.selects(topic) || strings.HasPrefix(topic, projections.RetryPrefix) }
	if !s.isLive {
		at := query.LaterOf(s.moment.AsOf, time.UnixMilli(1)) // the moment before the first event has no time
		return s.ReadUses(at, at, wanted)
	}
	reading, err := s.readPresent(wanted)
	s.at = lookups.MillisOf(time.Now()).Add(time.Second) // after all that was read
	return reading, err
}

func (s *clientCount) findBrokerTopics() error {
	if s.query.Broker == "" {
		return nil
	}
	name := usertext.Trim(s.query.Broker)
	state, err := s.StateAt(s.moment.Seq)
	if err != nil {
		return err
	}
	group := groupMeant(state, name)
	if group == nil {
		group, err = s.groupBeforeItLeft(name)
	}
	if err != nil {
		return err
	}

	s.ofBroker = map[string]bool{}
	for topic := range group.Topics() {
		s.ofBroker[topic] = true
	}
	return nil
}

// groupMeant finds a group by its name, or by a member's address.
func groupMeant(state *projections.State, name string) *projections.Group {
	if group := state.Group(name); group != nil {
		return group
	}
	for group := range state.Groups() {
		if slices.ContainsFunc(group.Members, func(b event.Broker) bool { return b.Addr == name }) {
			return group
		}
	}
	return nil
}

func (s *clientCount) groupBeforeItLeft(name string) (*projections.Group, error) {
	left, err := s.Latest(s.moment.Seq, name, func(e event.Event) bool {
		return slices.ContainsFunc(e.Removals(), func(r event.Removal) bool { return r.Last && r.Broker.Name == name })
	})
	if err != nil {
		return nil, err
	}
	if left == nil {
		return nil, query.Invalid("this node knows no broker named %q at that position; "+
			"'routelog brokers' lists the names", words.Clip(name))
	}
	state, err := s.StateAt(left.Seq - 1)
	if err != nil {
		return nil, err
	}
	return state.Group(name), nil
}

func (s *clientCount) isFiltered() bool {
	return s.query.Topic != "" || s.query.Broker != "" || s.query.Stale
}

func (s *clientCount) selects(topic string) bool {
	switch {
	case s.ofBroker != nil && !s.ofBroker[topic]:
		return false
	case s.query.Topic != "":
		return topic == s.query.Topic
	}
	// The template would make every producer a client of every broker.
	return topic != projections.TemplateTopic || !s.isFiltered()
}

func (s *clientCount) count(reading *lookups.Reading) error {
	stale := staleness{clientCount: s, held: map[string][]staleRoute{}}
	for topic, uses := range reading.Topics() {
		if err := s.Pace(); err != nil {
			return err
		}
		selected := s.selects(topic)
		group, isRetry := strings.CutPrefix(topic, projections.RetryPrefix)
		group, _, _ = strings.Cut(group, "+") // a pop consumer adds its topic
		listed := s.isFiltered() || !isRetry && topic != projections.TemplateTopic

		for i := range uses {
			use := &uses[i]
			row := s.row(use.Client)
			if isRetry && len(row.ConsumerGroups) < listedGroups && !slices.Contains(row.ConsumerGroups, group) {
				row.ConsumerGroups = append(row.ConsumerGroups, group)
			}
			if !selected {
				continue
			}
			if s.query.Stale {
				isStale, err := stale.check(topic, use, row)
				if err != nil {
					return err
				}
				if !isStale {
					continue
				}
			}
			row.addPolls(use, s.at)
			if listed {
				row.addTopic(topic)
			}
		}
		stale.endTopic(topic)
	}
	return stale.findTimes()
}

func (s *clientCount) row(client *lookups.Client) *clientRow {
	if row := s.rowOf[client]; row != nil {
		return row
	}
	caller := s.CallerOf(client)
	row := s.rows[caller]
	if row == nil {
		row = &clientRow{
			Client: Client{Caller: caller, ConsumerGroups: []string{}, Topics: []string{}},
			addr:   client.Host,
		}
		s.rows[caller] = row
	}
	if client.Closed == 0 || client.Closed > s.at {
		row.Connections++
		if client.HadAgent(s.at) {
			row.Agents++
		}
	}
	s.rowOf[client] = row
	return row
}

func (r *clientRow) addPolls(use *lookups.Use, at lookups.Millis) {
	r.selected = true
	r.first = min(use.First, cmp.Or(r.first, use.First))
	r.last = max(r.last, use.Last)
	r.lastUnknown = r.lastUnknown || !use.Exact || use.Last > at
}

// addTopic is called in the order of the topics' names.
func (r *clientRow) addTopic(topic string) {
	if r.TopicCount > 0 && topic == r.lastTopic {
		return
	}
	r.lastTopic = topic
	r.TopicCount++
	if len(r.Topics) < listedTopics {
		r.Topics = append(r.Topics, topic)
	}
}

func (r *clientRow) matches(lowerSearch string) bool {
	texts := append([]string{r.Application, r.Host, r.Identity, r.Namespace}, r.ConsumerGroups...)
	return slices.ContainsFunc(texts, func(text string) bool {
		return strings.Contains(strings.ToLower(text), lowerSearch)
	})
}

func (s *clientCount) list() []Client {
	search := strings.ToLower(usertext.Trim(s.query.Search))
	var rows []*clientRow
	for _, row := range s.rows {
		if row.selected && row.matches(search) && (!s.query.WithoutAgent || row.AgentCount().Lacking()) {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b *clientRow) int {
		if order := cmp.Or(compareApplications(a.Application, b.Application), a.addr.Compare(b.addr)); order != 0 {
			return order
		}
		return compareCallerDetails(a.Caller, b.Caller)
	})

	clients := make([]Client, len(rows))
	for i, row := range rows {
		row.FirstPoll = row.first.Time()
		row.StaleSince = row.staleSince.Time()
		if !row.lastUnknown {
			row.LastPoll = row.last.Time()
		}
		clients[i] = row.Client
	}
	return clients
}

func (s *clientCount) tools(reading *lookups.Reading) []Caller {
	tools := []Caller{}
	for _, client := range reading.Clients {
		if client.Tool {
			tools = append(tools, s.CallerOf(client))
		}
	}
	slices.SortFunc(tools, func(a, b Caller) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), compareCallerDetails(a, b))
	})
	return slices.Compact(tools)
}

// compareApplications puts the unnamed last.
func compareApplications(a, b string) int {
	if a == "" || b == "" {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

func compareCallerDetails(a, b Caller) int {
	return cmp.Or(
		cmp.Compare(a.Language, b.Language),
		cmp.Compare(a.Version, b.Version),
		cmp.Compare(a.Identity, b.Identity),
		cmp.Compare(a.Zone, b.Zone),
		cmp.Compare(a.Namespace, b.Namespace),
	)
}
