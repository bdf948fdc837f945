package projections_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// crowd is tables that commands are applied to.
type crowd struct{ *projections.State }

// do returns the limit that the command met, or "".
func (c *crowd) do(command projections.Command) string {
	payloads := projections.Decide(c.State, command)
	for _, data := range payloads {
		c.State = projections.Apply(c.State, event.Event{Data: data})
	}
	return projections.OverLimit(projections.Outcome(payloads))
}

func (c *crowd) want(t *testing.T, command projections.Command, limit string) {
	t.Helper()
	if got := c.do(command); !strings.Contains(got, limit) || limit == "" && got != "" {
		t.Fatalf("met the limit %q, want %q", got, limit)
	}
}

// naming is a master's registration of count topics, whose names are a prefix and a number.
func naming(group, prefix string, count int) projections.Register {
	c := projections.Register{Broker: event.Broker{Cluster: "prod", Name: group, Addr: group + ":10911"}}
	for i := range count {
		c.Topics = append(c.Topics, projections.TopicConfig{
			Name:   fmt.Sprintf("%s%06d", prefix, i),
			Queues: event.Queues{Read: 4, Write: 4, Perm: 6},
		})
	}
	return c
}

func addingTopic(group, topic string) projections.RegisterTopic {
	return projections.RegisterTopic{Topic: topic, Queues: []projections.GroupQueues{{Group: group}}}
}

func TestTopicsStopAtTheirLimitsByEveryWayIn(t *testing.T) {
	t.Parallel()
	const (
		forOne = "limit of 500000 topics for one broker"
		inAll  = "limit of 1000000 topics in all"
	)
	c := crowd{State: projections.Empty()}
	c.want(t, naming("small", "z", 2), "")

	// A broker that comes with too many keeps those that others serve.
	first := naming("a", "a", projections.MaxGroupTopics)
	first.Topics = append(first.Topics, naming("a", "z", 1).Topics...)
	c.want(t, first, forOne)
	if c.Group("a").TopicCount() != projections.MaxGroupTopics || c.Entries("z000000").Len() != 2 {
		t.Fatalf("a has %d topics, and the shared one %d groups", c.Group("a").TopicCount(), c.Entries("z000000").Len())
	}

	// A piece of a split body changes a known topic and the lease, and adds nothing.
	piece := naming("a", "new", 2)
	piece.Topics[0] = projections.TopicConfig{Name: "a000007", Queues: event.Queues{Read: 8, Write: 8, Perm: 6}}
	piece.Lease.DataVersion.Counter = 2
	c.want(t, piece, forOne)
	entry, _ := c.Entries("a000007").Find("a")
	live, _ := c.Broker("prod", "a:10911")
	if entry.Reported.Write != 8 || live.DataVersion.Counter != 2 || c.Entries("new000001").Len() != 0 {
		t.Errorf("the known topic is %+v, the lease %+v, and the new topic has %d groups", entry, live, c.Entries("new000001").Len())
	}
	c.want(t, addingTopic("a", "new"), forOne)
	c.want(t, addingTopic("a", "a000007"), "")

	loan := naming("b", "b", projections.MaxGroupTopics)
	loan.Lease.Lender = "peer:9876"
	c.want(t, loan, inAll)
	c.want(t, addingTopic("small", "new"), inAll)
	c.want(t, naming("late", "a", 5), "") // these have routes already
	if c.TopicCount() != projections.MaxTopics {
		t.Errorf("there are %d topics", c.TopicCount())
	}

	c.do(projections.DeleteTopic{Topic: "a000100"})
	c.want(t, addingTopic("a", "new"), "")
}

func TestLongNamesStopAtTheirLimitAlsoAfterARestore(t *testing.T) {
	t.Parallel()
	const fit = 20 << 10 // names of 1 KiB
	long := func(letter string) string { return strings.Repeat(letter, 1018) }
	c := crowd{State: projections.Empty()}
	c.want(t, naming("a", long("a"), fit), "")
	c.want(t, naming("b", long("b"), fit), "")
	for range 2 {
		c.want(t, naming("a", "new", 2), "limit of 20 MiB of topic names for one broker")
		c.want(t, naming("c", "new", 2), "limit of 40 MiB of topic names in all")
		c.State = projections.Restore(c.Tables())
	}
	c.do(projections.DeleteTopic{Topic: long("a") + "000000"})
	c.want(t, naming("a", "new", 2), "")
}

func TestBrokersStopAtTheirLimitsButMayBeReplaced(t *testing.T) {
	t.Parallel()
	c := crowd{State: projections.Empty()}
	slave := naming("0", "", 0)
	for id := range int64(257) {
		slave.Broker.ID = id
		slave.Broker.Addr = fmt.Sprint("slave:", id)
		c.do(slave)
	}
	c.want(t, slave, "limit of 256 brokers with one name")

	for i := 1; c.BrokerCount() < projections.MaxBrokers; i++ {
		c.want(t, naming(fmt.Sprint(i), "", 0), "")
	}
	c.want(t, naming("late", "t", 2), "limit of 10000 brokers in all")
	c.want(t, naming("1", "t", 2), "")
	moved := naming("1", "t", 2)
	moved.Broker.Addr = "moved:10911"
	c.want(t, moved, "")
	if c.BrokerCount() != projections.MaxBrokers {
		t.Errorf("there are %d brokers", c.BrokerCount())
	}
}

func TestMappingsAndFilterServersStopAtTheirLimits(t *testing.T) {
	t.Parallel()
	c := crowd{State: projections.Empty()}
	static := naming("a", "t", 2)
	queues := make([]event.QueuePair, 1<<20)
	for i := range 4 {
		static.Mappings = append(static.Mappings, event.Mapping{Topic: fmt.Sprint("s", i), BName: "a", Queues: queues})
	}
	c.want(t, static, "limit of 32 MiB of static topic mappings")
	if mapped := c.Mapped("a"); len(mapped) != 3 || c.TopicCount() != 2 {
		t.Errorf("the tables have the mappings of %v, and %d topics", mapped, c.TopicCount())
	}

	filtering := naming("b", "t", 2)
	filtering.Lease.FilterServers = make([]string, 300)
	c.want(t, filtering, "limit of 256 filter servers")
	if live, _ := c.Broker("prod", "b:10911"); len(live.FilterServers) != 256 {
		t.Errorf("the broker has %d filter servers", len(live.FilterServers))
	}
}
