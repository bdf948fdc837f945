package headroom

import (
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"testing"
	"time"
)

func awaitPercent(t *testing.T, want uint64) {
	t.Helper()
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		runtime.GC()
		if metrics.Read(sample); sample[0].Value.Uint64() == want {
			return
		}
	}
	t.Fatalf("the percentage is %d, want %d", sample[0].Value.Uint64(), want)
}

func TestHeadroomFollowsWhatIsLive(t *testing.T) {
	t.Setenv("GOGC", "")
	var topics atomic.Int64
	Keep(func() int { return int(topics.Load()) })
	awaitPercent(t, mostPercent)
	large := make([]byte, 20*leastBytes)
	awaitPercent(t, leastPercent)
	topics.Store(1_000_000)
	awaitPercent(t, 100)
	runtime.KeepAlive(large)
	awaitPercent(t, mostPercent)
}
