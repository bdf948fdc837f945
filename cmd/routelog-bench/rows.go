package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// row is one line of the table. It has either a factor or a limit.
type row struct {
	Name   string   `json:"name"`
	Work   string   `json:"work"`
	Unit   string   `json:"unit"`
	More   bool     `json:"moreIsBetter"`
	Factor float64  `json:"targetFactor,omitempty"` // how many times better than Apache routelog should be
	Limit  *float64 `json:"targetLimit,omitempty"`  // for work that only routelog is given

	unsubscribed *row // for a row with a subscriber: the same work without one, which is what Apache is given
}

// The rows of versus. "Until idle" means until the server has used under 5 ms of CPU in 250 ms, so that the feed and
// snapshots count. Bodies are built before the clock starts. Routes are checked after each step: 500 topics, and all
// topics once in each process. The work of each row:
//
//   - lookups: 8 groups of master and slave, 2,000 topics, 64 connections with one request at a time, for 8 s.
//   - pipelined: the same, with 16 requests a write.
//   - unchanged: 320 registrations of 10,000 topics, from 8 brokers in turn.
//   - new-topic: the same, each with one more topic and a new data version.
//   - p99: 500 lookups a second, sent on time whether or not replies have come, while each of those 8 brokers
//     registers a new topic twice a second.
//   - start: from starting the process to the reply to a lookup, with no data.
//   - idle-memory: VmRSS 5 s later.
//   - full-memory: VmRSS 5 s after 100 groups have each registered the same 10,000 topics.
//   - recovery: from kill -9 at that size to a route with all 100 groups; then all 10,000 are checked. Java's
//     brokers register as soon as it listens, 8 at a time; real ones take up to 30 s more.
//   - heartbeats: 320,000 from 1,000 connections, each waiting for its reply; by the clock, and checked against
//     the event log's position.
//   - heartbeat-bytes, registration-bytes: the disk blocks that the event log gained, for those heartbeats and
//     for 80,000 unchanged registrations of 10 topics.
//   - unlike-memory: VmRSS 5 s after the 100 groups have registered, one at a time.
//   - rack-drop: 50 random brokers close their connections at once; until 8 topics, spread over the table and
//     asked every 2 ms, have lost those brokers. Median of 3 rounds, as are the next two rows.
//   - rack-return: on the idle server, those 50 connect and register at once; until all are answered.
//   - rack-cpu: the CPU for both steps, each counted until idle.
//   - rack-peak: VmHWM after the load and those rounds.
//   - unlike-lookups, unlike-pipelined: as lookups and pipelined, for topics in a random order, for 4 s.
//   - unlike-recovery: as recovery.
//   - rack-limited: the load and one round, in a new process under prlimit --data of 400 MiB; 1 if the process
//     ends.
//   - sparse-load: the CPU, until idle, for 1,000 brokers to register with an empty server, 50 at a time.
//   - sparse-pipelined: as unlike-pipelined.
//   - sparse-peak: VmHWM after the load and those lookups.
//   - sparse-template: the CPU for a byte of TBW102's route, asked one at a time, divided by the CPU for a byte
//     of other routes, asked 16 a write; 8 connections, 1 s each.
//   - topics-missed, topics-p99: for 8 s, 200 times a second, a random broker sends its whole table with one
//     new topic. Time counts from when the request was due. A topic is not made if the request is refused or
//     takes over 3 s.
//   - storm-expired, storm-routed: all 1,000 brokers take 10 s leases, and send a one-way heartbeat each second
//     and a registration every 30 s on one connection. 300 connections are reset at once, and those brokers
//     register 250 ms later. TBW102 is asked every 100 ms, for 12 s at least. A broker is lost if it expires,
//     or if it is missing from that route without a reset. The time runs from the reset until the route has all
//     brokers for good; the watch ends at 40 s.
//   - device-bytes: write_bytes of /proc/PID/io for 200 one-way heartbeats a second, over 8 s and until all are
//     in the event log, scaled to a day.
//   - rows that end in -feed: the same work, while feed.Watch follows the node in the generator's process. The CPU
//     counts until the subscriber has the change. sparse-load-feed has a process of its own.
var (
	rowLookups   = &row{Name: "lookups", Work: "Lookups, one at a time", Unit: "per CPU-s", More: true, Factor: 3}
	rowPipelined = &row{Name: "pipelined", Work: "Lookups, 16 a write", Unit: "per CPU-s", More: true, Factor: 8}
	rowUnchanged = &row{Name: "unchanged", Work: "CPU for an unchanged registration", Unit: "ms", Factor: 8}
	rowNewTopic  = &row{Name: "new-topic", Work: "CPU for a registration with a new topic", Unit: "ms", Factor: 5}
	rowLatency   = &row{Name: "p99", Work: "p99 of lookups during registrations", Unit: "ms", Factor: 2}

	rowStart    = &row{Name: "start", Work: "Start to first answer", Unit: "ms", Factor: 20}
	rowIdle     = &row{Name: "idle-memory", Work: "Resident memory, idle", Unit: "MiB", Factor: 6}
	rowFull     = &row{Name: "full-memory", Work: "Resident memory, a million entries", Unit: "MiB", Factor: 3}
	rowRecovery = &row{Name: "recovery", Work: "kill -9 to whole routes", Unit: "ms", Factor: 10}

	rowUnlikeLookups = &row{Name: "unlike-lookups", Work: "Unlike: lookups, one at a time", Unit: "per CPU-s",
		More: true, Factor: 3}
	rowUnlikePipelined = &row{Name: "unlike-pipelined", Work: "Unlike: lookups, 16 a write", Unit: "per CPU-s",
		More: true, Factor: 5}
	rowUnlikeMemory   = &row{Name: "unlike-memory", Work: "Unlike: resident memory", Unit: "MiB", Factor: 3}
	rowUnlikeRecovery = &row{Name: "unlike-recovery", Work: "Unlike: kill -9 to whole routes", Unit: "ms", Factor: 10}
	rowRackDrop       = &row{Name: "rack-drop", Work: "Unlike: 50 brokers fail, until routes show it", Unit: "ms",
		Factor: 3}
	rowRackReturn  = &row{Name: "rack-return", Work: "Unlike: those 50 register at once", Unit: "ms", Factor: 4}
	rowRackCPU     = &row{Name: "rack-cpu", Work: "Unlike: CPU for both", Unit: "ms", Factor: 4}
	rowRackPeak    = &row{Name: "rack-peak", Work: "Unlike: peak memory in both", Unit: "MiB", Factor: 3}
	rowRackLimited = &row{Name: "rack-limited", Work: "Unlike: both under a data limit of 400 MiB",
		Unit: "crashes", Limit: new(0.0)}

	rowSparseLoad      = &row{Name: "sparse-load", Work: "Sparse: CPU to load an empty node", Unit: "ms", Factor: 4}
	rowSparsePipelined = &row{Name: "sparse-pipelined", Work: "Sparse: lookups, 16 a write", Unit: "per CPU-s",
		More: true, Factor: 5}
	rowSparsePeak = &row{Name: "sparse-peak", Work: "Sparse: peak memory", Unit: "MiB", Factor: 3}
	rowTemplate   = &row{Name: "sparse-template", Work: "Sparse: CPU for a byte of TBW102's route",
		Unit: "x others", Limit: new(1.0)}
	rowTopicsMissed = &row{Name: "topics-missed", Work: "Sparse: 200 new topics a second, not made",
		Unit: "topics", Limit: new(0.0)}
	rowTopicsLatency = &row{Name: "topics-p99", Work: "Sparse: 200 new topics a second, p99", Unit: "ms",
		Limit: new(100.0)}
	rowStormExpired = &row{Name: "storm-expired", Work: "Sparse: 300 resets, healthy brokers lost",
		Unit: "brokers", Limit: new(0.0)}
	rowStormRouted = &row{Name: "storm-routed", Work: "Sparse: 300 resets, until all are routed", Unit: "ms",
		Limit: new(10_000.0)}

	rowHeartbeats = &row{Name: "heartbeats", Work: "Durable heartbeats", Unit: "per s",
		More: true, Limit: new(30_000.0)}
	rowHeartbeatBytes = &row{Name: "heartbeat-bytes", Work: "Event log for a heartbeat", Unit: "bytes",
		Limit: new(200.0)}
	rowRegistrationBytes = &row{Name: "registration-bytes", Work: "Event log for an unchanged registration",
		Unit: "bytes", Limit: new(200.0)}
	rowDeviceBytes = &row{Name: "device-bytes", Work: "Disk writes for 200 heartbeats a second",
		Unit: "GB a day", Limit: new(20.0)}

	rowRackDropFeed   = rowRackDrop.withSubscriber()
	rowRackReturnFeed = rowRackReturn.withSubscriber()
	rowRackCPUFeed    = rowRackCPU.withSubscriber()
	rowSparseLoadFeed = rowSparseLoad.withSubscriber()
	rowNewTopicFeed   = rowNewTopic.withSubscriber()
)

