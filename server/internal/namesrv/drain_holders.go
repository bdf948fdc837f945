package namesrv

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/drainwire"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/routes"
)

const maxHolders = 1000

const (
	// proxyTopic is polled by each RocketMQ Proxy in cluster mode, and by nobody else.
	proxyTopic = "DefaultHeartBeatSyncerTopic"
	// proxyKeepsRoute is how long a proxy may keep a route without asking for it: 20 s in use, then 300 s unused.
	proxyKeepsRoute = 320 * time.Second
)

// holderSearch finds the clients that may hold a route that writes to a drained group.
type holderSearch struct {
	state   *projections.State
	group   string
	now     time.Time
	proxies []netip.Addr // hosts; at first those that other nodes know of
}

// run adds the holders to an answer.
func (s *holderSearch) run(recorder *lookups.Recorder, answer *drainwire.Answer) error {
	if recorder == nil {
		answer.Blind = "it keeps no record of clients (--no-clients)"
		return nil
	}
	if s.now.Sub(recorder.Since()) < drainwire.StockPoll {
		answer.Unsure = "it has just started, and has not heard from every client"
	}
	wanted := func(topic string) bool { return topic == proxyTopic || s.mayHaveWritten(topic) }
	reading, err := recorder.Uses(context.Background(), lookups.Period{}, wanted)
	if err != nil {
		return err
	}

	for _, client := range reading.Clients {
		if client.LeftOut > 0 && (client.Closed == 0 || s.isRecent(client.Closed)) {
			answer.Blind = fmt.Sprintf("a limit keeps lookups of %s out of its record", client.Host)
		}
	}
	answer.Proxies = proxiesIn(reading)
	s.proxies = append(s.proxies, answer.Proxies...)
	if len(answer.Proxies) > drainwire.MaxProxies {
		answer.Proxies = answer.Proxies[:drainwire.MaxProxies]
		answer.Blind = fmt.Sprintf("it has more than %d proxies", drainwire.MaxProxies)
	}

	all := s.holdersIn(reading)
	answer.Holders = all[:min(len(all), maxHolders)]
	answer.MoreHolders = len(all) - len(answer.Holders)
	return nil
}

// isRecent reports whether a client with the stock setting may not have polled since a time.
func (s *holderSearch) isRecent(at lookups.Millis) bool {
	return s.now.Sub(at.Time()) <= drainwire.StockPoll
}

// mayHaveWritten counts TBW102, since a producer sends to a new topic by its route. Nothing says which topics an absent
// group had.
func (s *holderSearch) mayHaveWritten(topic string) bool {
	entry, held := s.state.Entries(topic).Find(s.group)
	return s.state.Group(s.group) == nil || held && entry.Reported.Perm&event.PermWrite != 0 ||
		fixesQueues(s.state, topic, s.group)
}

// proxiesIn goes by host, because a proxy asks for its clients' routes on another connection than for its own topic.
func proxiesIn(reading *lookups.Reading) []netip.Addr {
	var hosts []netip.Addr
	for topic, uses := range reading.Topics() {
		if topic != proxyTopic {
			continue
		}
		for _, use := range uses {
			hosts = append(hosts, use.Client.Host)
		}
	}
	slices.SortFunc(hosts, netip.Addr.Compare)
	return slices.Compact(hosts)
}

func (s *holderSearch) holdersIn(reading *lookups.Reading) []drainwire.Holder {
	holders := map[*lookups.Client]drainwire.Holder{}
	for topic, uses := range reading.Topics() {
		if !s.mayHaveWritten(topic) {
			continue
		}
		judge := s.judgeOf(topic)
		for i := range uses {
			use := &uses[i]
			why := judge.whyHeld(use)
			if why == "" {
				continue
			}
			holder, known := holders[use.Client]
			if !known {
				holder = newHolder(use)
			}
			// A routine topic says less than any other, and a wait that will not end matters most.
			if !known || projections.RoutineMiss(holder.Topic) || why == drainwire.FixedRoute {
				holder.Topic = topic
				holder.Why = why
			}
			holder.Topics++
			holders[use.Client] = holder
		}
	}
	return slices.SortedFunc(maps.Values(holders), func(a, b drainwire.Holder) int {
		return cmp.Or(cmp.Compare(a.Application, b.Application), cmp.Compare(a.Host, b.Host),
			a.LastPoll.Compare(b.LastPoll))
	})
}

func newHolder(use *lookups.Use) drainwire.Holder {
	return drainwire.Holder{
		Application: use.Client.Application,
		Host:        use.Client.Host.String(),
		Language:    use.Client.Language,
		Version:     lookups.VersionName(use.Client.Version),
		LastPoll:    use.Last.Time(),
	}
}

// topicJudge judges the uses of one topic.
type topicJudge struct {
	*holderSearch
	topic string
	// isForAddresses marks a topic that a proxy asks for when it needs a broker's address, or for its own messages.
	isForAddresses bool
	inOrderConf    bool
	isStatic       bool
	present        map[routes.Options]lookups.Fingerprint
}

func (s *holderSearch) judgeOf(topic string) *topicJudge {
	isForAddresses := topic == s.group || topic == proxyTopic
	for e := range s.state.Entries(topic).All() {
		isForAddresses = isForAddresses || slices.Contains(s.state.Group(e.Group).Clusters, topic)
	}
	return &topicJudge{
		holderSearch:   s,
		topic:          topic,
		isForAddresses: isForAddresses,
		inOrderConf:    inOrderConf(s.state, topic, s.group),
		isStatic:       hasStaticQueues(s.state, topic, s.group),
		present:        map[routes.Options]lookups.Fingerprint{},
	}
}

// whyHeld returns "" if the client cannot send to the group by this topic. It errs on the safe side: only the present
// route is known not to write there.
func (j *topicJudge) whyHeld(use *lookups.Use) drainwire.Why {
	// A client that has just hung up may be moving to another node, with the route that it has. A Java producer that
	// starts may ask one node for TBW102 once, and then stay with another.
	mayHaveStopped := use.Until != 0 || j.topic == projections.TemplateTopic || j.isForAddresses
	if mayHaveStopped && !j.isRecent(use.Last) {
		return ""
	}

	told := use.Told[len(use.Told)-1]
	// First is rounded down to a second.
	hadAnother := len(use.Told) > 1 || told.At >= use.First.Add(time.Second)
	switch {
	case told.Route == lookups.NoRoute && !hadAnother:
		return ""
	case told.Route == lookups.NoRoute: // it keeps the route that it had
		return drainwire.OldRoute
	case j.inOrderConf, j.isStatic && use.Client.Language != "GO":
		// Newer Go clients follow an orderTopicConf too, and all Go clients give the same version.
		return drainwire.FixedRoute
	case told.Route != j.presentRoute(use.Client.Options):
		return drainwire.OldRoute
	case j.isForAddresses || !j.isRecent(told.At) || !slices.Contains(j.proxies, use.Client.Host):
		return ""
	}

	// A proxy goes on giving out its old route until the new one arrives, and its clients keep that for one more poll.
	// The record may have forgotten an old route that the proxy still had.
	drain, _ := j.state.Drain(j.group)
	if hadAnother || told.At.Time().Sub(drain.Since) < proxyKeepsRoute {
		return drainwire.BehindProxy
	}
	return ""
}

func (j *topicJudge) presentRoute(options routes.Options) lookups.Fingerprint {
	present, known := j.present[options]
	if !known {
		body, _ := routes.Append(nil, j.state, j.topic, options)
		present = lookups.FingerprintOf(body)
		j.present[options] = present
	}
	return present
}
