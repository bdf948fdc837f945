package faulttest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

var kills = flag.Int("kills", 50, "how often TestEveryAnsweredWriteSurvivesAKill kills the node")

// counter is a caller that writes rising numbers, one at a time, each to one of a few places. After a
// kill a place must hold the last number that was answered, or the one that was on its way.
type counter struct {
	write    func(place, n int) *remoting.Frame
	read     func(c *servertest.Conn, place int) int
	answered [16]int
	sent     int
	total    int
	broker   bool // it is answered even when the disk stalls
	stalled  bool // it waited so long for an answer that the node may have stopped recording
}

// stallAfter is a little less than a node waits for its disk.
const stallAfter = 1900 * time.Millisecond

// run writes until the connection fails. It calls begun after the first answer.
func (w *counter) run(t *testing.T, c *servertest.Conn, begun func()) {
	defer begun()
	for ctx := servertest.Context(t); ; {
		w.sent++
		place := w.sent % len(w.answered)
		asked := time.Now()
		reply, err := c.Call(ctx, w.write(place, w.sent))
		if w.stalled = w.stalled || time.Since(asked) > stallAfter; err != nil {
			return
		}
		if err := reply.Err(); err != nil {
			t.Log(err)
			return
		}
		w.answered[place], w.total = w.sent, w.total+1
		begun()
	}
}

func (w *counter) check(c *servertest.Conn, stalled bool) error {
	for place, answered := range w.answered {
		got := w.read(c, place)
		if got != answered && got != w.sent && (!stalled || !w.broker) {
			return fmt.Errorf("place %d holds %d, but %d was answered, and %d sent last", place, got, answered, w.sent)
		}
		w.answered[place] = got
	}
	w.stalled = false
	return nil
}

// keyCounter writes KV values, some of them large.
func keyCounter(name string) *counter {
	return &counter{
		write: func(place, n int) *remoting.Frame {
			return putKV(fmt.Sprint(name, place), strconv.Itoa(n)+strings.Repeat(" ", n%5*n%7*700))
		},
		read: func(c *servertest.Conn, place int) int {
			n, _ := strconv.Atoi(strings.TrimSpace(getKV(c, fmt.Sprint(name, place))))
			return n
		},
	}
}

// queueCounter is a broker that changes a topic's number of queues.
func queueCounter(name string, host int) *counter {
	return &counter{
		broker: true,
		write: func(place, n int) *remoting.Frame {
			body := servertest.Body(int64(n), name)
			body.Topics = append(body.Topics, remoting.Topics(int32(n), fmt.Sprint(name, place))...)
			return servertest.Broker(name, 0, host).Register(body)
		},
		read: func(c *servertest.Conn, place int) (n int) {
			_, _ = fmt.Sscanf(c.Sketch(fmt.Sprint(name, place)), name+" q%d", &n) // without a route it stays 0
			return n
		},
	}
}

// The small limit puts seals, snapshots and trims among the moments that a kill can hit.
func TestEveryAnsweredWriteSurvivesAKill(t *testing.T) {
	t.Parallel()
	p := servertest.Run(t, "--retain-size", "1MiB", "--archive-dir", t.TempDir(), "--sweep-after", "1h")
	random := rand.New(rand.NewPCG(1, 2))
	survive(t, p, *kills, func(kill int) {
		time.Sleep(time.Duration(random.Int64N(int64(80 * time.Millisecond))))
		p.Kill()
		if kill%10 == 0 {
			servertest.Verify(t, p.DataDir)
		}
	})
}

// survive has end kill the node so many times under write load. Each start must have every answered write.
func survive(t *testing.T, p *servertest.Process, kills int, end func(kill int)) {
	writers := []*counter{keyCounter("k"), keyCounter("l"), queueCounter("a", 1), queueCounter("b", 2), queueCounter("c", 3)}
	stalls := 0 // on a very busy machine; those kills do not count
	for kill := 1; kill <= kills+stalls; kill++ {
		awaitRecording(t, p)
		var begun, running sync.WaitGroup
		for _, w := range writers {
			c := p.Dial()
			begun.Add(1)
			running.Go(func() {
				<-c.Done() // a broker that hung up first would be removed
				_ = c.Close()
			})
			running.Go(func() { w.run(t, c, sync.OnceFunc(begun.Done)) })
		}
		begun.Wait()
		end(kill)
		running.Wait()
		p.Start()
		c, stalled := p.Dial(), slices.ContainsFunc(writers, func(w *counter) bool { return w.stalled })
		if stalled {
			stalls++
		}
		for _, w := range writers {
			if err := w.check(c, stalled); err != nil {
				t.Fatalf("after kill %d: %v", kill, err)
			}
		}
		servertest.Check(t, c.Close())
	}
	total, status := 0, p.Status()
	for _, w := range writers {
		total += w.total
	}
	if t.Logf("%d kills and %d more after a stall, %d answered writes", kills, stalls, total); total < kills*len(writers) || len(status.Damaged) > 0 {
		t.Fatalf("too few writes, or damage: %v", status.Damaged)
	}
}
