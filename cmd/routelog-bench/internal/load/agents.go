package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/server/remoting"
)

const (
	stockPoll = 30 * time.Second
	// awaitOpaque tells the reply to an agent's request from the replies to lookups.
	awaitOpaque = -1
)

// Agents are Applications that run by themselves. Each polls every 30 s, at its own point of that cycle.
// With the agent, each also waits for changes on the same connection, as routelog's Java agent does.
type Agents struct {
	Quiet   atomic.Bool  // while it is set, nobody polls
	Answers atomic.Int64 // to the agents' requests

	cluster *Cluster
	all     []*agent
	lookups []request      // by topic
	byName  map[string]int // an index of the cluster's topics
	failure atomic.Pointer[rackFailure]
	ended   context.Context // its cause is the first error of an agent
}

// rackFailure is what the agents must learn.
type rackFailure struct {
	began  time.Time
	groups []int         // by topic: how many its route has afterwards
	learnt chan<- *agent // gets each agent once, when it holds every new route
}

// agent is one client. Its goroutine owns the fields.
type agent struct {
	*conn
	of      *Agents
	topics  []int
	notice  []byte // a reply that came during a lookup, if noticed is set
	noticed bool

	stale map[int]bool // the topics whose new route it lacks
	told  time.Time    // the start of the lookups that brought the last new route
	took  []time.Duration
}

// Run has the clients look their topics up, and then go on until they are closed. It returns once all have begun.
func (a *Applications) Run(ctx context.Context, of *Cluster, withAgent bool) (*Agents, error) {
	if _, err := a.Poll(of, 0); err != nil {
		return nil, err
	}
	agents := &Agents{cluster: of, byName: map[string]int{}}
	for i, t := range of.topics {
		agents.lookups = append(agents.lookups, request{lookup(t.name, i)})
		agents.byName[t.name] = i
	}
	running, ended := errgroup.WithContext(ctx)
	agents.ended = ended
	for i, client := range a.conns {
		one := &agent{conn: client, of: agents, topics: a.topics[i]}
		agents.all = append(agents.all, one)
		if withAgent {
			if err := one.ask(""); err != nil {
				return nil, err
			}
		}
		firstPoll := time.Now().Add(stockPoll * time.Duration(i) / time.Duration(len(a.conns)))
		running.Go(func() error { return one.run(firstPoll) })
	}
	return agents, nil
}

// Err returns the first error of a client.
func (a *Agents) Err() error { return context.Cause(a.ended) }

// Recovery is how the agents learnt of a failure.
type Recovery struct {
	Told, LookedUp time.Duration   // until the last agent
	Changed        int             // routes, added up over the agents
	Lookups        []time.Duration // of each agent, until it had every new route
}

// Fail drops a rack, and waits until every client holds the new route of each of its topics. Call it once.
func (a *Agents) Fail(ctx context.Context, rack Rack) (r Recovery, err error) {
	learnt := make(chan *agent, len(a.all))
	failure := &rackFailure{groups: rack.groupsLeft(), learnt: learnt}
	hit := 0
	for _, one := range a.all {
		one.stale = map[int]bool{} // its goroutine reads this only after it has seen the failure
		for _, t := range one.topics {
			if left := failure.groups[t]; left > 0 && left < len(a.cluster.topics[t].entries) {
				one.stale[t] = true
			}
		}
		r.Changed += len(one.stale)
		hit += min(1, len(one.stale))
	}

	failure.began = time.Now()
	a.failure.Store(failure)
	if _, err := rack.Drop(ctx); err != nil {
		return r, err
	}
	impatient := time.After(patience)
	for range hit {
		select {
		case one := <-learnt:
			r.Told = max(r.Told, one.told.Sub(failure.began))
			r.Lookups = append(r.Lookups, one.took...)
		case <-a.ended.Done():
			return r, a.Err()
		case <-impatient:
			return r, fmt.Errorf("%w: clients still lack new routes after %v", ErrWrong, patience)
		}
	}
	r.LookedUp = time.Since(failure.began)
	return r, nil
}

func (a *agent) run(nextPoll time.Time) error {
	for {
		err := a.awaitNotice(nextPoll)
		switch {
		case err == nil:
			err = a.follow()
		case errors.Is(err, os.ErrDeadlineExceeded):
			nextPoll = nextPoll.Add(stockPoll)
			err = a.poll()
		}
		if err != nil {
			return err
		}
	}
}

func (a *agent) poll() error {
	if a.of.Quiet.Load() {
		return nil
	}
	return a.lookUp(a.topics)
}

func (a *agent) ask(body string) error {
	req := remoting.NewRequest(remoting.AwaitChange)
	req.Opaque = awaitOpaque
	return a.send(newRequest(req, []byte(body))...)
}

func (a *agent) awaitNotice(deadline time.Time) error {
	if a.noticed {
		return nil
	}
	if err := a.SetReadDeadline(deadline); err != nil {
		return err
	}
	if _, err := a.reader.Peek(1); err != nil {
		return err
	}
	if err := a.SetReadDeadline(time.Now().Add(patience)); err != nil { // no reply may be left half read
		return err
	}
	_, err := a.next()
	return err
}

// next reads a reply. It keeps a notice for later, and returns nil for it.
func (a *agent) next() (*remoting.Frame, error) {
	reply, err := a.read()
	if err != nil || reply.Opaque != awaitOpaque {
		return reply, err
	}
	a.notice = slices.Clone(reply.Body)
	a.noticed = true
	a.of.Answers.Add(1)
	return nil, reply.Err()
}

// follow looks up the topics that the notice names, and asks again.
func (a *agent) follow() error {
	var topics []int
	for line := range strings.SplitSeq(string(a.notice), "\n") {
		switch word, name, _ := strings.Cut(line, " "); word {
		case "all":
			topics = slices.Clone(a.topics)
		case "topic":
			t, known := a.of.byName[name]
			if !known || !slices.Contains(a.topics, t) {
				return fmt.Errorf("an agent was told of %s, which it never looked up", name)
			}
			topics = append(topics, t)
		}
	}
	a.noticed = false
	if err := a.lookUp(topics); err != nil {
		return err
	}
	return a.ask("resumed")
}

// lookUp asks for topics one after another. It only counts a route's groups, to leave the cores to the server.
func (a *agent) lookUp(topics []int) error {
	began := time.Now()
	for _, t := range topics {
		sent := time.Now()
		err := a.send(a.of.lookups[t]...)
		var reply *remoting.Frame
		for reply == nil && err == nil {
			reply, err = a.next()
		}
		if err != nil {
			return err
		}

		failure := a.of.failure.Load()
		if reply.Code != remoting.Success && (failure == nil || failure.groups[t] > 0) {
			return reply.Err()
		}
		if failure == nil || len(a.stale) == 0 {
			continue
		}
		a.took = append(a.took, time.Since(sent))
		if bytes.Count(reply.Body, []byte(lastField)) == failure.groups[t] {
			delete(a.stale, t)
		}
		if len(a.stale) == 0 {
			a.told = began
			failure.learnt <- a
		}
	}
	return nil
}
