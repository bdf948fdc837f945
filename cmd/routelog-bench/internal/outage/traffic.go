package outage

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

//go:embed Traffic.java
var trafficSource []byte

// How many producers poll every 30 s, and every second.
const (
	StockProducers = 6
	FastProducers  = 2
)

// clients says what one JVM runs.
type clients struct {
	topic       string
	stock, fast int // producers
	sendEvery   time.Duration
	agent       string // the agent's jar; empty: none
}

// routeInUse is the route from which a producer last chose a queue.
type routeInUse struct {
	queues int
	since  time.Time
}

type failedSend struct {
	producer string
	began    time.Time
	keyed    bool
}

// traffic is what the Java clients have printed.
type traffic struct {
	clients
	stop func() error

	mu         sync.Mutex // guards the rest
	ready      bool
	ended      bool
	other      []string // the first lines that were not understood, for an error
	failed     []failedSend
	sent       map[int]time.Time // acknowledged messages, until the consumer has them
	early      map[int]bool      // messages that were received before their acknowledgement
	rebalances []string
	routes     map[string]routeInUse // by producer
	firstTaken time.Time             // when the consumer first rebalanced
	firstRead  time.Time             // when the consumer got its first message
}

// startTraffic runs clients until their stop, or until the Rig closes.
func (r *Rig) startTraffic(ctx context.Context, c clients) (*traffic, error) {
	t := &traffic{clients: c, sent: map[int]time.Time{}, early: map[int]bool{}, routes: map[string]routeInUse{}}
	home, err := os.MkdirTemp(r.home, c.topic)
	if err != nil {
		return nil, err
	}
	source := filepath.Join(home, "Traffic.java")
	if err := os.WriteFile(source, trafficSource, 0o600); err != nil {
		return nil, err
	}
	args := slices.Concat(subject.SmallJVM, subject.JavaArgs(r.Jars, home, "client"))
	if c.agent != "" {
		args = append(args, "-javaagent:"+c.agent)
	}
	args = append(args, source, r.namesrv.Addr, c.topic,
		fmt.Sprint(c.stock), fmt.Sprint(c.fast), fmt.Sprint(c.sendEvery.Milliseconds()))
	cmd := exec.CommandContext(ctx, "java", args...)
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go t.read(out)
	t.stop = func() error {
		_ = cmd.Process.Kill() // it may have ended
		_ = cmd.Wait()
		return nil
	}
	r.stops = append(r.stops, t.stop)
	return t, nil
}

func (t *traffic) read(out io.Reader) {
	for lines := bufio.NewScanner(out); lines.Scan(); {
		t.take(lines.Text())
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = true
}

func (t *traffic) take(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var number int
	var began int64
	var send failedSend
	var acknowledged bool
	_, sendErr := fmt.Sscanf(line, "send %d %s %d %t %t", &number, &send.producer, &began, &send.keyed, &acknowledged)
	send.began = time.UnixMilli(began)
	_, receiveErr := fmt.Sscanf(line, "received %d", &number)
	if receiveErr == nil {
		t.firstRead = cmp.Or(t.firstRead, time.Now())
	}

	switch {
	case line == "ready":
		t.ready = true
	case strings.HasPrefix(line, "rebalanced"):
		t.rebalances = append(t.rebalances, line)
		t.firstTaken = cmp.Or(t.firstTaken, time.Now())
	case strings.HasPrefix(line, "queues"):
		t.takeQueues(line)
	case sendErr == nil && !acknowledged:
		t.failed = append(t.failed, send)
	case sendErr == nil && t.early[number]:
		delete(t.early, number)
	case sendErr == nil:
		t.sent[number] = send.began
	case receiveErr == nil && t.sent[number].IsZero():
		t.early[number] = true
	case receiveErr == nil:
		delete(t.sent, number)
	case len(t.other) < 20:
		t.other = append(t.other, line)
	}
}

func (t *traffic) takeQueues(line string) {
	var producer string
	var queues int
	var at int64
	_, err := fmt.Sscanf(line, "queues %s %d %d", &producer, &queues, &at)
	if err == nil && t.routes[producer].queues != queues {
		t.routes[producer] = routeInUse{queues: queues, since: time.UnixMilli(at)}
	}
}

// await waits for a condition, which it calls with the mutex held.
func (t *traffic) await(ctx context.Context, what string, done func() bool) error {
	return await(ctx, what, func() (bool, error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.ended {
			return false, fmt.Errorf("the Java clients ended: %s", strings.Join(t.other, "\n"))
		}
		return done(), nil
	})
}

// awaitRoute waits until every producer uses a route of that many brokers. It returns when the last one began to.
func (t *traffic) awaitRoute(ctx context.Context, brokers int) (last time.Time, err error) {
	err = t.await(ctx, fmt.Sprint("the producers to use ", brokers, " brokers"), func() bool {
		using := 0
		for _, route := range t.routes {
			if route.queues == brokers*queuesOfBroker {
				using++
			}
			if route.since.After(last) {
				last = route.since
			}
		}
		return using == t.stock+t.fast
	})
	return last, err
}

func (t *traffic) allRebalances() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.rebalances)
}

// lost counts the acknowledged messages from before a time that the consumer does not get, however long it is given.
func (t *traffic) lost(ctx context.Context, before time.Time) (count int, err error) {
	err = t.await(ctx, "the consumer", func() bool {
		count = 0
		for _, began := range t.sent {
			if began.Before(before) {
				count++
			}
		}
		return count == 0
	})
	if errors.Is(err, subject.ErrImpatient) {
		return count, nil
	}
	return count, err
}

// Harm is what a fault did to one producer.
type Harm struct {
	Fast         bool          // it polls every second
	Lasted       time.Duration // from the fault to the start of its last failed send
	Keyed, Plain int           // failed sends
}

// harmSince counts the sends that failed after a fault, including those that were on their way.
func (t *traffic) harmSince(fault time.Time) []Harm {
	t.mu.Lock()
	defer t.mu.Unlock()
	byProducer := map[string]Harm{}
	for _, send := range t.failed {
		if send.began.Before(fault.Add(-sendTimeout)) {
			continue
		}
		harm := byProducer[send.producer]
		harm.Fast = strings.HasPrefix(send.producer, "fast")
		harm.Lasted = max(harm.Lasted, send.began.Sub(fault))
		if send.keyed {
			harm.Keyed++
		} else {
			harm.Plain++
		}
		byProducer[send.producer] = harm
	}
	return slices.Collect(maps.Values(byProducer))
}
