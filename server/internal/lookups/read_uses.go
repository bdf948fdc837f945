package lookups

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"time"
)

// maxReading bounds the bytes of records that one question holds.
const maxReading = 128 << 20

var errTooLong = errors.New("too much to read")

// Reading is the uses of some topics in a period.
type Reading struct {
	Gaps []Gap
	// Clients are those that were connected in the period or in the Lapse before it, whatever their topics.
	Clients []*Client

	period Period
	wanted func(string) bool
	size   int

	hasParts bool
	horizon  Millis // of a Part: the time of the last frame that it knows

	frames    []frameOfUses
	runs      []Millis
	positions map[recordID]int32 // in clients
	clients   []readClient
	topics    map[string]*[]sectionOf
}

// recordID names a client or a run of misses.
type recordID struct {
	run Millis
	id  uint64
}

type readClient struct {
	Client
	encoded []byte // its latest description
	frame   int32  // the latest that names it
}

type frameOfUses struct {
	at      Millis
	clients []int32 // positions in Reading.clients
	// checkpoint says that the frame names all that goes on.
	checkpoint bool
	// cutOff is when the record ends of whatever this frame is the last to name. It is 0 if that goes on.
	cutOff Millis

	run    Millis
	runEnd Millis // the time of the run's last frame, if another run follows; or else 0
}

type sectionOf struct {
	frame   int32
	records []byte
}

func newReading(period Period, wanted func(string) bool) *Reading {
	return &Reading{period: period, wanted: wanted, positions: map[recordID]int32{}, topics: map[string]*[]sectionOf{}}
}

// Uses implements Source.
func (d Dir) Uses(ctx context.Context, period Period, wanted func(string) bool) (*Reading, error) {
	s := newScan(newReading(period, wanted), period, Lapse, nil)
	s.readFiles(ctx, string(d), usesPrefix)
	s.finish()
	return finishReading(s), ctx.Err()
}

// Uses implements Source. The present is read from memory alone.
func (r *Recorder) Uses(ctx context.Context, period Period, wanted func(string) bool) (*Reading, error) {
	collect := func(now instant) []byte { return r.collectUses(peek, now, wanted) }
	if period == (Period{}) {
		memory := r.latest(r.useJournal, collect)
		memory = memory[len(memory)-1:]
		period.From = memory[0].at
		s := newScan(newReading(period, wanted), period, Lapse, memory)
		s.finish()
		reading := finishReading(s)
		for i := range reading.Gaps { // only the start can be one
			reading.Gaps[i].From = r.useJournal.run
		}
		return reading, nil
	}

	var memory []*frame
	if period.To == 0 || period.To.Add(Lapse+2*hungAfter) > r.millisOf(r.now()) || r.trouble.Load() != nil {
		memory = r.latest(r.useJournal, collect)
	}
	s, err := scanLive(ctx, r, r.useJournal, func() *scan[*Reading] {
		return newScan(newReading(period, wanted), period, Lapse, memory)
	})
	if err != nil {
		return nil, err
	}
	return finishReading(s), nil
}

func (r *Reading) fold(f *frame) error {
	if r.size > maxReading && f.scope != peek {
		return errTooLong
	}
	if !slices.Contains(r.runs, f.run) {
		r.runs = append(r.runs, f.run)
	}
	index := int32(len(r.frames))
	r.frames = append(r.frames, frameOfUses{at: f.at, run: f.run, checkpoint: f.scope != changes})
	if len(f.body) == 0 {
		return nil
	}

	d := decoder{rest: f.body}
	r.foldClients(f.run, index, d.bytes())
	for d.more() {
		name := d.bytes()
		records := d.bytes()
		sections := r.topics[string(name)]
		if sections == nil {
			topic := string(name)
			if r.wanted != nil && !r.wanted(topic) {
				continue
			}
			sections = new([]sectionOf)
			r.topics[topic] = sections
		}
		*sections = append(*sections, sectionOf{frame: index, records: bytes.Clone(records)})
		r.size += len(records) + 32
	}
	if d.failed {
		return errDamaged
	}
	return nil
}

func (r *Reading) foldClients(run Millis, frame int32, list []byte) {
	var positions []int32
	for d := (decoder{rest: list}); d.more(); {
		id := recordID{run: run, id: d.number()}
		position, known := r.positions[id]
		if !known {
			position = int32(len(r.clients))
			r.positions[id] = position
			r.clients = append(r.clients, readClient{})
		}
		c := &r.clients[position]
		encoded := d.bytes()
		if known && r.period.Earliest != 0 && !bytes.Equal(encoded, c.encoded) {
			r.keepDescription(c, r.frames[frame].at)
		}
		c.encoded = append(c.encoded[:0], encoded...)
		c.frame = frame
		positions = append(positions, position)
	}
	r.frames[frame].clients = positions
	r.size += 4 * len(positions)
}

