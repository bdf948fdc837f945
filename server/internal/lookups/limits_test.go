package lookups

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/routes"
)

func TestAMillionNamesAreCountedAndNotKept(t *testing.T) {
	t.Parallel()
	const names = 1_000_000
	r := newRig(t)
	r.set("orders", "a")
	r.ask(r.connect(1), "orders", "ordres")
	flood := r.connect(2)
	for i := range names {
		flood.Told(Answer{Topic: fmt.Sprint([]string{"name-", projections.RetryPrefix}[i%2], i), State: r.state}, r.time())
		if i%100_000 == 0 {
			r.Save()
		}
	}
	r.ask(r.connect(3), "orders", "refnuds")
	r.Save()

	equal(t, r.polls.Load(), maxUnroutedOfClient+4)
	equal(t, r.misses.Load(), 2*maxMissesOfHost+2)
	equal(t, r.read(r, Period{}).Clients[1].LeftOut, names-maxUnroutedOfClient)
	if size := r.diskUse(); size > 64<<10 {
		t.Errorf("the record takes %d bytes", size)
	}

	reading, err := r.Misses(t.Context(), Period{})
	check(t, err)
	counts := map[string]uint64{}
	for _, m := range reading.Misses {
		counts[fmt.Sprint(m.Host, " ", m.LeftOut)] += m.Count
	}
	equal(t, counts, map[string]uint64{
		"10.0.0.1 false": 1,
		"10.0.0.2 false": 2 * maxMissesOfHost,
		"10.0.0.2 true":  names - 2*maxMissesOfHost,
		"10.0.0.3 false": 1,
	})
}

func TestEndlessReconnectsAreBounded(t *testing.T) {
	const reconnects = 20_000
	for name, tc := range map[string]struct {
		namespace func(int) string
		clients   int
		leftOut   uint64
	}{
		"the same caller":  {namespace: func(int) string { return "" }, clients: 1},
		"always a new one": {namespace: func(i int) string { return fmt.Sprint(i, strings.Repeat("x", 1000)) }, clients: maxIdleOfHost + 1, leftOut: reconnects - maxIdleOfHost},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.set("orders", "a")
			for i := range reconnects {
				r.wait(time.Millisecond)
				c := r.Open(Caller{Host: hostAddr(1), Namespace: tc.namespace(i)}, routes.Options{})
				r.ask(c, "orders")
				c.Close(r.time())
				if i%5000 == 0 {
					r.Save()
				}
			}
			r.ask(r.connect(2), "orders")

			clients := r.read(r, Period{}).Clients
			equal(t, len(clients), tc.clients+1)
			equal(t, clients[tc.clients-1].LeftOut, tc.leftOut)
			equal(t, clients[tc.clients].Host.String(), "10.0.0.2")
			if size := r.diskUse(); size > 32<<10 {
				t.Errorf("the record takes %d bytes", size)
			}
		})
	}
}

func TestACrowdedNodeKeepsRoomForSmallHosts(t *testing.T) {
	r := newRig(t)
	r.set("orders", "a")
	for range clientQuota.crowded + 10 {
		r.ask(r.connect(1), "orders")
	}
	r.ask(r.connect(2), "orders")

	equal(t, r.hosts[hostAddr(1)].overflow.leftOut, 10)
	equal(t, r.hosts[hostAddr(2)].polls.Load(), 1)
}

func TestEndlessHostsShareOneCount(t *testing.T) {
	r := newRig(t)
	for host := range int(clientQuota.most) + 100 {
		r.ask(r.connect(host), "ordres")
	}

	equal(t, len(r.hosts), int(clientQuota.most)+1)
	last := r.clients[len(r.clients)-1]
	equal(t, last.key.Host.IsValid(), false)
	equal(t, last.leftOut, 100)
}

func TestUnchangedPollsWriteNextToNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	topics := []string{projections.TemplateTopic}
	for i := range 50 {
		topics = append(topics, fmt.Sprint("t", i))
		r.set(topics[i+1], fmt.Sprint(i))
	}
	var conns []*Conn
	for host := range 100 {
		conns = append(conns, r.connect(host))
	}

	const rounds = 20
	var first int64
	for round := range 1 + rounds {
		r.wait(PollInterval)
		r.set("other", fmt.Sprint(round))
		for _, c := range conns {
			r.ask(c, topics...)
		}
		r.Save()
		if round == 0 {
			first = r.diskUse()
		}
	}
	if grown := r.diskUse() - first; grown > rounds*64 {
		t.Errorf("%d rounds of unchanged polls wrote %d bytes", rounds, grown)
	}
}
