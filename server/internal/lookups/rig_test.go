package lookups

import (
	"fmt"
	"log/slog"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/routes"
)

var epoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// rig is a Recorder on virtual time, with routes that are plain text.
type rig struct {
	*Recorder
	t       testing.TB
	elapsed atomic.Int64
	state   *projections.State
	routes  map[string]string
}

func newRig(t testing.TB, edits ...func(*Config)) *rig {
	r := &rig{t: t, state: projections.Empty(), routes: map[string]string{}}
	config := Config{
		Dir:    filepath.Join(t.TempDir(), Folder),
		SeqOf:  func(revision uint64) uint64 { return revision },
		Now:    r.time,
		Logger: slog.New(slog.DiscardHandler),
	}
	for _, edit := range edits {
		edit(&config)
	}
	r.Recorder = New(config)
	r.Save()
	return r
}

func (r *rig) time() time.Time { return epoch.Add(time.Duration(r.elapsed.Load())) }

func (r *rig) wait(d time.Duration) { r.elapsed.Add(int64(d)) }

// after returns a time since the rig began.
func after(d time.Duration) Millis { return MillisOf(epoch.Add(d)) }

func (r *rig) set(topic, route string) {
	r.routes[topic] = route
	r.state = projections.Apply(r.state, event.Event{Data: &event.KeyPut{Namespace: "n", Key: "k", Value: topic + route}})
}

func hostAddr(n int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)})
}

func (r *rig) connect(host int) *Conn {
	return r.Open(Caller{Host: hostAddr(host), Language: "JAVA", Version: 513}, routes.Options{})
}

func (r *rig) ask(c *Conn, topics ...string) {
	for _, topic := range topics {
		c.Told(Answer{Topic: topic, State: r.state, Body: []byte(r.routes[topic])}, r.time())
	}
}

// stop ends the run as a shutdown does.
func (r *rig) stop() {
	r.save(everything)
	<-r.lastWrite()
}

func (r *rig) restart() {
	r.Recorder = New(r.config)
	r.Save()
}

func (r *rig) dir() Dir { return Dir(r.config.Dir) }

func (r *rig) read(source Source, period Period) *Reading {
	r.t.Helper()
	reading, err := source.Uses(r.t.Context(), period, nil)
	check(r.t, err)
	return reading
}

func (r *rig) files(prefix string) []file {
	r.t.Helper()
	files, err := listFiles(r.config.Dir, prefix)
	check(r.t, err)
	return files
}

func (r *rig) diskUse() (total int64) {
	for _, f := range slices.Concat(r.files(usesPrefix), r.files(missesPrefix)) {
		total += f.size
	}
	return total
}

func offset(m Millis) string {
	if m == 0 {
		return "-"
	}
	return m.Time().Sub(epoch).String()
}

// sketch writes each use as "topic host told,told last=T until=T", with times since the rig began.
func sketch(reading *Reading) (lines []string) {
	for topic, uses := range reading.Topics() {
		for _, u := range uses {
			var told []string
			for _, t := range u.Told {
				told = append(told, offset(t.At))
			}
			last := "?"
			if u.Exact {
				last = offset(u.Last)
			}
			lines = append(lines, fmt.Sprintf("%s %s %s last=%s until=%s", topic, u.Client.Host, strings.Join(told, ","), last, offset(u.Until)))
		}
	}
	return lines
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}
