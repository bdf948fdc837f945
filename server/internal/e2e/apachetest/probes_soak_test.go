//go:build apache && unix

package apachetest

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/routelog/routelog/server/internal/servertest"
)

var probeFor = flag.Duration("probe-for", 0, "how long TestDefaultProbesAgainstTwins runs; it needs Linux and 14 JVMs")

// moveStoreToMemory keeps a broker's store off the machine's disk where it can, since a disk that is 80% full is a
// finding.
func moveStoreToMemory(t *testing.T, home string) {
	const memory = "/dev/shm"
	var fs syscall.Statfs_t
	if syscall.Statfs(memory, &fs) != nil || float64(fs.Bavail)*float64(fs.Bsize) < 2<<30 {
		return
	}
	store, err := os.MkdirTemp(memory, "routelog-store")
	servertest.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(store) })
	servertest.Check(t, os.Symlink(store, filepath.Join(home, "store")))
}

// savedTopics reads a broker's topics from its files, which needs no key and no TLS.
func (s *javaServer) savedTopics() []string {
	var saved struct{ TopicConfigTable map[string]json.RawMessage }
	content, err := os.ReadFile(filepath.Join(s.home, "store", "config", "topics.json"))
	if !os.IsNotExist(err) {
		servertest.Check(s.t, json.Unmarshal(content, &saved))
	}
	return slices.Sorted(maps.Keys(saved.TopicConfigTable))
}

func (s *javaServer) cpuUsed() time.Duration {
	const userTime, systemTime, tick = 13, 14, 10 * time.Millisecond
	stat := strings.Fields(readFile(s.t, fmt.Sprintf("/proc/%d/stat", s.PID())))
	user, _ := strconv.Atoi(stat[userTime])
	system, _ := strconv.Atoi(stat[systemTime])
	return time.Duration(user+system) * tick
}

// TestDefaultProbesAgainstTwins runs each kind of broker twice: on a node with default settings, and on one that
// dials nobody. It prints what the probes cost.
func TestDefaultProbesAgainstTwins(t *testing.T) {
	if *probeFor == 0 {
		t.Skip("give -probe-for")
	}
	kinds := []struct {
		name, version string
		settings      []string
	}{
		{name: "oldest", version: oldestBroker, settings: oldBrokerSettings},
		{name: "v4", version: v4},
		{name: "v4-acl", version: v4, settings: aclOneSettings(t)},
		{name: "v4-tls", version: v4, settings: enforcedTLS},
		{name: "v5", version: newestBroker},
		{name: "v5-acl", version: newestBroker, settings: aclTwoSettings},
		{name: "v5-tls", version: newestBroker, settings: enforcedTLS},
	}
	probing := startRoutelog(t)
	silent := startRoutelog(t, "--failover", "off")
	var probed, twins []*javaServer
	for _, k := range kinds {
		probed = append(probed, startBroker(t, k.version, probing.addr, k.name, k.settings...))
		twins = append(twins, startBroker(t, k.version, silent.addr, k.name, k.settings...))
		probing.awaitPerm("TBW102", k.name, 7) // lookups of a topic that is not there yet would be a finding
		silent.awaitPerm("TBW102", k.name, 7)
	}

	before := map[*javaServer]time.Duration{}
	for _, broker := range slices.Concat(probed, twins) {
		before[broker] = broker.cpuUsed()
	}
	began := time.Now()
	for time.Since(began) < *probeFor {
		time.Sleep(10 * time.Second)
		probing.cli("doctor") // it fails on a warning
	}
	percent := func(s *javaServer) float64 {
		return 100 * (s.cpuUsed() - before[s]).Seconds() / time.Since(began).Seconds()
	}

	t.Log(probing.cli("doctor"))
	if logged := probing.Log.String(); strings.Contains(logged, `"severity":"warning"`) {
		t.Errorf("the node has had a warning:\n%s", logged)
	}
	for i, k := range kinds {
		broker, twin := probed[i], twins[i]
		t.Logf("%s: %.2f%% of a core, its twin %.2f%%", k.name, percent(broker), percent(twin))
		t.Logf("it logged %q, its twin %q", broker.troubles(), twin.troubles())
		servertest.Equal(t, broker.storedMessages(), 0)
		servertest.Equal(t, broker.savedTopics(), twin.savedTopics())
		if extra := countErrors(broker.troubles()) - countErrors(twin.troubles()); extra > 1 {
			t.Errorf("probes made %s log %d errors", k.name, extra)
		}
	}
}
