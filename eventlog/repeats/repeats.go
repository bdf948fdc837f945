// Package repeats stores a value by pointing at the bytes of earlier values.
//
// A broker that returns names the same topics as before, so its event repeats an earlier one almost byte for byte.
// Such a value is stored as a list of pieces:
//
//	a zero byte, then for each piece
//	0, length, bytes             bytes of its own
//	distance, length, offset     bytes of the stored value that is so many events earlier
//
// The numbers are varints. Any other value is stored as it is, so no value may begin with a zero byte.
package repeats

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"maps"
	"math/rand/v2"
	"slices"
)

const (
	piecesMark = 0

	// Only a value between these sizes is searched for repeats.
	minSharedValue = 512
	maxSharedValue = 256 << 20
	// maxSources is how many earlier values one value may need. It bounds the cost of reading it.
	maxSources = 64

	// A value is cut into chunks where its content says, so an insertion changes only the chunk that it is in.
	minChunk    = 256
	maxChunk    = 2048
	chunkEndBit = 7 // after minChunk, one byte in 1<<chunkEndBit ends a chunk
)

var errPieces = errors.New("a list of pieces is malformed")

// piece is a run of bytes in the stored value of an event.
type piece struct {
	seq            uint64
	offset, length uint32
}

// chunkSum identifies a chunk. The seeds are random, so no caller can aim at a collision.
type chunkSum [2]uint64

var chunkSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// byteHashes is the table of the rolling hash that finds the ends of chunks. It is not part of the format.
var byteHashes = func() (table [256]uint32) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range table {
		table[i] = random.Uint32()
	}
	return table
}()

// chunk is a part of a value that is being stored.
type chunk struct {
	bytes []byte
	sum   chunkSum
	held  piece // where these bytes are stored already; zero if they are not
}

// Packer knows the chunks of the values that it has packed. The zero Packer knows none.
type Packer struct {
	held  map[chunkSum]piece
	saved int64
}

// Saved returns how many bytes did not have to be stored again.
func (p *Packer) Saved() int64 { return p.saved }

// Forget keeps later values from pointing at those packed so far.
func (p *Packer) Forget() { p.held = nil }

// Pack returns what to store as the value of event seq. The first head bytes are unlikely to repeat.
func (p *Packer) Pack(seq uint64, value []byte, head int) []byte {
	if len(value) < minSharedValue || len(value) > maxSharedValue {
		return value
	}
	if p.held == nil {
		p.held = map[chunkSum]piece{}
	}

	chunks := p.cut(value, head)
	limitSources(chunks)
	if !worthSharing(chunks) {
		offset := 0
		for _, c := range chunks {
			p.remember(c, seq, offset)
			offset += len(c.bytes)
		}
		return value
	}

	stored := []byte{piecesMark}
	for len(chunks) > 0 {
		n, length := joinable(chunks)
		if from := chunks[0].held; from.seq != 0 {
			stored = appendUvarints(stored, seq-from.seq, length, uint64(from.offset))
		} else {
			stored = appendUvarints(stored, 0, length)
			for _, c := range chunks[:n] {
				p.remember(c, seq, len(stored))
				stored = append(stored, c.bytes...)
			}
		}
		chunks = chunks[n:]
	}
	p.saved += int64(len(value) - len(stored))
	return stored
}

func (p *Packer) remember(c chunk, seq uint64, offset int) {
	p.held[c.sum] = piece{seq: seq, offset: uint32(offset), length: uint32(len(c.bytes))}
}

// cut divides a value into chunks, and looks each up. The head is a chunk of its own.
func (p *Packer) cut(value []byte, head int) []chunk {
	chunks := make([]chunk, 0, len(value)/(2*minChunk)+2)
	for length := head; len(value) > 0; length = chunkLength(value) {
		if length == 0 {
			continue
		}
		bytes := value[:length]
		sum := chunkSum{maphash.Bytes(chunkSeeds[0], bytes), maphash.Bytes(chunkSeeds[1], bytes)}
		chunks = append(chunks, chunk{bytes: bytes, sum: sum, held: p.held[sum]})
		value = value[length:]
	}
	return chunks
}

// chunkLength returns the length of a value's first chunk.
func chunkLength(value []byte) int {
	const window = 32 // older bytes have been shifted out of the hash
	value = value[:min(len(value), maxChunk)]
	var hash uint32
	for i := minChunk - window; i < len(value); i++ {
		hash = hash<<1 + byteHashes[value[i]]
		if hash>>(window-chunkEndBit) == 0 && i >= minChunk {
			return i + 1
		}
	}
	return len(value)
}

// limitSources has a value that lies in too many places store all but its largest parts again.
func limitSources(chunks []chunk) {
	sizes := map[uint64]int{}
	for _, c := range chunks {
		if c.held.seq != 0 {
			sizes[c.held.seq] += len(c.bytes)
		}
	}
	if len(sizes) <= maxSources {
		return
	}
	largestFirst := func(a, b uint64) int { return cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(a, b)) }
	kept := slices.SortedFunc(maps.Keys(sizes), largestFirst)[:maxSources/4]
	for i, c := range chunks {
		if !slices.Contains(kept, c.held.seq) {
			chunks[i].held = piece{}
		}
	}
}

// worthSharing reports whether at least a quarter of a value is stored already.
func worthSharing(chunks []chunk) bool {
	var total, held int
	for _, c := range chunks {
		total += len(c.bytes)
		held += int(c.held.length)
	}
	return 4*held >= total
}

// joinable returns how many of the first chunks make one piece, and its length.
func joinable(chunks []chunk) (n int, length uint64) {
	first := chunks[0].held
	for _, c := range chunks {
		if c.held.seq != first.seq || first.seq != 0 && uint64(c.held.offset) != uint64(first.offset)+length {
			break
		}
		n++
		length += uint64(len(c.bytes))
	}
	return n, length
}

func appendUvarints(dst []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, n)
	}
	return dst
}

// Unpack appends to dst the value that Pack turned into stored. earlier gives the stored value of another event.
func Unpack(dst []byte, seq uint64, stored []byte, earlier func(seq uint64) []byte) ([]byte, error) {
	if len(stored) == 0 || stored[0] != piecesMark {
		return append(dst, stored...), nil
	}

	rest := stored[1:]
	malformed := false
	number := func() uint64 {
		n, size := binary.Uvarint(rest)
		malformed = malformed || size <= 0
		rest = rest[max(size, 0):]
		return n
	}
	sources := map[uint64][]byte{}
	start := len(dst)
	for len(rest) > 0 {
		distance := number()
		length := number()
		source := rest
		if distance != 0 {
			if sources[distance] == nil && len(sources) < maxSources && distance < seq {
				sources[distance] = earlier(seq - distance)
			}
			source = sources[distance]
			source = source[min(number(), uint64(len(source))):]
		}
		if malformed || length > uint64(min(len(source), maxSharedValue-len(dst)+start)) {
			return dst, errPieces
		}
		dst = append(dst, source[:length]...)
		if distance == 0 {
			rest = rest[length:]
		}
	}
	return dst, nil
}
