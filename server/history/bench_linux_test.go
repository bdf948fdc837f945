package history_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/snapshots"
)

var (
	benchEvents = flag.Int("events", 10_000_000, "events in the benchmark's long log")
	benchGroups = flag.Int("groups", 100, "its groups, each a master and a slave")
	benchTopics = flag.Int("topics", 10_000, "the topics that each group starts with")
)

// BenchmarkLongLog runs the command on a stopped node's directory, a new process each time, for a log and
// for one a tenth as long. It reports the median time and the peak of resident memory, mapped files included.
func BenchmarkLongLog(b *testing.B) {
	root := *benchLogs
	if root == "" {
		root = b.TempDir()
	}
	lengths, dirs := []int{*benchEvents / 10, *benchEvents}, map[int]string{}
	for _, n := range lengths {
		dirs[n] = filepath.Join(root, fmt.Sprintf("long-%dx%d-%d", *benchGroups, *benchTopics, n))
		if _, err := os.Stat(dirs[n]); err != nil {
			writeLongLog(b, dirs[n]+".part", n)
			must(0, os.Rename(dirs[n]+".part", dirs[n]))(b)
		}
	}
	for _, question := range []string{"route topic-00007 --at P", "explain topic-00007 --at P", "events --topic topic-00007", "verify"} {
		var short time.Duration
		for _, n := range lengths {
			b.Run(fmt.Sprintf("%s/%d", strings.Fields(question)[0], n), func(b *testing.B) {
				times, cpu, peak := timeCommand(b, question, dirs[n], n)
				median := times[len(times)/2]
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(median.Seconds()*1000, "median-ms")
				b.ReportMetric(times[len(times)-1].Seconds()*1000, "slowest-ms")
				b.ReportMetric(cpu.Seconds()*1000/float64(len(times)), "mean-cpu-ms")
				b.ReportMetric(float64(peak)/1024, "peak-MiB")
				switch {
				case question == "verify":
					b.ReportMetric(float64(n)/median.Seconds(), "events/s")
				case n == lengths[0]:
					short = median
				case short > 0:
					b.ReportMetric(float64(median)/float64(short), "x-short")
				}
			})
		}
	}
}

// timeCommand returns the sorted times of a command, its CPU time in all, and its peak memory in KiB.
// The positions that stand in for P are spread over the log.
func timeCommand(b *testing.B, question, dir string, events int) (times []time.Duration, cpu time.Duration, peak int64) {
	binary := servertest.Binary(b)
	// A child's peak starts from its parent's, which writing the logs has raised.
	debug.FreeOSMemory()
	must(0, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))(b)
	for i := 1; b.Loop(); i++ {
		position := events/100 + i*(events*618/1000)%(events*99/100)
		cmd := exec.Command(binary, append(strings.Fields(strings.Replace(question, "P", fmt.Sprint(position), 1)), "--data-dir", dir)...)
		began := time.Now()
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "broker-001") && question != "verify" {
			b.Fatalf("%s: %v\n%s", cmd, err, out)
		}
		times, peak = append(times, time.Since(began)), max(peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
		cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	slices.Sort(times)
	return times, cpu, peak
}

// writeLongLog records a cluster whose brokers each send a heartbeat every second and register every 30.
// Each group has each topic with 4 or 8 queues, at random.
// In every 100,000 events one group is drained and restarted, and ten consumer groups appear on a master.
func writeLongLog(b *testing.B, dir string, events int) {
	must(0, os.RemoveAll(dir))(b)
	store := must(snapshots.Open(dir, snapshots.Options{Node: "bench"}))(b)
	brokers := make([]projections.Register, 2**benchGroups)
	for i := range brokers {
		broker := event.Broker{Cluster: "prod", Name: fmt.Sprintf("broker-%03d", i/2), ID: int64(i % 2), Addr: fmt.Sprintf("127.1.%d.%d:10911", i/2, 1+i%2)}
		brokers[i] = unlike(registration(broker, 1, numbered(*benchTopics)...), i/2, 4, 8)
	}
	tick := time.Second / time.Duration(len(brokers))
	state, now := projections.Empty(), time.Now().Add(-time.Duration(events)*tick)
	var batch []event.Event
	applied, written := 0, 0
	catchUp := func() { state, applied = projections.Apply(state, batch[applied:]...), len(batch) }
	record := func(payloads ...event.Payload) {
		for _, p := range payloads {
			now, written = now.Add(tick), written+1
			batch = append(batch, event.Event{Time: now, Caller: event.Caller{Addr: "127.1.0.1:50000", Language: "JAVA", Version: 513}, Data: p})
		}
		if len(batch) >= 2000 || written >= events {
			catchUp()
			must(0, store.Append(batch, state))(b)
			batch, applied = nil, 0
		}
	}
	do := func(commands ...projections.Command) {
		for _, c := range commands {
			catchUp()
			record(projections.Decide(state, c)...)
		}
	}
	do(projections.Start{Node: "bench", Configured: event.DefaultSwitches(), Now: now})
	for _, r := range brokers {
		do(r)
	}
	for i := 1; written < events; i++ {
		switch r := brokers[i%len(brokers)]; {
		case i%100_000 == 50_000:
			master, slave := brokers[2*(i/100_000)%len(brokers)], brokers[2*(i/100_000)%len(brokers)+1]
			do(projections.WipeWrite{Group: master.Broker.Name}, projections.Unregister{Broker: master.Broker}, projections.Unregister{Broker: slave.Broker}, master, slave)
		case i%10_000 == 5_000:
			master := &brokers[2*(i/10_000)%len(brokers)]
			master.Lease.DataVersion.Counter++
			master.Topics = append(master.Topics, registration(master.Broker, 0, "%RETRY%group-"+fmt.Sprint(i)).Topics...)
			do(*master)
		case i/len(brokers)%30 == 0:
			record(&event.Registered{Broker: r.Broker, Named: int32(len(r.Topics))})
		default:
			record(&event.Heartbeat{Broker: r.Broker, Code: 904})
		}
	}
	must(0, errors.Join(store.Health().Trouble, store.Close()))(b)
}
