package history

import (
	"cmp"
	"context"
	"fmt"

	"github.com/routelog/routelog/eventlog/event"
)

// Status takes no turn: it must answer while long questions run.
func (h *local) Status(ctx context.Context) (*Status, error) {
	c, err := h.newCall(ctx)
	if err != nil {
		return nil, err
	}
	v, health := view{c.present(), c.head.State}, h.store.Health()
	s := &Status{
		Moment: v.Moment, Node: h.store.Node(), Log: c.log.ID(), First: momentOf(c.log.First()), Bytes: c.log.Size(),
		Brokers: v.state.BrokerCount(), Topics: v.state.TopicCount(),
		Wiped: []Broker{}, Silent: []Broker{}, Recovered: []Broker{}, Problems: []string{},
		Damaged: append([]string{}, health.Damaged...),
	}
	complain := func(format string, args ...any) { s.Problems = append(s.Problems, fmt.Sprintf(format, args...)) }
	if h.live != nil {
		s.Live = new(h.live())
		s.Live.complain(complain)
	}
	for _, path := range s.Damaged {
		complain("A damaged file is kept aside at %s; remove it once you have looked.", path)
	}
	for _, path := range health.Copies {
		complain("A damaged copy was replaced, and is kept at %s; no history is lost, and you may remove it.", path)
	}
	if health.Trouble != nil {
		complain("Snapshots or retention are failing: %v.", health.Trouble)
	}
	started, err := c.lastStartPromptly()
	if err != nil {
		complain("The log cannot be read: %v.", err)
	}
	group := ""
	for i, b := range v.brokers(started) {
		if i == 0 || b.Name != group {
			s.Groups, group = s.Groups+1, b.Name
			if b.Wiped {
				complain("%s has its write permission wiped on %d of %s.", b.Name, b.WipedTopics, count(b.Topics, "topic"))
			}
			if b.Masterless {
				complain("%s has no master.", b.Name)
			}
		}
		if b.Wiped {
			s.Wiped = append(s.Wiped, b)
		}
		if b.Recovered {
			s.Recovered = append(s.Recovered, b)
			complain("%s was recovered and has not been heard from yet.", label(b.Broker))
		}
		if b.Silent {
			s.Silent = append(s.Silent, b)
			complain("%s has been silent for %s.", label(b.Broker), lasting(millis(b.SilentMillis)))
		}
	}
	return s, nil
}

func (l *Live) complain(say func(format string, args ...any)) {
	if !l.Recording {
		say("Not recording: %s. Routes still follow the brokers; admin writes are refused.", l.Reason)
	}
	if f := l.Feed; f != nil && (!f.Connected || f.Error != "") {
		say("The feed is %s behind: %s.", count(int64(f.Lag), "event"), cmp.Or(f.Error, "NATS is not connected"))
	}
	for _, p := range l.Peers {
		if p.Error != "" {
			say("Peer %s is unreachable: %s.", p.Addr, p.Error)
		}
		for _, d := range p.Differences {
			say("Peer %s differs: %s.", p.Addr, d.Summary)
		}
	}
}

func (h *local) Brokers(ctx context.Context, at Position) (*Brokers, error) {
	return answerAt(ctx, h, at, func(c *call, v view) (*Brokers, error) {
		started, err := c.lastStart(v.Seq)
		if err != nil {
			return nil, err
		}
		return &Brokers{v.Moment, v.brokers(started)}, nil
	})
}

// brokers describes every broker. One is silent once half of its timeout has passed.
func (v view) brokers(started *event.Event) []Broker {
	brokers := []Broker{}
	for live := range v.state.Brokers() {
		g := v.state.Group(live.Name)
		_, hasMaster := g.Member(event.MasterID)
		silence := max(0, v.AsOf.Sub(live.LastSeen))
		brokers = append(brokers, Broker{
			Broker: live.Broker, Role: roleOf(live.Broker), Zone: g.Zone, Topics: g.TopicCount(), WipedTopics: g.WipedTopics(),
			LastSeen: live.LastSeen.UTC(), SilentMillis: silence.Milliseconds(),
			Wiped: g.WipedTopics() > 0, Masterless: !hasMaster, Recovered: live.Recovered,
			Silent: silence > timeoutOf(live, started)/2,
		})
	}
	return brokers
}

func roleOf(b event.Broker) Role {
	if b.ID == event.MasterID {
		return RoleMaster
	}
	return RoleSlave
}
