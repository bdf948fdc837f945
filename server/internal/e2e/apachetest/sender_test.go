//go:build apache && unix

package apachetest

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/server/remoting"
)

// dialAsTool returns a connection whose lookups are not kept as an application's.
func dialAsTool(t *testing.T, namesrv string) *caller {
	t.Helper()
	c := dial(t, namesrv)
	c.ask(remoting.GetAllTopics)
	return c
}

// createQuietly is createTopic for a test that must know every client of the topic.
func createQuietly(t *testing.T, admin *driver, namesrv, topic string, brokers ...*javaServer) {
	t.Helper()
	var addrs []string
	for _, b := range brokers {
		b.awaitOutput("boot success")
		admin.expect(namesrv, "updateTopic -r 4 -w 4 -t "+topic+" -b "+b.addr, "success")
		addrs = append(addrs, b.addr)
	}
	dialAsTool(t, namesrv).awaitRoute(topic, addrs...)
}

// sender is an application that keeps sending to one topic: see testdata/Sender.java.
type sender struct {
	t       *testing.T
	printed func() string
}

func startSender(t *testing.T, version, namesrv, topic string, poll time.Duration) sender {
	t.Helper()
	cmd := java(t, version, t.TempDir(), "tools", "testdata/Sender.java", namesrv, topic, fmt.Sprint(poll.Milliseconds()))
	return sender{t: t, printed: start(t, cmd).printed}
}

// logged returns the times, from since on, of the lines that begin with some words.
func (s sender) logged(since time.Time, words string) []time.Time {
	var times []time.Time
	for line := range strings.Lines(s.printed()) {
		stamp, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		millis, err := strconv.ParseInt(stamp, 10, 64)
		if err == nil && millis >= since.UnixMilli() && strings.HasPrefix(text+" ", words+" ") {
			times = append(times, time.UnixMilli(millis))
		}
	}
	return times
}

// await waits for some such lines, and returns the time of the first.
func (s sender) await(since time.Time, lines int, words string) time.Time {
	s.t.Helper()
	eventually(s.t, func() error {
		if got := len(s.logged(since, words)); got < lines {
			return fmt.Errorf("the sender has logged %q %d times, want %d", words, got, lines)
		}
		return nil
	})
	return s.logged(since, words)[0]
}
