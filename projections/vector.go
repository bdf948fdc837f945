package projections

import "slices"

const chunkSize = 64

// vector is an array of pointers that a draft changes without changing the State it came from. Only
// the chunks that are written get copied. Every index holds nil until it is set.
type vector[T any] struct {
	chunks []*[chunkSize]*T
	owned  []bool // the chunks that this draft has copied; nil until it writes
}

// fork returns a vector that shares all its chunks with v.
func (v *vector[T]) fork() vector[T] { return vector[T]{chunks: v.chunks} }

func (v *vector[T]) get(index uint32) *T {
	i := int(index / chunkSize)
	if i >= len(v.chunks) || v.chunks[i] == nil {
		return nil
	}
	return v.chunks[i][index%chunkSize]
}

func (v *vector[T]) set(index uint32, value *T) {
	if v.owned == nil {
		v.chunks = slices.Clone(v.chunks)
		v.owned = make([]bool, len(v.chunks))
	}
	i := int(index / chunkSize)
	for len(v.chunks) <= i {
		v.chunks = append(v.chunks, nil)
		v.owned = append(v.owned, false)
	}
	if !v.owned[i] {
		chunk := new([chunkSize]*T)
		if v.chunks[i] != nil {
			*chunk = *v.chunks[i]
		}
		v.chunks[i] = chunk
		v.owned[i] = true
	}
	v.chunks[i][index%chunkSize] = value
}