func finishReading(s *scan[*Reading]) *Reading {
	r := s.folder
	r.period = s.period
	r.Gaps = s.gaps
	for _, run := range r.runs {
		starting := Gap{From: run, To: run.Add(PollInterval), Reason: gapStarting}
		if r.period.To == 0 && s.last != nil && s.last.scope == peek && s.last.at < starting.To {
			starting.To = s.last.at + 1 // the rest is yet to come
		}
		r.Gaps = r.period.addGap(r.Gaps, starting)
	}
	slices.SortStableFunc(r.Gaps, func(a, b Gap) int { return cmp.Compare(a.From, b.From) })

	// What a checkpoint does not name has ended before it, with the process or in a gap.
	var cutOff Millis
	if s.last != nil && s.last.scope != peek && s.last.at.Add(slack) < r.period.To {
		cutOff = s.last.at
	}
	r.hasParts = r.period.Earliest != 0 && cutOff == 0 && s.missing == gapMissing
	var runEnd Millis
	for i, f := range slices.Backward(r.frames) {
		r.frames[i].cutOff = cutOff
		r.frames[i].runEnd = runEnd
		if f.checkpoint && i > 0 {
			cutOff = r.frames[i-1].at
			if f.run != r.frames[i-1].run {
				runEnd = cutOff
			}
		}
	}

	for i := range r.clients {
		c := &r.clients[i]
		c.Client = c.decoded()
		if cutOff := r.frames[c.frame].cutOff; c.Closed == 0 && cutOff != 0 {
			if r.hasParts {
				r.keepDescription(c, cutOff+1) // only the next frame shows it
			}
			c.Closed = cutOff
		}
		if r.reaches(c.First, c.Closed) {
			r.Clients = append(r.Clients, &c.Client)
		}
	}
	return r
}

// reaches reports whether a time reaches into the period or the Lapse before it. Its end may be 0.
func (r *Reading) reaches(from, to Millis) bool {
	return (r.period.To == 0 || from <= r.period.To) && (to == 0 || to.Add(Lapse) > r.period.From)
}

func (r *Reading) reachesUse(u *Use) bool {
	lastPoll := u.Until
	if u.Exact && u.Until != 0 {
		lastPoll = u.Last
	}
	return r.reaches(u.First, lastPoll)
}

// Topics walks the topics by name, each with the uses that reach into the period or the Lapse before it. The
// uses and their Told are overwritten at the next step.
func (r *Reading) Topics() iter.Seq2[string, []Use] {
	return func(yield func(string, []Use) bool) {
		usesOf := r.UsesByTopic()
		for _, topic := range slices.Sorted(maps.Keys(r.topics)) {
			if uses := usesOf(topic, r.period.From); len(uses) > 0 && !yield(topic, uses) {
				return
			}
		}
	}
}

// UsesByTopic returns a function that gives one topic's uses, as Topics does. It may leave out those that reach
// neither the time since nor the Lapse before it.
func (r *Reading) UsesByTopic() func(topic string, since Millis) []Use {
	f := useFolder{Reading: r, latest: make([]int32, len(r.clients))}
	return func(topic string, since Millis) []Use {
		sections := r.topics[topic]
		if sections == nil {
			return nil
		}
		// A restart ends every use, so a run that ended long before need not be decoded.
		first := slices.IndexFunc(*sections, func(s sectionOf) bool {
			end := r.frames[s.frame].runEnd
			return end == 0 || end.Add(Lapse) > since
		})
		if first < 0 {
			return nil
		}
		return f.usesIn((*sections)[first:])
	}
}

// useFolder joins the records of one topic after another.
type useFolder struct {
	*Reading
	latest []int32 // for each client: the position of its latest use in open, plus 1
	open   []openUse
	uses   []Use
}

type openUse struct {
	Use
	client int32
	frame  int32 // the latest that names it
}

func (f *useFolder) usesIn(sections []sectionOf) []Use {
	f.open = f.open[:0]
	for _, s := range sections {
		frame := &f.frames[s.frame]
		records := recordReader{decoder: decoder{rest: s.records}, at: frame.at}
		for records.next() && records.client < uint64(len(frame.clients)) {
			f.add(frame.clients[records.client], s.frame, &records.useRecord)
		}
	}

	f.uses = f.uses[:0]
	for i := range f.open {
		u := &f.open[i]
		f.latest[u.client] = 0
		if u.Until == 0 {
			u.Until = f.frames[u.frame].cutOff
		}
		if f.reachesUse(&u.Use) {
			f.uses = append(f.uses, u.Use)
		}
	}
	return f.uses
}

func (f *useFolder) add(client, frame int32, r *useRecord) {
	// A new use begins at least a Lapse after the one before. A smaller difference is a clock that was set.
	if at := f.latest[client]; at == 0 || r.first >= f.open[at-1].First.Add(Lapse-slack) {
		f.open = slices.Grow(f.open, 1)[:len(f.open)+1]
		u := &f.open[len(f.open)-1]
		u.Use = Use{Client: &f.clients[client].Client, First: r.first, Told: u.Told[:0]}
		if r.told.At < r.first.Add(time.Second) { // first is in whole seconds, and this is its answer
			u.First = r.told.At
		}
		u.client = client
		f.latest[client] = int32(len(f.open))
	}

	u := &f.open[f.latest[client]-1]
	u.frame = frame
	u.Last = r.last
	u.Exact = r.exact
	u.Until = r.until
	if n := len(u.Told); n == 0 || u.Told[n-1].Route != r.told.Route {
		u.Told = append(u.Told, r.told)
	}
}
