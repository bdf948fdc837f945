package outage

import (
	"bufio"
	"context"
	_ "embed"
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

type failedSend struct {
	producer string
	began    time.Time
	keyed    bool
}

// traffic is what the Java clients have printed.
type traffic struct {
	mu         sync.Mutex // guards the rest
	ready      bool
	ended      bool
	other      []string // the first lines that were not understood, for an error
	failed     []failedSend
	sent       map[int]time.Time // acknowledged messages, until the consumer has them
	early      map[int]bool      // messages that were received before their acknowledgement
	rebalances []string
}

func newTraffic() *traffic { return &traffic{sent: map[int]time.Time{}, early: map[int]bool{}} }

// start runs the clients until stop.
func (t *traffic) start(ctx context.Context, jars, home, namesrv string) (stop func() error, err error) {
	source := filepath.Join(home, "Traffic.java")
	if err := os.WriteFile(source, trafficSource, 0o600); err != nil {
		return nil, err
	}
	args := slices.Concat(subject.SmallJVM, subject.JavaArgs(jars, home, "client"))
	args = append(args, source, namesrv, plainTopic, fmt.Sprint(StockProducers), fmt.Sprint(FastProducers))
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
	return func() error {
		_ = cmd.Process.Kill() // it may have ended
		_ = cmd.Wait()
		return nil
	}, nil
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

	switch {
	case line == "ready":
		t.ready = true
	case strings.HasPrefix(line, "rebalanced"):
		t.rebalances = append(t.rebalances, line)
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

func (t *traffic) isReady() (bool, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return false, fmt.Errorf("the Java clients ended: %s", strings.Join(t.other, "\n"))
	}
	return t.ready && len(t.rebalances) > 0, nil
}

func (t *traffic) allRebalances() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.rebalances)
}

// unreceived counts the acknowledged messages from before a time that the consumer does not have.
func (t *traffic) unreceived(before time.Time) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	count := 0
	for _, began := range t.sent {
		if began.Before(before) {
			count++
		}
	}
	return count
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
