package load

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/server/remoting"
)

// ErrWrong is a reply to a lookup that is not the whole, right route.
var ErrWrong = errors.New("wrong route")

// ErrNoRoute is the ErrWrong of a topic that has no route at all.
var ErrNoRoute = fmt.Errorf("%w: there is none", ErrWrong)

// checker judges replies, for one goroutine.
type checker struct {
	groups  []*group
	byName  map[string]int // an index of groups
	awaited []int32        // for each group, the queues of an entry that the list being read has yet to show
	member  []byte
}

func (c *Cluster) newChecker() *checker {
	k := &checker{groups: c.groups, byName: map[string]int{}, awaited: make([]int32, len(c.groups))}
	for i, g := range c.groups {
		k.byName[g.name] = i
	}
	return k
}

// check judges the reply about a topic.
func (k *checker) check(t topic, reply *remoting.Frame) error {
	if reply.Code == remoting.Success && k.matches(t, reply.Body) {
		return nil
	}
	if err := k.parseAndCheck(t, reply); err != nil {
		return fmt.Errorf("look up %s: %w", t.name, err)
	}
	return nil
}

// matches reports whether body is the topic's route as Apache's 5.5.0 writes it, with its groups in
// any order. Parsing every reply would take the cores from the server.
func (k *checker) matches(t topic, body []byte) bool {
	body, ok := k.cutList(t, body, `{"brokerDatas":[`, func(g *group, _ int32) []byte { return g.json })
	if !ok {
		return false
	}
	body, ok = k.cutList(t, body, `],"filterServerTable":{},"queueDatas":[`, func(g *group, queues int32) []byte {
		k.member = appendQueueData(k.member[:0], g.name, t.perm, queues)
		return k.member
	})
	return ok && string(body) == "]}"
}

const nameField = `"brokerName":"`

// cutList cuts from body an opening, and then one member for each of the topic's groups.
func (k *checker) cutList(t topic, body []byte, opening string, member func(*group, int32) []byte) ([]byte, bool) {
	clear(k.awaited)
	count := 0
	for _, e := range t.entries {
		if !k.groups[e.group].gone {
			k.awaited[e.group] = e.queues
			count++
		}
	}
	separator := opening
	for range count {
		rest, ok := bytes.CutPrefix(body, []byte(separator))
		if !ok {
			return nil, false
		}
		_, name, _ := bytes.Cut(rest, []byte(nameField))
		name, _, _ = bytes.Cut(name, []byte(`"`))
		g, known := k.byName[string(name)]
		if !known || k.awaited[g] == 0 {
			return nil, false
		}
		body, ok = bytes.CutPrefix(rest, member(k.groups[g], k.awaited[g]))
		if !ok {
			return nil, false
		}
		k.awaited[g] = 0
		separator = ","
	}
	return body, true
}

func brokerData(cluster string, g *group) []byte {
	data, _ := json.Marshal(remoting.BrokerData{Addrs: g.addrs, Name: g.name, Cluster: cluster}) // it cannot fail
	return data
}

func appendQueueData(dst []byte, name string, perm, queues int32) []byte {
	dst = append(dst, "{"+nameField...)
	dst = append(dst, name...)
	dst = append(dst, `","perm":`...)
	dst = strconv.AppendInt(dst, int64(perm), 10)
	dst = append(dst, `,"readQueueNums":`...)
	dst = strconv.AppendInt(dst, int64(queues), 10)
	dst = append(dst, `,"topicSysFlag":0,"writeQueueNums":`...)
	dst = strconv.AppendInt(dst, int64(queues), 10)
	return append(dst, '}')
}

// present returns the topic's entries that must be in its route.
func (k *checker) present(t topic) []entry {
	return slices.DeleteFunc(slices.Clone(t.entries), func(e entry) bool { return k.groups[e.group].gone })
}

// parseAndCheck accepts a right route however it is written, and says what is wrong with any other.
func (k *checker) parseAndCheck(t topic, reply *remoting.Frame) error {
	if reply.Code == remoting.NoTopic {
		return ErrNoRoute
	}
	if err := reply.Err(); err != nil {
		return err
	}
	route, err := remoting.ParseRoute(reply.Body)
	if err != nil {
		return err
	}
	addrs := map[string]map[int64]string{}
	for _, b := range route.BrokerDatas {
		addrs[b.Name] = b.Addrs
	}
	entries := k.present(t)
	right := 0
	for _, e := range entries {
		g := k.groups[e.group]
		want := remoting.QueueData{BrokerName: g.name, Perm: t.perm, Read: e.queues, Write: e.queues}
		if maps.Equal(addrs[g.name], g.addrs) && slices.Contains(route.QueueDatas, want) {
			right++
		}
	}
	n := len(entries)
	if right != n || len(route.QueueDatas) != n || len(route.BrokerDatas) != n {
		return fmt.Errorf("%w: %d of %d groups are right in %.300s", ErrWrong, right, n, reply.Body)
	}
	return nil
}

// Verify looks up the first n topics, and every topic that a master has gained.
func (c *Cluster) Verify(ctx context.Context, n int) error {
	client, err := dial(ctx, c.addr)
	if err != nil {
		return err
	}
	defer client.close()
	k := c.newChecker()
	topics := slices.Clone(c.topics[:min(n, len(c.topics))])
	for _, b := range c.brokers {
		if b.ID != 0 {
			continue
		}
		entries := []entry{{group: int32(k.byName[b.Name]), queues: addedQueues}}
		for _, name := range b.added {
			topics = append(topics, topic{name: name, perm: readWrite, entries: entries})
		}
	}
	p := &pipeline{checker: k, topics: topics, waiting: make([]bool, len(topics))}
	for batch := range slices.Chunk(topics, 16) {
		var frames []byte
		for _, t := range batch {
			frames = append(frames, lookup(t.name, p.next)...)
			p.waiting[p.next] = true
			p.next++
		}
		if err := p.exchange(client, frames, len(batch)); err != nil {
			return err
		}
	}
	return nil
}

// AwaitGone waits until the cluster's first topic has no route.
func (c *Cluster) AwaitGone(ctx context.Context) error {
	return subject.Await(ctx, "the removal of "+c.topics[0].name, 250*time.Millisecond, func() (bool, error) {
		err := c.Verify(ctx, 1)
		if errors.Is(err, ErrWrong) {
			return errors.Is(err, ErrNoRoute), nil
		}
		return false, err
	})
}
