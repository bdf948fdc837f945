package feedtest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// BenchmarkCost is run with -benchtime 1x. It does the same work on a node with the embedded NATS server and
// no subscriber, and on a node with --no-nats. The difference is what the feed costs.
func BenchmarkCost(b *testing.B) {
	for _, side := range []struct{ name, flag string }{{"Feed", "--no-nats=false"}, {"NoFeed", "--no-nats"}} {
		start := func(b *testing.B) *metered {
			node := servertest.Run(b, side.flag, "--broker-timeout", "1h", "--idle-timeout", "1h")
			return &metered{Process: node, b: b, conns: map[int]*servertest.Conn{}}
		}
		b.Run("UnlikeStorm/"+side.name, func(b *testing.B) { start(b).unlikeStorm() })
		b.Run("Sparse/"+side.name, func(b *testing.B) { start(b).sparse() })
	}
}

// metered is a node whose use of the CPU is measured.
type metered struct {
	*servertest.Process
	b     *testing.B
	conns map[int]*servertest.Conn // by group
}

// cost returns the node's CPU seconds for some work, until the feed has stored all of it.
func (m *metered) cost(work func()) float64 {
	before := m.cpu()
	work()
	if m.NATSURL != "" {
		Settle(m.b, &m.Endpoint)
	}
	return (m.cpu() - before).Seconds()
}

func (m *metered) cpu() time.Duration {
	const wholeProcess = 2 // as in clock_getcpuclockid
	var used unix.Timespec
	servertest.Check(m.b, unix.ClockGettime(int32(^m.PID()<<3|wholeProcess), &used))
	return time.Duration(used.Nano())
}

func master(group int) remoting.Broker {
	return servertest.Broker(fmt.Sprintf("broker-%04d", group), 0, group+1)
}

// register sends each group's registration on a new connection, 50 at a time.
func (m *metered) register(bodies []*remoting.Registration) {
	var calls errgroup.Group
	calls.SetLimit(50)
	requests := make([]*remoting.Frame, len(bodies))
	for group, body := range bodies {
		m.conns[group] = m.Dial()
		requests[group] = master(group).Register(body)
	}
	for group, request := range requests {
		calls.Go(func() error {
			_, err := m.conns[group].Do(m.b.Context(), request)
			return err
		})
	}
	servertest.Check(m.b, calls.Wait())
}

// unlikeStorm has 100 groups of 10,000 topics. Half of them close at once, and then register at once.
func (m *metered) unlikeStorm() {
	rng := rand.New(rand.NewPCG(1, 0))
	topics := Names("orders-eu-payments", benchTopics)
	bodies := make([]*remoting.Registration, benchGroups)
	for group := range bodies {
		bodies[group] = servertest.Body(1, topics...)
		for i := range topics {
			setQueues(bodies[group], i, 4<<rng.IntN(2))
		}
	}
	m.cost(func() { m.register(bodies) })

	client := m.Dial()
	storm := func() {
		for group := range benchGroups / 2 {
			m.conns[group].Close()
		}
		servertest.Eventually(m.b, func() error {
			info, err := client.ClusterInfo(m.b.Context())
			return Unless(err == nil && len(info.Brokers) == benchGroups/2, "groups are still there: %v", err)
		})
		m.register(bodies[:benchGroups/2])
	}
	costs := []float64{m.cost(storm), m.cost(storm), m.cost(storm)}
	slices.Sort(costs)
	m.b.ReportMetric(0, "ns/op")
	m.b.ReportMetric(costs[1], "median-CPU-s")
}

// sparse loads 1,000 groups and 100,000 topics, each on 2 to 30 of them. Then it adds 200 topics a second.
func (m *metered) sparse() {
	const groups, topics, newTopics = 1000, 100_000, 600
	rng := rand.New(rand.NewPCG(1, 0))
	someGroups := func() []int { return rng.Perm(groups)[:2+rng.IntN(29)] }
	held := make([][]string, groups)
	for _, topic := range Names("orders-eu-payments", topics) {
		for _, group := range someGroups() {
			held[group] = append(held[group], topic)
		}
	}
	bodies := make([]*remoting.Registration, groups)
	for group := range bodies {
		bodies[group] = servertest.Body(1, held[group]...)
		for i := range held[group] {
			setQueues(bodies[group], i, 1+rng.Int32N(16))
		}
	}
	m.b.ReportMetric(0, "ns/op")
	m.b.ReportMetric(m.cost(func() { m.register(bodies) }), "load-CPU-s")

	adding := m.cost(func() {
		var calls errgroup.Group
		tick := time.Tick(time.Second / 200)
		for i, topic := range Names("new", newTopics) {
			<-tick
			for _, group := range someGroups() {
				calls.Go(func() error {
					_, err := m.conns[group].Do(m.b.Context(), master(group).Register(servertest.Body(int64(2+i), topic)))
					return err
				})
			}
		}
		servertest.Check(m.b, calls.Wait())
	})
	m.b.ReportMetric(adding*200/newTopics, "CPU-s/200-topics")
}

func setQueues(body *remoting.Registration, topic int, count int32) {
	body.Topics[topic].Read = count
	body.Topics[topic].Write = count
}
