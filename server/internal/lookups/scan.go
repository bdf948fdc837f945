package lookups

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"time"
)

const (
	maxReaders = 4
	readWait   = 10 * time.Second
	// slack is how long after its last frame a journal still counts as telling the truth.
	slack = 2 * saveEvery

	forever = Millis(math.MaxInt64 / 2)
)

// Gap is a time about which the record says nothing, or not everything.
type Gap struct {
	From, To Millis // 0: from the start of the period, or to its end
	Reason   string // a clause
}

// The reasons for a Gap.
const (
	gapMissing  = "this node has no record of clients for that time"
	gapDamaged  = "the record of clients is damaged or cannot be read"
	gapHung     = "the disk that holds the record of clients does not answer"
	gapStarting = "this node had just started, and a client may ask only every 30 s"
	gapTooLong  = "the record of clients for that period is too large to read at once"
)

// MayClose reports whether the gap is the disk's fault, so that a later question may find the record.
func (g Gap) MayClose() bool { return g.Reason == gapDamaged || g.Reason == gapHung }

// Period is the time that a question is about. A zero To means up to now. The zero Period is the present.
type Period struct {
	From, To Millis
	// Earliest, if it is set, has From moved back to it, as far as that takes no more files. See Reading.Part.
	Earliest Millis
}

// Source answers questions. A Recorder and a Dir are Sources.
type Source interface {
	// Uses reads the uses of the wanted topics, or of all if wanted is nil. wanted must be quick, and may be
	// called on another goroutine, also after Uses has returned.
	Uses(ctx context.Context, period Period, wanted func(topic string) bool) (*Reading, error)
	// Misses reads the runs of misses that reach into a period.
	Misses(ctx context.Context, period Period) (*MissReading, error)
}

// Dir is the record in a directory that no node is writing.
type Dir string

// folder takes in frames, oldest first. It must copy what it keeps of a body.
type folder interface {
	fold(f *frame) error
}

// scan gives a journal's frames to a folder, and notes the gaps between them.
type scan[F folder] struct {
	folder F
	period Period
	begin  Millis   // files that end before this are of no use
	end    Millis   // frames after this are of no use
	memory []*frame // the latest frames, which need not be on disk

	last    *frameHead
	missing string // why frames would be missing after last
	gaps    []Gap
	// newestIsDamaged says that frames that are added to the newest file could not be read.
	newestIsDamaged bool
}

// newScan reads from a lapse before a period, since a restart begins a file that does not name the earlier clients.
// It reads on after the period, to learn how what was going on then has ended.
func newScan[F folder](folder F, period Period, lapse time.Duration, memory []*frame) *scan[F] {
	s := &scan[F]{folder: folder, period: period, begin: period.From.Add(-lapse), end: forever, memory: memory, missing: gapMissing}
	if period.To != 0 {
		s.end = period.To.Add(lapse + hungAfter)
	}
	return s
}

func (s *scan[F]) readFiles(ctx context.Context, dir, prefix string) {
	files, err := listFiles(dir, prefix)
	if err != nil {
		s.missing = gapDamaged
	}
	earliest := s.period.Earliest
	for len(files) > 1 && files[1].start <= s.begin {
		files = files[1:]
		earliest = max(s.period.Earliest, files[0].start.Add(Lapse))
	}
	if s.period.Earliest != 0 {
		s.period.From = min(s.period.From, earliest)
	}
	for i, f := range files {
		err := s.readFile(ctx, f)
		switch {
		case err == nil, errors.Is(err, errTooLong), ctx.Err() != nil:
			return
		case !errors.Is(err, io.EOF) && !errors.Is(err, fs.ErrNotExist):
			s.missing = gapDamaged
			s.newestIsDamaged = i == len(files)-1
		}
	}
}

