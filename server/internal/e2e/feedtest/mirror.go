package feedtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// Routes are whole routes by topic.
type Routes map[string]*remoting.Route

// Told returns what a node tells its clients.
func Told(t testing.TB, node *servertest.Endpoint) Routes {
	t.Helper()
	client := node.Dial()
	ctx := servertest.Context(t)
	all := Routes{}
	defer client.Close()
	topics, err := client.Topics(ctx)
	servertest.Check(t, err)
	for _, topic := range topics {
		all[topic], err = client.Route(ctx, topic)
		servertest.Check(t, err)
	}
	return all
}

// Apply does to the routes what a caller of Watch should. It fails if an update contradicts them.
func (r Routes) Apply(b feed.Batch) error {
	if b.Whole {
		clear(r)
	}
	for _, u := range b.Updates {
		old := r[u.Topic]
		if (old == nil) != (u.Change == feed.Created) || (u.Route == nil) != (u.Change == feed.Deleted) || reflect.DeepEqual(old, u.Route) {
			return fmt.Errorf("at %d, %s is %s, from %+v to %+v", u.Seq, u.Topic, u.Change, old, u.Route)
		}
		r[u.Topic] = u.Route
		if u.Route == nil {
			delete(r, u.Topic)
		}
	}
	return nil
}

// Equal returns an error that shows one difference, if there is any.
func (r Routes) Equal(want Routes) error {
	for topic, route := range want {
		if !reflect.DeepEqual(r[topic], route) {
			return fmt.Errorf("route of %s (-want +got):\n%s", topic, cmp.Diff(route, r[topic]))
		}
	}
	return Unless(len(r) == len(want), "have %d routes, want %d", len(r), len(want))
}

// Marks are the marks that are not empty, by group.
type Marks map[string]feed.Mark

// Apply does to the marks what a caller of Watch should.
func (marks Marks) Apply(b feed.Batch) {
	for _, m := range b.Marks {
		marks[m.Broker] = m
		if m.Empty() {
			delete(marks, m.Broker)
		}
	}
}

// Equal returns an error that shows how the marks differ, if they do.
func (marks Marks) Equal(want Marks) error {
	diff := cmp.Diff(want, marks, cmpopts.EquateEmpty())
	return Unless(diff == "", "marks (-want +got):\n%s", diff)
}

// Mirror is a running Watch.
type Mirror struct {
	Stop func()
	t    testing.TB

	busy sync.Mutex // held by Hold

	mu      sync.Mutex // guards the rest
	routes  Routes
	batches []feed.Batch
}

// Watch starts a Mirror that knows the given routes, which may be nil. Without a saved position it
// waits for the first batch.
func Watch(t testing.TB, options feed.Options, known Routes) *Mirror {
	t.Helper()
	m := &Mirror{t: t, routes: Routes{}}
	maps.Copy(m.routes, known)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := feed.Watch(ctx, options, m.handle); !errors.Is(err, context.Canceled) {
			t.Errorf("Watch ended: %v", err)
		}
	})
	m.Stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(m.Stop)
	servertest.Eventually(t, func() error { return Unless(options.From.Node != "" || len(m.Batches()) > 0, "Watch delivers nothing") })
	return m
}

func (m *Mirror) handle(b feed.Batch) error {
	m.busy.Lock()
	defer m.busy.Unlock()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.batches = append(m.batches, b)
	return m.routes.Apply(b)
}

// Hold keeps the subscriber from handling another batch until it is released.
func (m *Mirror) Hold() (release func()) {
	m.busy.Lock()
	release = sync.OnceFunc(m.busy.Unlock)
	m.t.Cleanup(release)
	return release
}

// Await waits until the mirror holds exactly these routes.
func (m *Mirror) Await(want Routes) {
	m.t.Helper()
	servertest.Eventually(m.t, func() error { return m.Holds(want) })
}

// Holds returns an error unless the mirror holds exactly these routes now.
func (m *Mirror) Holds(want Routes) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.routes.Equal(want)
}

// Batches returns all so far.
func (m *Mirror) Batches() []feed.Batch {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.batches)
}

// Marks returns the marks that the batches so far lead to.
func (m *Mirror) Marks() Marks {
	marks := Marks{}
	for _, b := range m.Batches() {
		marks.Apply(b)
	}
	return marks
}

// Last returns the newest batch.
func (m *Mirror) Last() feed.Batch {
	batches := m.Batches()
	return batches[len(batches)-1]
}

// Story writes each batch so far on a line: "whole" or "break" if it is, then +, ~ or - and each topic.
// A group whose mark is set follows as [name], and a group whose mark has ended as ]name[.
func (m *Mirror) Story() string {
	var lines []string
	for _, b := range m.Batches() {
		var words []string
		if b.Whole {
			words = append(words, "whole")
		}
		if b.Break != "" {
			words = append(words, "break")
		}
		for _, u := range b.Updates {
			words = append(words, map[feed.Verb]string{feed.Created: "+", feed.Updated: "~", feed.Deleted: "-"}[u.Change]+u.Topic)
		}
		for _, mark := range b.Marks {
			if mark.Empty() {
				words = append(words, "]"+mark.Broker+"[")
			} else {
				words = append(words, "["+mark.Broker+"]")
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(lines, "\n")
}

// Tells waits until the story is these lines.
func (m *Mirror) Tells(lines ...string) {
	m.t.Helper()
	want := strings.Join(lines, "\n")
	var got string
	servertest.Eventually(m.t, func() error {
		got = m.Story()
		return Unless(got == want || !strings.HasPrefix(want, got), "Watch delivered:\n%s\nwant:\n%s", got, want)
	})
	if got != want {
		m.t.Fatalf("Watch delivered:\n%s\nwant:\n%s", got, want)
	}
}
