package lookups

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync/atomic"
	"time"
)

// A new checkpoint bounds what a question must read. It is written when the changes have outgrown both the
// last checkpoint and rollSize, or after rollAge. Retention deletes whole files, so low limits lower both.
const (
	rollSize = 8 << 20
	rollAge  = 24 * time.Hour
)

// journal writes one series of files.
type journal struct {
	dir, prefix string
	run         Millis
	retainAge   time.Duration
	retainSize  int64

	number uint64 // of the next frame
	// unwritten is the frame on its way to the disk, for questions that are asked meanwhile.
	unwritten atomic.Pointer[frame]
	// broken says that the current file cannot be continued, so that the next frame must begin another.
	broken atomic.Bool

	// The goroutine that writes owns these. They are read only between writes.
	current        file
	checkpointSize int64
}

func newJournal(config Config, prefix string, run Millis, retainSize int64) *journal {
	j := &journal{dir: config.Dir, prefix: prefix, run: run, retainAge: config.RetainAge, retainSize: retainSize}
	j.broken.Store(true)
	return j
}

// nextFrame returns the frame to fill and write.
func (j *journal) nextFrame(least scope, at Millis) *frame {
	f := &frame{frameHead: frameHead{scope: least, run: j.run, number: j.number, at: at}}
	j.number++
	if j.broken.Swap(false) || j.isFull(at) {
		f.scope = max(least, checkpoint)
		j.current = file{}
	}
	j.unwritten.Store(f)
	return f
}

func (j *journal) skipFrame() {
	j.number++
	j.broken.Store(true)
}

func (j *journal) isFull(now Millis) bool {
	size := int64(rollSize)
	if j.retainSize > 0 {
		size = min(size, j.retainSize/8)
	}
	age := rollAge
	if j.retainAge > 0 {
		age = min(age, j.retainAge/2)
	}
	return j.current.size-j.checkpointSize > max(size, j.checkpointSize) || now > j.current.start.Add(age)
}

func (j *journal) write(f *frame) error {
	defer j.unwritten.Store(nil)
	files, err := listFiles(j.dir, j.prefix)
	switch {
	case err != nil:
	case j.current == file{}:
		err = j.begin(f, files)
	case slices.Contains(files, j.current):
		err = j.append(f)
	default:
		j.broken.Store(true) // someone has deleted or changed the file, which is allowed
	}
	if err != nil {
		j.broken.Store(true)
	}
	return errors.Join(err, j.trim(f.at))
}

// begin starts a file. Its name sorts last, also if the clock was set back.
func (j *journal) begin(f *frame, files []file) error {
	start := f.at
	if len(files) > 0 {
		start = max(start, files[len(files)-1].start+1)
	}
	if err := os.Mkdir(j.dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	j.current = file{path: filePath(j.dir, j.prefix, start), start: start}
	if err := j.append(f); err != nil {
		_ = os.Remove(j.current.path) // or a full disk would gather a file at every try
		return err
	}
	j.checkpointSize = j.current.size
	return nil
}

func (j *journal) append(f *frame) error {
	out, err := os.OpenFile(j.current.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer out.Close()
	for _, part := range [][]byte{f.head(), f.body} {
		if _, err := out.Write(part); err != nil {
			return err
		}
		j.current.size += int64(len(part))
	}
	if len(f.body) == 0 {
		return nil // it says only that nothing changed, which is not worth a sync
	}
	return out.Sync()
}

// trim deletes the oldest files that are over a limit, but never the newest.
func (j *journal) trim(now Millis) error {
	files, _ := listFiles(j.dir, j.prefix) // write has reported the error
	var total int64
	for _, f := range files {
		total += f.size
	}
	for ; len(files) > 1; files = files[1:] {
		tooOld := j.retainAge > 0 && files[1].start.Add(j.retainAge) < now
		tooLarge := j.retainSize > 0 && total > j.retainSize
		if !tooOld && !tooLarge {
			break
		}
		if err := os.Remove(files[0].path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		total -= files[0].size
	}
	return nil
}