func (r *row) withSubscriber() *row {
	subscribed := *r
	subscribed.Name += "-feed"
	subscribed.Work += ", with a subscriber"
	subscribed.unsubscribed = r
	return &subscribed
}

// onApache returns the row whose figure of Apache's this one is compared with.
func (r *row) onApache() *row { return cmp.Or(r.unsubscribed, r) }

// The rows of a family share one process. A subscriber starts its feed for good, so those rows come after the same
// work without one.
var (
	servingRows = rows{rowLookups, rowPipelined, rowUnchanged, rowNewTopic, rowLatency, rowNewTopicFeed}
	processRows = rows{rowStart, rowIdle, rowFull, rowRecovery}
	unlikeRows  = rows{
		rowUnlikeLookups, rowUnlikePipelined, rowUnlikeMemory, rowUnlikeRecovery,
		rowRackDrop, rowRackReturn, rowRackCPU, rowRackPeak,
		rowRackDropFeed, rowRackReturnFeed, rowRackCPUFeed,
	}
	limitedRows    = rows{rowRackLimited}
	sparseFeedRows = rows{rowSparseLoadFeed}
	sparseRows     = rows{
		rowSparseLoad, rowSparsePipelined, rowSparsePeak, rowTemplate,
		rowTopicsMissed, rowTopicsLatency, rowStormExpired, rowStormRouted,
	}
	logRows = rows{rowHeartbeats, rowHeartbeatBytes, rowRegistrationBytes, rowDeviceBytes}

	allRows = slices.Concat(unlikeRows, limitedRows, sparseFeedRows, sparseRows, servingRows, processRows, logRows)
)

