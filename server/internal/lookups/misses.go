package lookups

import (
	"iter"
	"strings"

	"github.com/routelog/routelog/projections"
)

// missRun is the memory of a Miss.
type missRun struct {
	id          uint64
	caller      Caller
	topic       string
	count       uint64
	saved       uint64 // the count when it was last saved
	first, last instant
}

func (h *host) missed(r *Recorder, caller Caller, topic string, now instant) {
	h.mu.Lock()
	defer h.mu.Unlock()
	runs := &h.misses
	if projections.RoutineMiss(topic) {
		runs = &h.routine
	}

	run := (*runs)[topic]
	switch {
	case run != nil:
	case h.addr.IsValid() && len(*runs) < maxMissesOfHost && missQuota.admits(r.misses.Load(), int64(len(*runs))):
		run = &missRun{id: r.lastID.Add(1), topic: strings.Clone(topic), first: now}
		if *runs == nil {
			*runs = map[string]*missRun{}
		}
		(*runs)[run.topic] = run
		r.misses.Add(1)
	default:
		if h.leftOut == nil {
			h.leftOut = &missRun{id: r.lastID.Add(1), first: now}
		}
		run = h.leftOut
		caller = Caller{Host: h.addr}
	}
	run.caller = caller
	run.count++
	run.last = max(run.last, now)
}

func (h *host) hasMisses() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.misses)+len(h.routine) > 0 || h.leftOut != nil
}

// runs walks all of a host's runs. The caller holds h.mu.
func (h *host) runs() iter.Seq[*missRun] {
	return func(yield func(*missRun) bool) {
		for _, runs := range []map[string]*missRun{h.misses, h.routine} {
			for _, run := range runs {
				if !yield(run) {
					return
				}
			}
		}
		if h.leftOut != nil {
			yield(h.leftOut)
		}
	}
}

func (h *host) forget(r *Recorder, run *missRun) {
	if run == h.leftOut {
		h.leftOut = nil
		return
	}
	delete(h.misses, run.topic)
	delete(h.routine, run.topic)
	r.misses.Add(-1)
}

func (r *Recorder) missOf(h *host, run *missRun) Miss {
	return Miss{
		Caller:      run.caller,
		Application: r.NameOf(h.addr),
		Topic:       run.topic,
		LeftOut:     run == h.leftOut,
		Count:       run.count,
		First:       r.millisOf(run.first),
		Last:        r.millisOf(run.last),
	}
}

// RecentMisses returns the runs of misses that have not ended, but for the routine ones. It reads only memory.
func (r *Recorder) RecentMisses() []Miss {
	if r == nil {
		return nil
	}
	var misses []Miss
	for _, h := range r.allHosts() {
		h.mu.Lock()
		for _, run := range h.misses {
			misses = append(misses, r.missOf(h, run))
		}
		h.mu.Unlock()
	}
	return misses
}
