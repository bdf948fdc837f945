// Package outage runs Apache's brokers and Java clients against a NameServer, breaks a broker, and measures the harm.
package outage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/remoting"
)

const (
	// FirstBroker is the one that faults befall.
	FirstBroker = "broker-a"

	plainTopic   = "orders"
	orderedTopic = "ledger"
	floodTopic   = "flood"
	controlTopic = "refunds"

	queuesOfBroker = 4 // in each topic

	// Of Java clients:
	stockPoll   = 30 * time.Second
	sendTimeout = 3 * time.Second

	createTopic remoting.Code = 17
)

// Options say which Rig to start.
type Options struct {
	Jars    string // the folder of Apache's jars
	OwnDisk bool   // the first broker gets a file system of its own
	Agent   string // the agent's jar, for the clients; empty: they have none
	Control bool   // the same clients run a second time, without the agent, on a topic of their own
}

// Rig is a NameServer with two brokers and steady clients. Faults befall the first broker.
type Rig struct {
	Options
	home    string
	namesrv *subject.Server
	brokers []*subject.Server
	relay   *subject.Relay // the first broker's way to the NameServer, so that its packets can be told apart
	disk    string         // where the first broker's own file system is mounted, if it has one
	traffic *traffic
	control *traffic // nil without Options.Control
	began   time.Time

	stops []func() error // last first
}

// Start starts the brokers and the clients, on a NameServer that runs. Close the Rig even after an error.
func Start(ctx context.Context, namesrv *subject.Server, options Options) (*Rig, error) {
	r := &Rig{Options: options, namesrv: namesrv}
	home, err := os.MkdirTemp("", "routelog-bench-")
	if err != nil {
		return r, err
	}
	r.home = home
	r.stops = append(r.stops, func() error { return os.RemoveAll(home) })
	if r.OwnDisk {
		if err := r.mountDisk(home); err != nil {
			return r, err
		}
	}
	r.relay, err = subject.NewRelay(namesrv.Addr)
	if err != nil {
		return r, err
	}
	r.stops = append(r.stops, r.relay.Close)
	if err := r.startBroker(ctx, FirstBroker, r.relay.Addr, r.disk); err != nil {
		return r, err
	}
	if err := r.startBroker(ctx, "broker-b", namesrv.Addr, ""); err != nil {
		return r, err
	}
	if err := r.awaitWriters(ctx, 2); err != nil {
		return r, err
	}
	err = r.startClients(ctx)
	r.began = time.Now()
	return r, err
}

func (r *Rig) startClients(ctx context.Context) (err error) {
	c := clients{topic: plainTopic, stock: StockProducers, fast: FastProducers, sendEvery: 200 * time.Millisecond}
	if r.Agent != "" {
		c = clients{topic: plainTopic, stock: agentProducers, sendEvery: agentSendEvery, agent: r.Agent}
	}
	if r.traffic, err = r.startTraffic(ctx, c); err != nil {
		return err
	}
	if r.Control {
		c.topic = controlTopic
		c.agent = ""
		if r.control, err = r.startTraffic(ctx, c); err != nil {
			return err
		}
	}
	t := r.traffic
	return t.await(ctx, "the clients to start", func() bool { return t.ready && len(t.rebalances) > 0 })
}

// Close stops what Start started.
func (r *Rig) Close() error {
	var errs []error
	for _, stop := range slices.Backward(r.stops) {
		errs = append(errs, stop())
	}
	return errors.Join(errs...)
}

func (r *Rig) startBroker(ctx context.Context, name, namesrv, store string) error {
	b, err := subject.Broker(r.Jars, name, namesrv, store)
	if err != nil {
		return err
	}
	r.stops = append(r.stops, b.Close)
	r.brokers = append(r.brokers, b)
	if err := b.Start(ctx); err != nil {
		return err
	}
	return createTopics(ctx, b, plainTopic, orderedTopic, floodTopic, controlTopic)
}

func createTopics(ctx context.Context, b *subject.Server, topics ...string) error {
	queues := strconv.Itoa(queuesOfBroker)
	for _, topic := range topics {
		req := remoting.NewRequest(createTopic, "topic", topic, "order", strconv.FormatBool(topic == orderedTopic),
			"defaultTopic", "TBW102", "readQueueNums", queues, "writeQueueNums", queues, "perm", "6",
			"topicFilterType", "SINGLE_TAG", "topicSysFlag", "0")
		if _, err := call(ctx, b.Addr, req); err != nil {
			return err
		}
	}
	return nil
}

func call(ctx context.Context, addr string, req *remoting.Frame) (*remoting.Frame, error) {
	ctx, cancel := context.WithTimeout(ctx, subject.Patience)
	defer cancel()
	client, err := remoting.Dial(ctx, addr, remoting.Options{})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return client.Do(ctx, req)
}

// route returns the bytes of a topic's route, or nil if it has none.
func (r *Rig) route(ctx context.Context, topic string) ([]byte, error) {
	reply, err := call(ctx, r.namesrv.Addr, remoting.NewRequest(remoting.GetRoute, "topic", topic))
	if refusal, ok := errors.AsType[*remoting.ReplyError](err); ok && refusal.Code == remoting.NoTopic {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return reply.Body, nil
}

// awaitWriters waits until that many brokers take the writes of the clients' topic.
func (r *Rig) awaitWriters(ctx context.Context, want int) error {
	return await(ctx, fmt.Sprint(want, " writable brokers"), func() (bool, error) {
		body, err := r.route(ctx, plainTopic)
		if body == nil {
			return false, err
		}
		route, err := remoting.ParseRoute(body)
		if err != nil {
			return false, err
		}
		writable := slices.DeleteFunc(route.QueueDatas, func(q remoting.QueueData) bool {
			return q.Perm&event.PermWrite == 0
		})
		return len(writable) == want, nil
	})
}

func await(ctx context.Context, what string, done func() (bool, error)) error {
	return subject.Await(ctx, what, 100*time.Millisecond, done)
}
