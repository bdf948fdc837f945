package lookups

import "github.com/routelog/routelog/projections"

// scope says what a frame holds.
type scope byte

const (
	// changes is what began, changed or ended since the frame before.
	changes scope = iota
	// checkpoint adds all that goes on, so that a reader can start there.
	checkpoint
	// everything is a checkpoint after which nothing follows: the last frame of a run.
	everything
	// peek is everything, for a question. It takes nothing for saved, and is never written.
	peek
)

// collectUses returns the body of a frame. wanted selects topics for a peek; nil selects all.
func (r *Recorder) collectUses(s scope, now instant, wanted func(string) bool) []byte {
	w := usesWriter{at: r.millisOf(now), wanted: wanted, names: &r.topics, topics: map[topicHash]*section{}}
	for _, c := range r.allClients() {
		r.collectClient(&w, c, s, now)
	}
	return w.body()
}

func (r *Recorder) collectClient(w *usesWriter, c *client, s scope, now instant) {
	c.mu.Lock()
	defer c.mu.Unlock()
	records := w.records
	for i := range c.replaced {
		w.add(c.replaced[i].hash, r.recordOf(&c.replaced[i]))
	}
	for i := range c.polls {
		p := &c.polls[i]
		last := s >= everything || now.since(p.last) >= Lapse // no later record will follow
		if !last && s == changes && !c.marks[i].unsaved {
			continue
		}
		record := r.recordOf(p)
		if last {
			record.exact = true
			record.until = r.millisOf(c.until(p, now))
		}
		w.add(p.hash, record)
	}
	if w.records > records || c.changed || s != changes {
		w.endClient(c.id, r.describe(c))
	}
	if s != peek {
		c.forgetLapsed(r, now)
	}
}

func (r *Recorder) recordOf(p *poll) useRecord {
	return useRecord{
		first: r.millisOf(max(1, p.firstInstant())),
		last:  r.millisOf(p.last),
		told:  Told{At: r.millisOf(p.told), Seq: p.seq, Route: p.route},
	}
}

func (r *Recorder) describe(c *client) Client {
	described := Client{
		Caller:      c.key.Caller,
		Application: r.NameOf(c.key.Host),
		Options:     c.key.options,
		Tool:        c.key.tool,
		agentFrom:   r.millisOf(c.agentFrom),
		agentUntil:  r.millisOf(c.agentUntil),
		LeftOut:     c.leftOut,
		First:       r.millisOf(c.first),
	}
	if c.connections == 0 {
		described.Closed = r.millisOf(c.closed)
	}
	return described
}

// maxProgress bounds the runs in one frame that have only grown. If more go on, they take turns at random.
const maxProgress = 16

// collectMisses returns the body of a frame.
func (r *Recorder) collectMisses(s scope, now instant) []byte {
	var body []byte
	progress := 0
	for _, h := range r.allHosts() {
		h.mu.Lock()
		for run := range h.runs() {
			ended := now.since(run.last) >= MissLapse
			grown := run.count > run.saved
			due := s != changes || run.saved == 0 || ended && grown
			if !due && grown && progress < maxProgress && !projections.RoutineMiss(run.topic) {
				progress++
				due = true
			}
			if due {
				body = appendMiss(body, run.id, r.missOf(h, run))
			}
			if due && s != peek {
				run.saved = run.count
			}
			if ended && s != peek {
				h.forget(r, run)
			}
		}
		h.mu.Unlock()
	}
	return body
}
