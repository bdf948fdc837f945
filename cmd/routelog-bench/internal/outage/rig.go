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
	plainTopic   = "orders"
	orderedTopic = "ledger"
	floodTopic   = "flood"

	// Of Java clients:
	stockPoll   = 30 * time.Second
	sendTimeout = 3 * time.Second

	createTopic remoting.Code = 17
)

// Rig is a NameServer with two brokers and steady clients. Faults befall the first broker.
type Rig struct {
	namesrv *subject.Server
	brokers []*subject.Server
	relay   string // the NameServer's address for the first broker, so that its packets can be told apart
	disk    string // where the first broker's own file system is mounted, if it has one
	traffic *traffic
	began   time.Time

	stops []func() error // last first
}

// Start starts the brokers and the clients, on a NameServer that runs. Close the Rig even after an error.
func Start(ctx context.Context, jars string, namesrv *subject.Server, ownDisk bool) (*Rig, error) {
	r := &Rig{namesrv: namesrv, traffic: newTraffic()}
	home, err := os.MkdirTemp("", "routelog-bench-")
	if err != nil {
		return r, err
	}
	r.stops = append(r.stops, func() error { return os.RemoveAll(home) })
	if ownDisk {
		if err := r.mountDisk(home); err != nil {
			return r, err
		}
	}
	relay, err := subject.NewRelay(namesrv.Addr)
	if err != nil {
		return r, err
	}
	r.relay = relay.Addr
	r.stops = append(r.stops, relay.Close)
	if err := r.startBroker(ctx, jars, "broker-a", r.relay, r.disk); err != nil {
		return r, err
	}
	if err := r.startBroker(ctx, jars, "broker-b", namesrv.Addr, ""); err != nil {
		return r, err
	}
	if err := r.awaitWriters(ctx, 2); err != nil {
		return r, err
	}

	stop, err := r.traffic.start(ctx, jars, home, namesrv.Addr)
	if err != nil {
		return r, err
	}
	r.stops = append(r.stops, stop)
	err = await(ctx, "the clients to start", r.traffic.isReady)
	r.began = time.Now()
	return r, err
}

// Close stops what Start started.
func (r *Rig) Close() error {
	var errs []error
	for _, stop := range slices.Backward(r.stops) {
		errs = append(errs, stop())
	}
	return errors.Join(errs...)
}

func (r *Rig) startBroker(ctx context.Context, jars, name, namesrv, store string) error {
	b, err := subject.Broker(jars, name, namesrv, store)
	if err != nil {
		return err
	}
	r.stops = append(r.stops, b.Close)
	r.brokers = append(r.brokers, b)
	if err := b.Start(ctx); err != nil {
		return err
	}
	for _, topic := range []string{plainTopic, orderedTopic, floodTopic} {
		req := remoting.NewRequest(createTopic, "topic", topic, "order", strconv.FormatBool(topic == orderedTopic),
			"defaultTopic", "TBW102", "readQueueNums", "4", "writeQueueNums", "4", "perm", "6",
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