// readFile returns nil if no later file is needed, and io.EOF at the end of the file.
func (s *scan[F]) readFile(ctx context.Context, f file) error {
	in, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer in.Close()
	frames := frameReader{in: bufio.NewReaderSize(in, 64<<10), left: f.size}
	for ctx.Err() == nil && !s.isDone() {
		next, err := frames.next()
		if err != nil {
			return err
		}
		if len(s.memory) > 0 && next.run == s.memory[0].run && next.number >= s.memory[0].number {
			return nil
		}
		if err := s.take(&next); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *scan[F]) isDone() bool { return s.last != nil && s.last.at > s.end }

func (s *scan[F]) take(f *frame) error {
	if err := s.folder.fold(f); err != nil {
		if errors.Is(err, errTooLong) {
			s.missing = gapTooLong
		}
		return err
	}

	// The first frame of a run holds all that happened since the run began.
	whole := f.at
	if f.number == 0 {
		whole = f.run
	}
	switch {
	case s.last == nil:
		s.addGap(0, whole, s.missing)
	case f.run != s.last.run || f.number != s.last.number+1:
		s.addGap(s.last.at, whole, s.missing)
	}
	s.last = new(f.frameHead)
	s.missing = gapMissing
	return nil
}

// finish adds the frames in memory, and the gap after the last frame.
func (s *scan[F]) finish() {
	for _, f := range s.memory {
		if !s.isDone() {
			_ = s.take(f) // only what comes from the disk can be refused
		}
	}
	switch {
	case s.last == nil:
		s.addGap(0, forever, s.missing)
	case s.missing != gapMissing, len(s.memory) == 0 && s.last.at.Add(slack) < s.period.To:
		s.addGap(s.last.at, forever, s.missing)
	}
}

func (s *scan[F]) addGap(from, to Millis, reason string) {
	s.gaps = s.period.addGap(s.gaps, Gap{From: from, To: to, Reason: reason})
}

// addGap appends the part of a gap that lies in the period.
func (p Period) addGap(gaps []Gap, gap Gap) []Gap {
	if gap.To <= max(gap.From, p.From) || p.To != 0 && gap.From > p.To {
		return gaps
	}
	if p.From != p.To { // a question about one moment is told the whole gap
		gap.From = max(gap.From, p.From)
		if p.To != 0 {
			gap.To = min(gap.To, p.To)
		}
	}
	if gap.To == forever {
		gap.To = 0
	}
	return append(gaps, gap)
}

// latest returns the frames that the disk may lack, and a peek at what is in memory.
func (r *Recorder) latest(j *journal, collect func(now instant) []byte) []*frame {
	r.collecting.Lock()
	defer r.collecting.Unlock()
	now := r.now()
	tail := &frame{frameHead: frameHead{scope: peek, run: j.run, number: j.number, at: r.millisOf(now)}, body: collect(now)}
	if unwritten := j.unwritten.Load(); unwritten != nil {
		return []*frame{unwritten, tail}
	}
	return []*frame{tail}
}

// scanLive reads a journal that is being written. If the disk does not answer, it reads only memory.
func scanLive[F folder](ctx context.Context, r *Recorder, j *journal, begin func() *scan[F]) (*scan[F], error) {
	s := scanFiles(ctx, r, j, begin())
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if s == nil {
		s = begin()
		s.missing = gapHung
	}
	if s.newestIsDamaged {
		j.broken.Store(true)
	}
	s.finish()
	return s, nil
}

// scanFiles returns nil if it gave up. Its goroutine may then still hold the scan.
func scanFiles[F folder](ctx context.Context, r *Recorder, j *journal, s *scan[F]) *scan[F] {
	if t := r.trouble.Load(); t != nil && errors.Is(t.cause, errHung) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, readWait)
	defer cancel()
	select {
	case r.readers <- struct{}{}:
	case <-ctx.Done():
		return nil
	}

	done := make(chan struct{})
	go func() {
		s.readFiles(ctx, j.dir, j.prefix)
		<-r.readers
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return nil
	}
	return s
}