type rows []*row

func (rs rows) names() []string {
	names := make([]string, len(rs))
	for i, r := range rs {
		names[i] = r.Name
	}
	return names
}

// pick returns the named rows, in the table's order.
func (rs rows) pick(names []string) (rows, error) {
	picked, err := pickNamed(rs, func(r *row) string { return r.Name }, names)
	if err != nil {
		return nil, fmt.Errorf("--rows: %w", err)
	}
	return picked, nil
}

// pickNamed returns the items that have one of the names, or all items if there are no names.
func pickNamed[T any](items []T, nameOf func(T) string, names []string) (picked []T, err error) {
	var known []string
	for _, item := range items {
		known = append(known, nameOf(item))
		if len(names) == 0 || slices.Contains(names, nameOf(item)) {
			picked = append(picked, item)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no %q; there are %s", name, strings.Join(known, ", "))
		}
	}
	return picked, nil
}

// compared returns what Apache is given for the rows whose target is a factor.
func (rs rows) compared() (given rows) {
	for _, r := range rs {
		if r.Limit == nil && !given.hasAny(r.onApache()) {
			given = append(given, r.onApache())
		}
	}
	return given
}

func (rs rows) hasAny(of ...*row) bool {
	return slices.ContainsFunc(of, func(r *row) bool { return slices.Contains(rs, r) })
}

// figures is what one run measured.
type figures map[*row]float64
