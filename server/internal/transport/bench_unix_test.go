//go:build unix

package transport

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"
)

// These benchmarks include the callers' side, which runs in the same process.

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkBusyClients has 64 clients that each make one request at a time. It shows what Conn.unpolled
// saves. The two listeners take turns, so that both meet the same noise.
func BenchmarkBusyClients(b *testing.B) {
	const clientCount, rounds = 64, 10
	req := request(0, 0)
	var reply []byte
	var clients [2][]peer
	for side := range clients {
		f := start(b, Config{alwaysPoll: side == 1})
		reply = f.dial().call(0).Append(nil)
		for range clientCount {
			clients[side] = append(clients[side], f.dial())
		}
	}

	var spent [2]time.Duration
	for b.Loop() {
		for side := range clients {
			began := cpuTime()
			for range rounds {
				for _, p := range clients[side] {
					must(p.Write(req))
				}
				for _, p := range clients[side] {
					must(io.ReadFull(p, reply))
				}
			}
			spent[side] += cpuTime() - began
		}
	}
	requests := float64(b.N * rounds * clientCount)
	b.ReportMetric(float64(spent[0])/requests, "cpu-ns/request")
	b.ReportMetric(float64(spent[1])/requests, "always-poll-cpu-ns/request")
}

// BenchmarkBesideFloods times one client's requests beside 20 callers that never pause. It shows what
// Listener.yield is worth.
func BenchmarkBesideFloods(b *testing.B) {
	for _, neverYield := range []bool{false, true} {
		b.Run(fmt.Sprint("never-yield=", neverYield), func(b *testing.B) {
			f := start(b, Config{neverYield: neverYield})
			client := f.dial()
			client.call(0)
			flood := bytes.Repeat(request(0, 0), 1000)
			var floods sync.WaitGroup
			for range 20 {
				p := f.dial()
				floods.Go(func() { _, _ = io.Copy(io.Discard, p) })
				floods.Go(func() {
					for {
						if _, err := p.Write(flood); err != nil {
							return
						}
					}
				})
			}

			var waits []time.Duration
			for b.Loop() {
				began := time.Now()
				client.call(0)
				waits = append(waits, time.Since(began))
			}
			slices.Sort(waits)
			b.ReportMetric(waits[len(waits)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(waits[len(waits)-1].Seconds()*1000, "max-ms")
			_ = f.Close()
			floods.Wait()
		})
	}
}

// BenchmarkLargeReply shows whether a reply costs in proportion to its bytes.
func BenchmarkLargeReply(b *testing.B) {
	for _, size := range []int{20_000, 200_000, 1_000_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			p := start(b, Config{}).dial()
			req := request(generate, size)
			p.write(req)
			reply := p.read().Append(nil)
			b.ReportAllocs()

			began := cpuTime()
			for b.Loop() {
				must(p.Write(req))
				must(io.ReadFull(p, reply))
			}
			b.ReportMetric(float64(cpuTime()-began)/float64(b.N*size), "cpu-ns/byte")
		})
	}
}
