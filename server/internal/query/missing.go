package query

import (
	"cmp"
	"context"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/words"
	"github.com/routelog/routelog/server/usertext"
)

// MissingQuery asks which topics were there at a position, and are missing now.
type MissingQuery struct {
	From   Position // with Onto it may be empty, and then means now
	Topic  string   // only this topic
	Broker string   // only the topics that this group had
	Onto   string   // look for them on this group, and not on the group that had them
	Page
}

// Missing is one page of the topics that groups lack.
type Missing struct {
	From   Moment         `json:"from"`
	To     Moment         `json:"to"`
	Topics []MissingTopic `json:"topics"` // by topic, and then by group
	// Changed names the topics that a group still has, but with other settings.
	Changed []string `json:"changed,omitempty"`
	Next    string   `json:"next,omitempty"`
}

// MissingTopic is a topic that one group lacks, with the settings that it had.
type MissingTopic struct {
	Topic      string            `json:"topic"`
	Broker     string            `json:"broker"`
	Master     string            `json:"master,omitempty"` // the address of the group's master now
	Read       int32             `json:"readQueueNums"`
	Write      int32             `json:"writeQueueNums"`
	Perm       int32             `json:"perm"`
	SysFlag    int32             `json:"topicSysFlag"`
	Order      bool              `json:"order"`
	Attributes map[string]string `json:"attributes,omitempty"`
	// KeysMove says that the topic may be ordered, and is served without this group: its sharding keys would move.
	KeysMove bool `json:"keysMove,omitempty"`
	// Problem says why the topic cannot be created there.
	Problem string `json:"problem,omitempty"`
}

// MissingParams writes a query for the HTTP API. MissingQueryOf reads it there.
func MissingParams(q MissingQuery) Params {
	return Params{From: q.From, Filter: Filter{Topic: q.Topic, Broker: q.Broker}, Onto: q.Onto, Page: q.Page}
}

// MissingQueryOf is the reverse of MissingParams.
func MissingQueryOf(p Params) MissingQuery {
	return MissingQuery{From: p.From, Topic: p.Topic, Broker: p.Broker, Onto: p.Onto, Page: p.Page}
}

func (h *Source) Missing(ctx context.Context, q MissingQuery) (*Missing, error) {
	limit, err := q.Size()
	switch {
	case err != nil:
		return nil, err
	case q.From == "" && q.Onto == "":
		return nil, Invalid("name the position at which the topics were there")
	case q.Onto != "" && q.Broker == "" && q.Topic == "":
		return nil, Invalid("name the broker or the topic to copy")
	}
	return AnswerAt(ctx, h, q.From, func(c *Reader, then View) (*Missing, error) {
		now, err := c.ViewAt("")
		if err != nil {
			return nil, err
		}
		search := missingSearch{MissingQuery: q, then: then.State, now: now.State}
		if err := search.checkNames(); err != nil {
			return nil, err
		}

		found := &Missing{From: then.Moment, To: now.Moment, Topics: []MissingTopic{}}
		for topic, row := range then.State.Topics(max(q.After, search.Topic)) {
			if search.Topic != "" && topic != search.Topic {
				break
			}
			if len(found.Topics)+len(found.Changed) >= limit {
				found.Next = topic
				break
			}
			if err := c.Pace(); err != nil {
				return nil, err
			}
			search.compare(topic, row, found)
		}
		return found, nil
	})
}

// missingSearch compares earlier tables with the present ones.
type missingSearch struct {
	MissingQuery
	then, now *projections.State
}

// checkNames trims the names, and refuses one that would make the answer empty for the wrong reason.
func (s *missingSearch) checkNames() error {
	if s.then.Entries(s.Topic).Len() == 0 {
		s.Topic = usertext.Trim(s.Topic)
	}
	if s.then.Group(s.Broker) == nil {
		s.Broker = usertext.Trim(s.Broker)
	}
	if s.now.Group(s.Onto) == nil {
		s.Onto = usertext.Trim(s.Onto)
	}

	_, hadIt := s.then.Entries(s.Topic).Find(s.Broker)
	switch {
	case s.Topic != "" && s.then.Entries(s.Topic).Len() == 0:
		return Invalid("there was no topic %q at that position", words.Clip(s.Topic))
	case s.Broker != "" && s.then.Group(s.Broker) == nil:
		return Invalid("no broker was named %q at that position", words.Clip(s.Broker))
	case s.Topic != "" && s.Broker != "" && !hadIt:
		return Invalid("%q did not have the topic %q at that position", words.Clip(s.Broker), words.Clip(s.Topic))
	case s.Onto != "" && s.now.Group(s.Onto) == nil:
		return Invalid("no broker is named %q", words.Clip(s.Onto))
	}
	return nil
}

// compare adds what one topic lacks.
func (s *missingSearch) compare(topic string, row projections.Row, found *Missing) {
	now := s.now.Entries(topic)
	if s.Onto == "" && now.Equal(row) && !hasUnnamed(row) {
		return
	}
	changed := false
	for had := range row.All() {
		if s.Broker != "" && had.Group != s.Broker || !s.isWanted(topic, had.Group) {
			continue
		}
		group := cmp.Or(s.Onto, had.Group)
		has, held := now.Find(group)
		if !held || has.Unnamed {
			found.Topics = append(found.Topics, s.describe(topic, group, had.Reported))
		} else if before, after := event.Comparable(had.Reported, has.Reported); before != after {
			changed = true
		}
		if s.Onto != "" {
			break
		}
	}
	if changed {
		found.Changed = append(found.Changed, topic)
	}
}

func hasUnnamed(row projections.Row) bool {
	for entry := range row.All() {
		if entry.Unnamed {
			return true
		}
	}
	return false
}

// isWanted leaves out the topics that a broker makes by itself. A group gets back its retry and dead-letter topics,
// but has no use for those of another group.
func (s *missingSearch) isWanted(topic, group string) bool {
	ofConsumers := strings.HasPrefix(topic, projections.RetryPrefix) ||
		strings.HasPrefix(topic, projections.DeadLetterPrefix)
	if ofConsumers {
		return s.Onto == "" || s.Topic != ""
	}
	return !projections.OwnTopic(topic, &s.then.Group(group).Group)
}

func (s *missingSearch) describe(topic, group string, had event.Queues) MissingTopic {
	master, hasMaster := s.now.Group(group).Member(event.MasterID)
	attributes, known := had.AttributeMap()
	missing := MissingTopic{
		Topic:      topic,
		Broker:     group,
		Master:     master.Addr,
		Read:       had.Read,
		Write:      had.Write,
		Perm:       had.Perm,
		SysFlag:    had.SysFlag,
		Order:      s.then.HasOrderFlag(topic, had),
		Attributes: attributes,
	}
	_, stillRouted := s.now.Entries(topic).Find(group)
	missing.KeysMove = !stillRouted && s.now.Entries(topic).Len() > 0 && s.now.MayBeOrdered(topic)

	switch {
	case !hasMaster:
		missing.Problem = "the group has no master now, and may still have the topic"
	case len(s.then.Mappings(topic)) > 0:
		missing.Problem = "it is a static topic: use mqadmin updateStaticTopic"
	case !known:
		missing.Problem = "its attributes were not recorded"
	}
	return missing
}
