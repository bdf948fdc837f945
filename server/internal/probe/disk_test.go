package probe

import (
	"fmt"
	"testing"
	"time"

	"github.com/routelog/routelog/server/remoting"
)

// store is a broker's disk over time.
type store func(now time.Duration) (used float64, messages int)

// refusals reads a disk as a node does, for 10 min. It returns the times at which the verdict changed.
func refusals(d disk, limit float64, s store) (changes []time.Duration) {
	for now := time.Duration(0); now < 10*time.Minute; now += time.Second {
		before := d.refuses
		if d.startReading(now) {
			used, messages := s(now)
			d.take(diskReading{used: used, limit: limit, resume: defaultResume, offset: fmt.Sprint(messages)}, now)
		}
		if d.refuses != before {
			changes = append(changes, now)
		}
	}
	return changes
}

func TestWhenABrokerCountsAsRefusing(t *testing.T) {
	seconds := func(now time.Duration) int { return int(now / time.Second) }
	// idleAt has one use until the fifth minute, and then another.
	idleAt := func(first, then float64) store {
		return func(now time.Duration) (float64, int) {
			if now < 5*time.Minute {
				return first, 1
			}
			return then, 1
		}
	}
	for name, c := range map[string]struct {
		disk  disk
		limit float64
		store store
		want  string
	}{
		"at its limit":           {limit: 0.9, store: idleAt(0.8, 0.9), want: "[]"},
		"over it":                {limit: 0.9, store: idleAt(0.8, 0.91), want: "[5m0s]"},
		"over a lower limit":     {limit: 0.6, store: idleAt(0.5, 0.61), want: "[5m0s]"},
		"space is freed":         {limit: 0.9, store: idleAt(0.96, 0.85), want: "[0s 5m0s]"},
		"too little is freed":    {limit: 0.9, store: idleAt(0.96, 0.87), want: "[0s]"},
		"so, before our restart": {disk: disk{refuses: true}, limit: 0.9, store: idleAt(0.87, 0.5), want: "[5m0s]"},
		"no figures":             {limit: 0.9, store: idleAt(0, 0), want: "[]"},
		// It is refuted at the second reading, before --suspect-after has passed.
		"a higher limit": {
			limit: 0.9, want: "[0s 5s]",
			store: func(now time.Duration) (float64, int) { return 0.93, seconds(now) },
		},
		"a higher limit, and then a message every 30 s": {
			limit: 0.9, want: "[0s 5s]",
			store: func(now time.Duration) (float64, int) { return 0.93, min(seconds(now), 60) + seconds(now)/30 },
		},
		"it reaches its higher limit": {
			limit: 0.9, want: "[0s 5s 5m50s]",
			store: func(now time.Duration) (float64, int) { return 0.93, min(seconds(now), 300) },
		},
	} {
		if got := fmt.Sprint(refusals(c.disk, c.limit, c.store)); got != c.want {
			t.Errorf("%s: the verdict changed at %s, want %s", name, got, c.want)
		}
	}
}

func TestWhatABrokerSaysOfItsDisk(t *testing.T) {
	const stats = `{"table":{"brokerVersionDesc":%q,"commitLogDiskRatio":%q,"consumeQueueDiskRatio":%q}}`
	for want, c := range map[string]struct{ version, commitLog, consumeQueue, limit string }{
		"0 90 false":  {version: "V4_0_0_SNAPSHOT", commitLog: "-1.0", consumeQueue: "-1.0"},
		"80 90 true":  {version: "V4_9_7", commitLog: "0.2", consumeQueue: "0.8003", limit: "50"},
		"79 90 false": {version: "V5_5_1", commitLog: "0.79", consumeQueue: "NaN", limit: "98"},
		"50 60 true":  {version: "V5_5_1", commitLog: "0.5", limit: "60"},
		"30 35 true":  {version: "V5_5_1", commitLog: "0.3", limit: "1"},
	} {
		port, _ := listen(t, func(req *remoting.Frame) remoting.Frame {
			reply := req.Reply(remoting.Success)
			reply.Body = fmt.Appendf(nil, stats, c.version, c.commitLog, c.consumeQueue)
			if req.Code == configRequest.Code {
				reply.Body = []byte("a=1\ndiskSpaceWarningLevelRatio=" + c.limit + "\r\n")
			}
			return reply
		})
		client, _ := dial(t.Context(), "127.0.0.1:"+port, "127.0.0.1", nil, remoting.Options{})
		reading, err := readDisk(t.Context(), client)
		hangUp(&client)
		d := disk{diskReading: reading}
		if got := fmt.Sprint(percent(d.used), percent(d.limit), d.filling()); got != want || err != nil {
			t.Errorf("%+v: got %s, %v; want %s", c, got, err, want)
		}
	}
}

func TestABrokerThatLogsAnErrorIsNotAskedForItsDiskAgain(t *testing.T) {
	for code, again := range map[remoting.Code]bool{remoting.SystemError: false, remoting.NoPermission: true} {
		var d disk
		d.startReading(0)
		d.take(diskReading{refusal: &remoting.Frame{Code: code}}, 0)
		if d.startReading(time.Hour) != again {
			t.Errorf("after code %d, want another reading: %v", code, again)
		}
	}
}

func FuzzDiskReading(f *testing.F) {
	f.Add([]byte(`{"table":{"commitLogDiskRatio":"1e999","consumeQueueDiskRatio":"Inf"}}`), "diskSpaceWarningLevelRatio=-4")
	f.Fuzz(func(t *testing.T, stats []byte, settings string) {
		r, _ := parseStats(stats)
		r.parseLimits(settings)
		if inRange := r.used >= 0 && r.used <= 1 && r.limit >= lowestLimit && r.limit <= defaultLimit; !inRange {
			t.Errorf("%+v", r)
		}
	})
}
