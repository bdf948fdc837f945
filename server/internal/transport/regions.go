package transport

import (
	"math/bits"
	"slices"
	"sync"
)

// regions supplies the memory for large frames. A region is address space outside the Go heap: the system
// backs a page only when bytes arrive for it, so a claimed length costs nothing and a frame is never
// copied to grow. It also goes back at once, where garbage would double the peak.
//
// A few of the smaller ones are kept, because touching fresh pages costs more than parsing them.
type regions struct {
	mu   sync.Mutex // guards the rest
	kept [][]byte   // oldest first
	size int        // of those kept
}

const (
	maxKeptRegion = 4 << 20
	maxKept       = 16 << 20
)

// regionSize is the size of the region that holds a frame.
func regionSize(frame int) int {
	if frame > maxKeptRegion {
		return frame
	}
	return 1 << bits.Len(uint(frame-1))
}

func (r *regions) get(size int) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, region := range slices.Backward(r.kept) {
		if len(region) == size {
			r.kept = slices.Delete(r.kept, i, i+1)
			r.size -= size
			return region, nil
		}
	}
	return mapRegion(size)
}

func (r *regions) put(region []byte) {
	if len(region) > maxKeptRegion {
		unmapRegion(region)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kept = append(r.kept, region)
	r.size += len(region)
	r.trim(maxKept)
}

func (r *regions) drop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trim(0)
}

func (r *regions) trim(size int) {
	for r.size > size {
		r.size -= len(r.kept[0])
		unmapRegion(r.kept[0])
		r.kept = slices.Delete(r.kept, 0, 1)
	}
}
